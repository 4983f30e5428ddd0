package apis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Position is a place in a file. It is zero for what came from flags.
type Position struct {
	File   string `json:"file,omitzero"`
	Line   int    `json:"line,omitzero"`
	Column int    `json:"column,omitzero"`
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Problem is one reason to refuse a run.
type Problem struct {
	Position
	Field   string `json:"field,omitzero"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitzero"`
	// Example is the config or the command lines that the remedy speaks of.
	Example string `json:"example,omitzero"`
}

// Headline is the problem without its remedy.
func (p Problem) Headline() string {
	parts := []string{p.String(), p.Field, p.Message}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// Problems is the error of a run that was refused, and so wrote nothing.
type Problems []Problem

// Refuse returns a refusal that belongs to no place in a file.
func Refuse(message, remedy string) error { return Problems{{Message: message, Remedy: remedy}} }

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = strings.TrimSuffix(p.Headline()+"; "+p.Remedy, "; ")
	}
	return strings.Join(lines, "\n")
}

// Err returns the problems in the order of the file, or nil if there are none.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	slices.SortStableFunc(ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	// A fault in a base is found once for each cluster, though its entry may have another index each time.
	return slices.CompactFunc(ps, func(a, b Problem) bool {
		return a == b || a.Line > 0 && a.Position == b.Position && a.Message == b.Message && lastKey(a.Field) == lastKey(b.Field)
	})
}

// source remembers where a config and each of its fields were written.
type source struct {
	start      Position
	fields     map[string]place
	needsRoles bool
	mayBeBase  bool
	// layers is nil unless it has a base.
	layers            []*ClusterConfig
	fargateNamespaces []string
}

// place has no file if that is the config's own.
type place struct {
	file         string
	line, column int32
}

// Position is where the config's document begins.
func (c *ClusterConfig) Position() Position { return c.source.start }

// FromFile is false of a config built from flags or in code. Such a config is
// not taken for the whole truth, so it keeps an identity that it leaves out.
func (c *ClusterConfig) FromFile() bool { return c.source.start.File != "" }

// Problem places a message at a field or, if the file lacks that, at its nearest parent.
func (c *ClusterConfig) Problem(field, message, remedy string) Problem {
	problem := Problem{Position: c.source.start, Field: field, Message: message, Remedy: remedy}
	if !c.FromFile() { // a path into a file would mean nothing to someone who typed flags
		problem.Field = lastKey(field)
	}
	for path := field; path != ""; path = parentOf(path) {
		if at, ok := c.source.fields[path]; ok {
			problem.Position = Position{cmp.Or(at.file, problem.File), int(at.line), int(at.column)}
			break
		}
	}
	return problem
}

func parentOf(field string) string { return field[:max(strings.LastIndexAny(field, ".["), 0)] }

func lastKey(field string) string { return field[strings.LastIndexAny(field, ".]")+1:] }
