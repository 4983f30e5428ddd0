package plan

import (
	"fmt"
	"slices"

	"github.com/addonctl/addonctl/pkg/apis"
)

// Op is what happens to one thing.
type Op string

// The operations.
const (
	OpAdd    Op = "add"
	OpChange Op = "change"
	OpRemove Op = "remove"
)

// Risk marks a line that a reviewer must not miss.
type Risk string

// The risks.
const (
	Downgrade    Risk = "downgrade"
	RoleDeletion Risk = "role deletion"
	AccessLoss   Risk = "access loss"
	AdminAccess  Risk = "admin access"
)

// Line is one difference, for people to read. It holds no secret, and no decision depends on it.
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

// lineBetween returns the line for a change from one value to another. "" means absent.
func lineBetween(what, key, from, to string) Line {
	line := Line{Op: OpChange, What: what, Key: key, From: from, To: to}
	if from == "" {
		line.Op = OpAdd
	} else if to == "" {
		line.Op = OpRemove
	}
	return line
}

// notes collects what the planner has to say.
type notes struct {
	lines    []Line
	warnings []string
	// problems name their fields but have no positions yet.
	problems apis.Problems
}

func (n *notes) show(line Line) { n.lines = append(n.lines, line) }

// showChange adds a line if two values differ.
func (n *notes) showChange(what, key, from, to string) {
	if from != to {
		n.show(lineBetween(what, key, from, to))
	}
}

func (n *notes) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(n.warnings, warning) {
		n.warnings = append(n.warnings, warning)
	}
}

func (n *notes) refuse(field, message, remedy string) {
	n.problems = append(n.problems, apis.Problem{Field: field, Message: message, Remedy: remedy})
}

// addExample gives the last refusal the entry that would be accepted.
func (n *notes) addExample(entry apis.Addon) {
	n.problems[len(n.problems)-1].Example = apis.YAML([]apis.Addon{entry})
}
