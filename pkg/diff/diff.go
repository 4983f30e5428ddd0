// Package diff is the vocabulary in which planners tell people what they decided.
package diff

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/values"
)

// Op is what happens to one thing.
type Op string

// The three things that can happen.
const (
	Add    Op = "add"
	Change Op = "change"
	Remove Op = "remove"
)

// Risk marks a line that a reviewer must not miss.
type Risk string

// The risks.
const (
	Downgrade    Risk = "downgrade"
	RoleDeletion Risk = "role deletion"
)

// Line is one difference. It holds no secret.
type Line struct {
	Op Op `json:"op"`
	// What is the kind of thing, such as "version" or "policy", and Key says which.
	What string `json:"what"`
	Key  string `json:"key,omitzero"`
	From string `json:"from,omitzero"`
	To   string `json:"to,omitzero"`
	Note string `json:"note,omitzero"`
	Risk Risk   `json:"risk,omitzero"`
}

// Between returns the line for a move between two values, of which "" is absence.
func Between(what, key, from, to string) Line {
	line := Line{Op: Change, What: what, Key: key, From: from, To: to}
	if from == "" {
		line.Op = Add
	} else if to == "" {
		line.Op = Remove
	}
	return line
}

// Notes collects what planning one add-on or association has to say.
type Notes struct {
	Lines    []Line
	Warnings []string
	// Problems name their fields but have no positions yet.
	Problems apis.Problems
}

// Compare adds a line if two values differ, and reports whether they do.
func (n *Notes) Compare(what, key, from, to string) bool {
	if from != to {
		n.Add(Between(what, key, from, to))
	}
	return from != to
}

// Add appends a line.
func (n *Notes) Add(line Line) { n.Lines = append(n.Lines, line) }

// Tags adds a line for each wanted tag that differs, and returns those tags.
func (n *Notes) Tags(what string, live, wanted map[string]string) map[string]string {
	differing := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if live[key] == wanted[key] {
			continue
		}
		differing[key] = wanted[key]
		line := Between(what, key, live[key], wanted[key])
		if values.LooksSecret(key) {
			line.From, line.To = "", values.Hidden
		}
		n.Add(line)
	}
	return differing
}

// maxTags is the limit of EKS and CloudFormation alike.
const maxTags = 50

// CheckTagCount refuses tags that would not fit beside those that are there.
func (n *Notes) CheckTagCount(field, holder string, live, wanted map[string]string) {
	count := len(live)
	for key := range wanted {
		if _, replaced := live[key]; !replaced {
			count++
		}
	}
	if count > maxTags && count > len(live) {
		n.Refuse(field, fmt.Sprintf("the %s would have %d tags, and AWS allows %d", holder, count, maxTags), "use fewer tags")
	}
}

// Warn adds a warning, once.
func (n *Notes) Warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(n.Warnings, warning) {
		n.Warnings = append(n.Warnings, warning)
	}
}

// Refuse adds a reason not to run.
func (n *Notes) Refuse(field, message, remedy string) {
	n.Problems = append(n.Problems, apis.Problem{Field: field, Message: message, Remedy: remedy})
}

// RefuseWith adds a reason not to run, with the config that would do instead.
func (n *Notes) RefuseWith(field, message, remedy string, config any) {
	n.Problems = append(n.Problems, apis.Problem{Field: field, Message: message, Remedy: remedy, Example: apis.YAML(config)})
}

// Digest stands for some facts, so that a later reading can be compared with them.
func Digest(facts ...any) string {
	sum := sha256.Sum256([]byte(values.JSON(facts)))
	return hex.EncodeToString(sum[:16])
}
