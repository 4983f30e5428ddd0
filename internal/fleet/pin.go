package fleet

import (
	"bytes"
	"io"
	"os"

	"github.com/addonctl/addonctl/internal/atomicfile"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Pin writes resolved versions into their files, or into none if any cannot
// take them. What came from standard input goes to stdout.
func Pin(sources []Source, resolved []*Answer[map[string]string], stdout io.Writer) error {
	pins := apis.Pins{}
	for _, answer := range resolved {
		pins[answer.Config.Position()] = answer.Value
	}
	texts := make([][]byte, len(sources))
	for i, source := range sources {
		var err error
		if texts[i], err = apis.Pin(displayName(source.Path), source.Text, pins); err != nil {
			return err
		}
	}
	for i, source := range sources {
		if err := source.replace(texts[i], stdout); err != nil {
			return err
		}
	}
	return nil
}

func (s Source) replace(text []byte, stdout io.Writer) error {
	if s.Path == Stdin {
		_, err := stdout.Write(text)
		return err
	}
	if bytes.Equal(text, s.Text) {
		return nil
	}
	info, err := os.Stat(s.Path)
	if err != nil {
		return err
	}
	return atomicfile.Write(s.Path, text, info.Mode().Perm())
}
