package apis

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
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

// Load parses and validates every ClusterConfig in a file, and skips the
// documents of other tools. Its error is Problems: all of them at once.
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
}

// Load is like the function Load.
func (l Loader) Load(name string, text []byte) ([]*ClusterConfig, error) {
	roots, fault := yamltree.Parse(text)
	if fault != nil {
		problem := syntaxProblem(name, fault)
		if before, _, found := bytes.Cut(text, []byte("\u00a0")); found && problem.Remedy == "" {
			problem.Remedy = fmt.Sprintf("line %d holds a no-break space: %s", bytes.Count(before, []byte("\n"))+1, retypeSpaces)
		}
		return nil, Problems{problem}
	}
	var configs []*ClusterConfig
	var problems Problems
	for _, root := range roots {
		if !belongsToAnotherTool(root) {
			config, more := l.load(name, root)
			configs, problems = append(configs, config), append(problems, more...)
		}
	}
	if len(problems) > 0 {
		return nil, problems.Err()
	}
	return configs, nil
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

func (l Loader) load(file string, root *yaml.Node) (*ClusterConfig, Problems) {
	config := &ClusterConfig{source: source{start: Position{file, root.Line, root.Column}, fields: map[string]place{}, needsRoles: !l.NamesOnly}}
	config.source.fargateNamespaces = fargateNamespaces(root)
	d := decoder{config: config, unread: map[string]bool{}}
	if l.SkipServiceAccounts {
		d.skipped = serviceAccountsField
	}
	d.decode(root, "", reflect.ValueOf(config).Elem())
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
