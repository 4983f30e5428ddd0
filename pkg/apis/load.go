package apis

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/addonctl/addonctl/internal/yamltree"
)

// MaxFileBytes is the size of the largest file that is read.
const MaxFileBytes = 4 << 20

// Read returns a file's bytes, or refuses it for its size without reading on.
func Read(name string, file io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
	if len(text) > MaxFileBytes {
		err = fmt.Errorf("the file is larger than %d MB", MaxFileBytes>>20)
	}
	if err != nil {
		return nil, Problems{{Position: Position{File: name}, Message: err.Error()}}
	}
	return text, nil
}

// Load parses and validates every ClusterConfig in a file, with the bases that it names, and
// skips the documents of other tools. Its error is Problems: all of them at once.
func Load(name string, text []byte) ([]*ClusterConfig, error) { return Loader{}.Load(name, text) }

// LoadNames is Load for a file that only says what to delete or show, whose entries need no role.
func LoadNames(name string, text []byte) ([]*ClusterConfig, error) {
	return Loader{NamesOnly: true}.Load(name, text)
}

// Loader loads files for a command that does not need all of them to be valid.
type Loader struct {
	// NamesOnly accepts entries with no role.
	NamesOnly bool
	// SkipServiceAccounts accepts anything under iam.serviceAccounts. The roles that it names are still read.
	SkipServiceAccounts bool
	// MayBeBase accepts a config with no name.
	MayBeBase bool
	// Bases, if set, is shared among the files of a run.
	Bases *Bases
	// Folder, if set, is where the file's bases are looked for, in place of its own folder.
	Folder string
}

// Load is like the function Load.
func (l Loader) Load(name string, text []byte) ([]*ClusterConfig, error) {
	roots, problems := parse(name, text)
	var configs []*ClusterConfig
	for _, root := range roots {
		config, more := l.load(document{name, root})
		configs, problems = append(configs, config), append(problems, more...)
	}
	if len(problems) > 0 {
		return nil, problems.Err()
	}
	return configs, nil
}

// parse returns a file's ClusterConfigs.
func parse(name string, text []byte) ([]*yaml.Node, Problems) {
	roots, fault := yamltree.Parse(text)
	if fault == nil {
		return slices.DeleteFunc(roots, belongsToAnotherTool), nil
	}
	problem := syntaxProblem(name, fault)
	if placeholder, line := placeholderNear(text, fault.Line); placeholder != "" {
		problem.Remedy = fmt.Sprintf("%s on line %d was never filled in: %s", placeholder, line, renderFirst)
	}
	if before, _, found := bytes.Cut(text, []byte("\u00a0")); found && problem.Remedy == "" {
		problem.Remedy = fmt.Sprintf("line %d holds a no-break space: %s", bytes.Count(before, []byte("\n"))+1, retypeSpaces)
	}
	return nil, Problems{problem}
}

var anyPlaceholder = regexp.MustCompile(`\$\{\w+\}?|\{\{[^{}]{1,60}\}\}|\{%[^{}]{1,60}%\}`)

// placeholderNear looks on a line and just above it, since the parser may stumble only on what follows.
func placeholderNear(text []byte, faultLine int) (placeholder string, line int) {
	const linesAbove = 2
	number := 0
	for content := range bytes.Lines(text) {
		number++
		if number < faultLine-linesAbove || number > faultLine {
			continue
		}
		if found := anyPlaceholder.Find(content); found != nil {
			placeholder, line = string(found), number
		}
	}
	return placeholder, line
}

// IsEmpty reports whether a file holds no document at all.
func IsEmpty(text []byte) bool {
	roots, fault := yamltree.Parse(text)
	return len(roots) == 0 && fault == nil
}

func syntaxProblem(file string, fault *yamltree.Error) Problem {
	problem := Problem{Position: Position{file, fault.Line, fault.Column}, Message: fault.Message}
	switch {
	case strings.Contains(fault.Message, "cannot start any token"):
		problem.Remedy = "indent with spaces, not tabs, and quote a value that begins with a symbol"
	case strings.Contains(fault.Message, "UTF-8"), strings.Contains(fault.Message, "control characters"):
		problem.Remedy = "save the file as UTF-8"
	case strings.Contains(fault.Message, "expected comment or line break"):
		problem.Remedy = "put a range that begins with > in quotes"
	}
	return problem
}

// chainOf returns a document and then its bases.
func (l Loader) chainOf(own document) ([]document, Problems) {
	if child(child(child(own.root, "metadata"), "annotations"), AnnotationBase) == nil {
		return []document{own}, nil
	}
	bases, problems := cmp.Or(l.Bases, &Bases{}).chain(own, cmp.Or(l.Folder, filepath.Dir(own.file)))
	return append([]document{own}, bases...), problems
}

// decode does not validate. files is nil unless the tree is merged from several.
func (l Loader) decode(own document, files map[*yaml.Node]string) *decoder {
	config := &ClusterConfig{source: source{
		start: Position{own.file, own.root.Line, own.root.Column}, fields: map[string]place{},
		needsRoles: !l.NamesOnly, mayBeBase: l.MayBeBase, fargateNamespaces: fargateNamespaces(own.root),
	}}
	d := &decoder{config: config, unread: map[string]bool{}, files: files}
	if l.SkipServiceAccounts {
		d.skipped = serviceAccountsField
	}
	d.decode(own.root, "", reflect.ValueOf(config).Elem())
	return d
}

func (l Loader) decodeWithBases(own document) (*decoder, Problems) {
	chain, problems := l.chainOf(own)
	if len(problems) > 0 || len(chain) == 1 {
		return l.decode(own, nil), problems
	}
	merged, m := merge(chain)
	d := l.decode(document{own.file, merged}, m.files)
	d.problems = append(d.problems, m.problems...)
	// Each file is checked alone too, as the merge can hide a fault.
	for _, written := range chain {
		layer := l.decode(written, nil)
		layer.config.source.fields = nil
		d.config.source.layers, d.problems = append(d.config.source.layers, layer.config), append(d.problems, layer.problems...)
	}
	return d, nil
}

func (l Loader) load(own document) (*ClusterConfig, Problems) {
	d, problems := l.decodeWithBases(own)
	if len(problems) > 0 {
		return nil, problems
	}
	config := d.config
	invalid, _ := errors.AsType[Problems](config.Validate())
	for _, problem := range invalid {
		if !d.failedAround(problem.Field) {
			d.problems = append(d.problems, problem)
		}
	}
	return config, slices.DeleteFunc(d.problems, d.isSkipped)
}

// belongsToAnotherTool is true only on clear evidence, so that a typing
// mistake in apiVersion or kind cannot make a cluster be skipped.
func belongsToAnotherTool(root *yaml.Node) bool {
	apiVersion, kind := child(root, "apiVersion"), child(root, "kind")
	if kind != nil && kind.Value == SavedPlanKind {
		return true
	}
	return apiVersion != nil && kind != nil && child(root, "addons") == nil &&
		!strings.Contains(strings.ToLower(apiVersion.Value), "eksctl") && !strings.EqualFold(kind.Value, Kind)
}

// child returns the value of a mapping's key, or nil. The mapping may be nil.
func child(mapping *yaml.Node, key string) *yaml.Node {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	pairs, _ := yamltree.Pairs(mapping)
	for _, pair := range pairs {
		if pair.Key.Value == key {
			return yamltree.Resolve(pair.Value)
		}
	}
	return nil
}
