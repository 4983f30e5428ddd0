package apis

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/addonctl/addonctl/internal/yamltree"
)

// maxBases is the length of the longest chain of bases.
const maxBases = 10

// Bases reads each base once. The zero value reads from disk. It is safe for concurrent use.
type Bases struct {
	mu     sync.Mutex
	byPath map[string]*base
}

type base struct {
	File
	document document
	problems Problems
	// isUsed says that a whole chain with it was read.
	isUsed bool
}

// File is a file's name and bytes.
type File struct {
	Name string
	Text []byte
}

// document is one ClusterConfig as it is written, without its bases.
type document struct {
	file string
	root *yaml.Node
}

// FileKey is the same for every spelling of one file's path.
func FileKey(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		name = resolved
	}
	absolute, _ := filepath.Abs(name)
	return cmp.Or(absolute, name)
}

// Used returns the files that have served as a base, by FileKey.
func (b *Bases) Used() map[string]File {
	b.mu.Lock()
	defer b.mu.Unlock()
	used := map[string]File{}
	for key, found := range b.byPath {
		if found.isUsed {
			used[key] = found.File
		}
	}
	return used
}

// Put makes some text stand in for a file.
func (b *Bases) Put(file File) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.put(file)
}

func (b *Bases) put(file File) *base {
	if b.byPath == nil {
		b.byPath = map[string]*base{}
	}
	found := &base{File: file}
	roots, problems := parse(file.Name, file.Text)
	if len(problems) == 0 && len(roots) != 1 {
		problems = Problems{{Position: Position{File: file.Name}, Message: fmt.Sprintf("a base holds one %s, and this file holds %d", Kind, len(roots))}}
	}
	found.problems = problems
	if len(problems) == 0 {
		found.document = document{file.Name, roots[0]}
	}
	b.byPath[FileKey(file.Name)] = found
	return found
}

func (b *Bases) read(name string) (*base, error) {
	if found := b.byPath[FileKey(name)]; found != nil {
		return found, nil
	}
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("there is no file " + name)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := Read(name, file)
	if err != nil {
		return nil, err
	}
	return b.put(File{name, text}), nil
}

// chain returns a document's bases, the nearest first. folder is that of the document's file.
func (b *Bases) chain(start document, folder string) (chain []document, problems Problems) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var used []*base
	for current, seen := start, []string{FileKey(start.file)}; ; {
		named := child(child(child(current.root, "metadata"), "annotations"), AnnotationBase)
		if named == nil || yamltree.IsEmpty(named) {
			break
		}
		refuse := func(message, remedy string) Problems {
			return Problems{{Position: Position{current.file, named.Line, named.Column}, Field: AnnotationField(AnnotationBase), Message: message, Remedy: remedy}}
		}
		path := strings.TrimSpace(named.Value)
		resolved, _ := filepath.EvalSymlinks(folder) // as the system takes .. after a link
		name := filepath.Join(cmp.Or(resolved, folder), path)
		switch {
		case path == "" || filepath.IsAbs(path):
			return nil, refuse("is not a path relative to this file", "write it like ../bases/prod.yaml")
		case slices.Contains(seen, FileKey(name)):
			return nil, refuse(name+" is already part of this config, so the bases make a loop", "take the annotation out of the last base")
		case len(chain) == maxBases:
			return nil, refuse(fmt.Sprintf("a config takes at most %d bases", maxBases), "")
		}
		found, err := b.read(name)
		if err != nil {
			return nil, refuse(err.Error(), "give the path relative to this file")
		}
		if len(found.problems) > 0 {
			return nil, slices.Clone(found.problems)
		}
		current, folder, seen = found.document, filepath.Dir(name), append(seen, FileKey(name))
		chain, used = append(chain, current), append(used, found)
	}
	for _, found := range used {
		found.isUsed = true
	}
	return chain, nil
}

// Layers returns the config's own document and then its bases, each as it is written and not validated.
func (c *ClusterConfig) Layers() []*ClusterConfig {
	if c.source.layers == nil {
		return []*ClusterConfig{c}
	}
	return c.source.layers
}

// Addon returns the entry of an add-on, or nil.
func (c *ClusterConfig) Addon(name string) *Addon {
	if i := slices.IndexFunc(c.Addons, func(a Addon) bool { return strings.EqualFold(a.Name, name) }); i >= 0 {
		return &c.Addons[i]
	}
	return nil
}

// VersionStandsAt returns the document that gives a listed add-on its version or, if none does, the nearest one that lists it.
func (c *ClusterConfig) VersionStandsAt(addon string) (at Position) {
	for _, layer := range c.Layers() {
		entry := layer.Addon(addon)
		if entry != nil && entry.Version != "" {
			return layer.Position()
		}
		if entry != nil {
			at = cmp.Or(at, layer.Position())
		}
	}
	return at
}
