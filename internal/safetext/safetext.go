// Package safetext keeps text from users, AWS or Kubernetes from acting on a terminal or a CI runner.
package safetext

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// A runner takes a line for a command if it begins with commandStart, or holds one of commandMarks.
const commandStart = "::"

var commandMarks = strings.NewReplacer("##[", `##\u005b`, "##vso[", `##vso\u005b`)

// isUnsafe reports whether a character could move the cursor or reorder the line.
func isUnsafe(r rune) bool {
	return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func beginsCommand(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), commandStart) }

// IsSafe reports whether a text can be printed as it is.
func IsSafe(text string) bool {
	for line := range strings.Lines(text) {
		if beginsCommand(line) {
			return false
		}
	}
	return Escape(text) == text
}

// Escape is for JSON, and for YAML whose unsafe strings are in double quotes. It means the same afterwards.
func Escape(document string) string {
	var safe strings.Builder
	for _, r := range document {
		if isUnsafe(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return commandMarks.Replace(safe.String())
}

// Line makes a text safe for one line: a line break becomes a space, and what is unsafe is spelled out.
func Line(text string) string {
	var safe strings.Builder
	for _, r := range text {
		switch {
		case r == '\n' || r == '\t':
			safe.WriteByte(' ')
		case isUnsafe(r):
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			safe.WriteRune(r)
		}
	}
	line := commandMarks.Replace(safe.String())
	if beginsCommand(line) {
		return strings.Replace(line, ":", `\:`, 1)
	}
	return line
}
