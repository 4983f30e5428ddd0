package safetext_test

import (
	"strings"
	"testing"

	"github.com/addonctl/addonctl/internal/safetext"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/internal/yamltree"
)

func TestUnsafeTextStaysTextAndKeepsItsMeaning(t *testing.T) {
	for _, text := range []string{"a\u202eb", "a\n  ::error::b\n", "::stop-commands::x", "a ##[error]b", "\x1b[2J", "a\u2028b"} {
		asYAML, err := yamltree.Encode(map[string]string{text: text})
		if err != nil {
			t.Fatal(err)
		}
		for _, document := range []string{asYAML, safetext.Escape(values.JSON(map[string]string{text: text}))} {
			if read, err := values.Parse(document); err != nil || read[text] != text || !safetext.IsSafe(document) {
				t.Errorf("%q is written as %q: %v", text, document, err)
			}
		}
		if line := safetext.Line(text); safetext.IsSafe(text) || !safetext.IsSafe(line) || strings.Contains(line, "\n") {
			t.Errorf("%q is printed as %q", text, line)
		}
	}
}
