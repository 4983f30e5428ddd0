// Package fleet runs one command over many clusters. A single cluster is a fleet of one.
package fleet

import (
	"cmp"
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

// Parser is the Load of an apis.Loader.
type Parser func(name string, text []byte) ([]*apis.ClusterConfig, error)

// Load reads files, folders and standard input. Its error is apis.Problems: those of every file at once.
func Load(ctx context.Context, paths []string, stdin io.Reader, parse Parser) ([]Source, error) {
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
			source, err := load(ctx, file, stdin, parse)
			problems, _ := errors.AsType[apis.Problems](err)
			return loaded{source, problems}, nil
		})
		if err := cmp.Or(ctx.Err(), err); err != nil {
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

func load(ctx context.Context, path string, stdin io.Reader, parse Parser) (source Source, err error) {
	file, err := open(ctx, path, stdin)
	if err != nil {
		return source, apis.Problems{unreadable(path, err)}
	}
	defer func() { _ = file.Close() }()
	source.Path = path
	if source.Text, err = apis.Read(displayName(path), file); err == nil {
		source.Configs, err = parse(displayName(path), source.Text)
	}
	return source, err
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
