// Package suggest finds the word that a user probably meant.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Closest returns the option that word most resembles, or "" if none is near.
func Closest(word string, options []string) string {
	best, limit := "", min(len(word)/3, 3)+1
	for _, option := range options {
		if len(word) > 2*len(option) {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(option)); distance < limit {
			best, limit = option, distance
		}
	}
	return best
}

// Remedy names the closest option or, failing that, all of them.
func Remedy(word string, options []string) string {
	if closest := Closest(word, options); closest != "" {
		return "did you mean " + closest + "?"
	}
	if len(options) == 0 {
		return ""
	}
	return "use one of " + strings.Join(options, ", ")
}
