// Package fleet runs one command over many clusters. A single cluster is a fleet of one.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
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

// Load reads files, folders and standard input. Its error is apis.Problems: those of every file at once.
func Load(ctx context.Context, paths []string, stdin io.Reader) ([]Source, error) {
	type loaded struct {
		Source
		problems apis.Problems
	}
	var sources []Source
	var problems apis.Problems
	for _, path := range paths {
		files, err := expand(path)
		if err != nil {
			problems = append(problems, unreadable(path, err))
			continue
		}
		results, err := parallel.Map(ctx, files, func(_ context.Context, file string) (loaded, error) {
			source, err := load(file, stdin)
			problems, _ := errors.AsType[apis.Problems](err)
			return loaded{source, problems}, nil
		})
		if err != nil {
			return nil, err
		}
		found := len(sources) + len(problems)
		for _, result := range results {
			if problems = append(problems, result.problems...); len(result.Configs) > 0 {
				sources = append(sources, result.Source)
			}
		}
		if len(sources)+len(problems) == found {
			problems = append(problems, apis.Problem{Position: apis.Position{File: displayName(path)}, Message: "holds no " + apis.Kind})
		}
	}
	if len(problems) > 0 {
		return nil, problems.Err()
	}
	return sources, repeats(Configs(sources)).Err()
}

// expand lists the YAML and JSON files of a folder and its subfolders, but for hidden ones.
func expand(path string) (files []string, err error) {
	if path == Stdin {
		return []string{path}, nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		info, statErr := os.Stat(child) // a mounted ConfigMap is made of links
		isConfig := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(child)))
		if strings.HasPrefix(entry.Name(), ".") || !isConfig && (statErr != nil || !info.IsDir()) {
			continue
		}
		more, err := expand(child)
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

func load(path string, stdin io.Reader) (source Source, err error) {
	source.Path = path
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			return source, apis.Problems{unreadable(path, err)}
		}
		defer func() { _ = file.Close() }()
		stdin = file
	}
	if source.Text, err = apis.Read(displayName(path), stdin); err == nil {
		source.Configs, err = apis.Load(displayName(path), source.Text)
	}
	return source, err
}

// Configs lists the configs of all sources, in order.
func Configs(sources []Source) (configs []*apis.ClusterConfig) {
	for _, source := range sources {
		configs = append(configs, source.Configs...)
	}
	return configs
}

// identity tells clusters apart as far as their files can.
func identity(c *apis.ClusterConfig) [4]string {
	return [4]string{c.Metadata.Name, c.Metadata.Region, c.Annotation(apis.AnnotationProfile), accountOfRole(c.Annotation(apis.AnnotationRoleARN))}
}

func repeats(configs []*apis.ClusterConfig) (problems apis.Problems) {
	first := map[[4]string]*apis.ClusterConfig{}
	for _, config := range configs {
		if other := first[identity(config)]; other != nil {
			problems = append(problems, repeated(config, other))
		} else {
			first[identity(config)] = config
		}
	}
	return problems
}

func repeated(config, other *apis.ClusterConfig) apis.Problem {
	return config.Problem("metadata.name", fmt.Sprintf("cluster %s is also described at %s", config.Metadata.Name, other.Position()),
		"merge the two documents, or run them one after the other")
}

// Validate checks configs without AWS and, given their earlier selves, for changes to immutable fields.
func Validate(configs, earlier []*apis.ClusterConfig) error {
	before := map[[4]string]*apis.ClusterConfig{}
	for _, config := range earlier {
		before[identity(config)] = config
	}
	var problems apis.Problems
	for _, config := range configs {
		problems = append(problems, config.RequireWork(config.Annotation(apis.AnnotationOwner) != "")...)
		old := before[identity(config)]
		if old == nil { // it may have changed only how it is reached
			namesakes := slices.DeleteFunc(slices.Clone(earlier), func(c *apis.ClusterConfig) bool {
				return c.Metadata.Name != config.Metadata.Name || c.Metadata.Region != "" && config.Metadata.Region != "" && c.Metadata.Region != config.Metadata.Region
			})
			if len(namesakes) != 1 {
				continue
			}
			old = namesakes[0]
		}
		problems = append(problems, config.ImmutableChanges(old)...)
	}
	return problems.Err()
}
