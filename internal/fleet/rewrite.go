package fleet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/addonctl/addonctl/internal/atomicfile"
	"github.com/addonctl/addonctl/internal/suggest"
	"github.com/addonctl/addonctl/pkg/apis"
)

// CheckNames refuses a name that picks no entry of any file.
func (f *Files) CheckNames(names []string) error {
	var listed, short []string
	for _, config := range f.Configs() {
		for _, entry := range config.Addons {
			listed = append(listed, entry.Name)
		}
		if f.loader.SkipServiceAccounts {
			continue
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

// rewrite edits every file and base, or none if any cannot be edited. What came from standard input goes to stdout.
func (f *Files) rewrite(stdout io.Writer, edit func(name string, text []byte) ([]byte, error)) (err error) {
	all := slices.Clone(f.Sources)
	for _, base := range f.Bases {
		all = append(all, Source{Path: base.Name, Text: base.Text})
	}
	texts := make([][]byte, len(all))
	for i, source := range all {
		texts[i], err = edit(displayName(source.Path), source.Text)
		if err != nil {
			return err
		}
	}
	if err := f.checkLoads(texts); err != nil {
		return err
	}
	// A file that stays is checked too, since what is written was worked out from it.
	for _, source := range all {
		if err := source.checkUnchanged(); err != nil {
			return err
		}
	}
	for i, source := range all {
		if err := source.replace(texts[i], stdout); err != nil {
			return err
		}
	}
	return nil
}

// checkLoads loads the edited files over the edited bases, whose texts follow theirs.
func (f *Files) checkLoads(texts [][]byte) error {
	edited := Files{loader: f.loader}
	edited.loader.Bases = &apis.Bases{}
	for i, base := range f.Bases {
		edited.loader.Bases.Put(apis.File{Name: base.Name, Text: texts[len(f.Sources)+i]})
	}
	for i, source := range f.Sources {
		if len(f.Bases) == 0 && bytes.Equal(texts[i], source.Text) {
			continue
		}
		_, err := edited.loaderFor(source.Path).Load(displayName(source.Path), texts[i])
		if problems, refused := errors.AsType[apis.Problems](err); refused {
			return append(apis.Problems{{Message: "the files would no longer load, with these faults in their edited text"}}, problems...)
		}
	}
	return nil
}

func (s Source) checkUnchanged() error {
	if info, err := os.Stat(s.Path); s.Path == Stdin || err == nil && !info.Mode().IsRegular() {
		return nil
	}
	if now, err := os.ReadFile(s.Path); err != nil || !bytes.Equal(now, s.Text) {
		return apis.Problems{{Position: apis.Position{File: s.Path}, Message: "it was edited while this command ran", Remedy: "run again"}}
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
	return atomicfile.Replace(s.Path, text)
}
