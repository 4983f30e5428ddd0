// Package fleet runs one command over many clusters. A single cluster is a fleet of one.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Stdin is the path that means standard input.
const Stdin = "-"

// Source is one file and the configs in it.
type Source struct {
	Path    string
	Text    []byte
	Configs []*apis.ClusterConfig
}

// Files are those of a run.
type Files struct {
	Sources []Source
	// Bases are the files that those start from. They are no clusters, even if they lie among them.
	Bases []apis.File
	// Notes say what was skipped.
	Notes  []string
	loader apis.Loader
}

// loaded is one file that was named, or found in a folder.
type loaded struct {
	Source
	problems apis.Problems
}

// Load reads files, folders and standard input. Its error is apis.Problems: those of every file at once.
// Beside that error it returns the files that did load.
func Load(ctx context.Context, paths []string, stdin io.Reader, loader apis.Loader) (*Files, error) {
	loader.Bases = &apis.Bases{}
	files := &Files{loader: loader}
	var all []loaded
	var problems apis.Problems
	for _, path := range paths {
		names, err := expand(path, map[string]bool{})
		if err != nil {
			problems = append(problems, unreadable(path, err))
			continue
		}
		results, err := parallel.Map(ctx, names, func(_ context.Context, name string) (loaded, error) {
			source, err := files.load(ctx, name, stdin)
			problems, _ := errors.AsType[apis.Problems](err)
			return loaded{source, problems}, nil
		})
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return files, err
		}
		if !slices.ContainsFunc(results, func(l loaded) bool { return len(l.Configs)+len(l.problems) > 0 }) {
			problems = append(problems, apis.Problem{Position: apis.Position{File: displayName(path)}, Message: "holds no " + apis.Kind})
		}
		all = append(all, results...)
	}
	problems = append(problems, files.keepClusters(all)...)
	if len(problems) > 0 {
		return files, problems.Err()
	}
	return files, repeats(files.Configs()).Err()
}

// keepClusters leaves out the files that turned out to be bases.
func (f *Files) keepClusters(all []loaded) (problems apis.Problems) {
	bases := f.loader.Bases.Used()
	for _, key := range slices.Sorted(maps.Keys(bases)) {
		f.Bases = append(f.Bases, bases[key])
	}
	for _, file := range all {
		switch {
		case len(bases) == 0 || file.Path == Stdin || bases[apis.FileKey(file.Path)].Name == "":
			problems = append(problems, file.problems...)
			if len(file.Configs) > 0 {
				f.Sources = append(f.Sources, file.Source)
			}
		case len(file.Configs) > 0 && file.Configs[0].Metadata.Name != "":
			f.Notes = append(f.Notes, fmt.Sprintf("%s is a base, so it does not stand for cluster %s", file.Path, file.Configs[0].Metadata.Name))
		}
	}
	return problems
}

// expand lists the YAML and JSON files of a folder and its subfolders, but for hidden ones.
// seen holds the folders so far, since links can lead back to one.
func expand(path string, seen map[string]bool) (files []string, err error) {
	if path == Stdin {
		return []string{path}, nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	key := apis.FileKey(path)
	if seen[key] {
		return nil, nil
	}
	seen[key] = true
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		info, statErr := os.Stat(child) // a mounted ConfigMap is made of links
		isConfig := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(child)))
		if strings.HasPrefix(entry.Name(), ".") || !isConfig && (statErr != nil || !info.IsDir()) {
			continue
		}
		more, err := expand(child, seen)
		if err != nil {
			return nil, err
		}
		files = append(files, more...)
	}
	return files, err
}

func displayName(path string) string {
	if path == Stdin {
		return "stdin"
	}
	return path
}

func unreadable(path string, err error) apis.Problem {
	if cause, ok := errors.AsType[*fs.PathError](err); ok && cause.Path == path {
		err = cause.Err
	}
	return apis.Problem{Position: apis.Position{File: path}, Message: err.Error()}
}

func (f *Files) load(ctx context.Context, path string, stdin io.Reader) (source Source, err error) {
	file, err := open(ctx, path, stdin)
	if err != nil {
		return source, apis.Problems{unreadable(path, err)}
	}
	defer func() { _ = file.Close() }()
	source.Path = path
	source.Text, err = apis.Read(displayName(path), file)
	if err != nil {
		return source, err
	}
	source.Configs, err = f.loaderFor(path).Load(displayName(path), source.Text)
	if err == nil && len(source.Configs) == 0 && apis.IsEmpty(source.Text) {
		err = apis.Problems{{Position: apis.Position{File: displayName(path)}, Message: "the file is empty, and so holds no " + apis.Kind, Remedy: "restore it, or delete it"}}
	}
	return source, err
}

// loaderFor uses the loader's Folder only for standard input, which has none of its own.
func (f *Files) loaderFor(path string) apis.Loader {
	loader := f.loader
	if path != Stdin {
		loader.Folder = ""
	}
	return loader
}

// Render returns every config with its bases merged in, as one stream of documents.
func (f *Files) Render() (string, error) {
	var documents []string
	for _, source := range f.Sources {
		more, err := f.loaderFor(source.Path).Render(displayName(source.Path), source.Text)
		if err != nil {
			return "", err
		}
		documents = append(documents, more...)
	}
	return strings.Join(documents, "---\n"), nil
}

func open(ctx context.Context, path string, stdin io.Reader) (io.ReadCloser, error) {
	if path != Stdin {
		return os.Open(path)
	}
	// A read of stdin cannot be interrupted, but one of a pipe can.
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(writer, stdin)
		writer.CloseWithError(err)
	}()
	return reader, nil
}

// Configs lists the configs of all sources, in order.
func (f *Files) Configs() (configs []*apis.ClusterConfig) {
	for _, source := range f.Sources {
		configs = append(configs, source.Configs...)
	}
	return configs
}
