package apis

import (
	"bytes"
	"errors"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/internal/yamledit"
)

// errCannotRewrite means that the edited text does not say what it should.
var errCannotRewrite = errors.New("the file cannot be rewritten")

// rewrite edits a file, which may be a base or have one. change makes the same change to a config and to its text. The result
// is read again, and has to equal the changed configs and still hold every comment.
func rewrite(name string, file []byte, change func(*yamledit.Editor, *yaml.Node, *ClusterConfig)) ([]byte, error) {
	codec := encodingOf(file)
	text, err := codec.NewDecoder().Bytes(file)
	if err != nil {
		return nil, err
	}
	roots, problems := parse(name, text)
	if len(problems) > 0 {
		return nil, problems
	}
	configs, faults := asWritten(name, roots)
	editor := yamledit.New(string(text))
	for i, config := range configs {
		change(editor, roots[i], config)
	}
	edited := editor.Apply()
	roots, problems = parse(name, edited)
	reread, newFaults := asWritten(name, roots)
	if len(problems) > 0 || newFaults > faults || values.JSON(reread) != values.JSON(configs) || yamledit.LosesComments(string(text), string(edited)) {
		return nil, errCannotRewrite
	}
	return codec.NewEncoder().Bytes(edited)
}

func asWritten(name string, roots []*yaml.Node) (configs []*ClusterConfig, faults int) {
	for _, root := range roots {
		d := Loader{}.decode(document{name, root}, nil)
		configs, faults = append(configs, d.config), faults+len(d.problems)
	}
	return configs, faults
}

// encodingOf lets a file be written back as it was saved, byte-order mark included.
func encodingOf(file []byte) encoding.Encoding {
	for _, codec := range []encoding.Encoding{
		unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		if sample, err := codec.NewEncoder().String("x"); err == nil && bytes.HasPrefix(file, []byte(sample[:2])) {
			return codec
		}
	}
	return encoding.Nop
}
