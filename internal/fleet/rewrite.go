package fleet

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/addonctl/addonctl/internal/atomicfile"
	"github.com/addonctl/addonctl/internal/suggest"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Pin writes resolved versions into their files.
func Pin(sources []Source, resolved []*Answer[map[string]string], stdout io.Writer) error {
	pins := apis.Pins{}
	for _, answer := range resolved {
		pins[answer.Config.Position()] = answer.Value
	}
	return rewrite(sources, stdout, func(name string, text []byte) ([]byte, error) { return apis.Pin(name, text, pins) })
}

// Migrate writes moves to pod identity into their files.
func Migrate(sources []Source, migrations []*Answer[*addon.Migration], stdout io.Writer) error {
	moves := map[apis.Position]apis.Moves{}
	for _, answer := range migrations {
		moves[answer.Config.Position()] = answer.Value.Moves
	}
	return rewrite(sources, stdout, func(name string, text []byte) ([]byte, error) { return apis.Migrate(name, text, moves) })
}

// CheckNames refuses a name that picks no entry of any file.
func CheckNames(sources []Source, names []string) error {
	var listed, short []string
	for _, config := range Configs(sources) {
		for _, entry := range config.Addons {
			listed = append(listed, entry.Name)
		}
		for _, entry := range config.IAM.ServiceAccounts {
			listed, short = append(listed, entry.Key()), append(short, entry.Metadata.Name)
		}
		for _, entry := range config.IAM.PodIdentityAssociations { // it may have moved already
			listed, short = append(listed, entry.Key()), append(short, entry.ServiceAccountName)
		}
	}
	for _, name := range names {
		if !slices.Contains(listed, name) && !slices.Contains(short, name) {
			return apis.Refuse(fmt.Sprintf("no file lists %q", name), suggest.Remedy(name, slices.Compact(slices.Sorted(slices.Values(listed)))))
		}
	}
	return nil
}

// rewrite edits every file, or none if any cannot be edited. What came from standard input goes to stdout.
func rewrite(sources []Source, stdout io.Writer, edit func(name string, text []byte) ([]byte, error)) (err error) {
	texts := make([][]byte, len(sources))
	for i, source := range sources {
		texts[i], err = edit(displayName(source.Path), source.Text)
		if err != nil {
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
