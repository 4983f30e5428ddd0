// Package shell writes commands for people to copy.
package shell

import (
	"regexp"
	"slices"
	"strings"
)

var needsNoQuotes = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Join makes a command line in which each word stays one word, whatever it holds.
func Join(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range quoted {
		if !needsNoQuotes.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
