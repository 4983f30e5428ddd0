package report

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/addonctl/addonctl/internal/safetext"
	"github.com/addonctl/addonctl/internal/yamltree"
)

// JSON writes one document. Control characters are escaped, those that JSON would let through too.
func JSON(out io.Writer, document any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(document); err != nil {
		return err
	}
	_, err := io.WriteString(out, safetext.Escape(text.String()))
	return err
}

// YAML writes one document, with the keys that JSON would give it.
func YAML(out io.Writer, document any) error {
	text, err := yamltree.Encode(document)
	if err == nil {
		_, err = io.WriteString(out, text)
	}
	return err
}
