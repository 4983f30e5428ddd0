package fleet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/addonctl/addonctl/internal/suggest"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Choice picks among the clusters of some files. Its empty fields match all.
type Choice struct {
	Clusters []string
	Waves    []int
}

// Matches reports whether a config is chosen.
func (c Choice) Matches(config *apis.ClusterConfig) bool {
	return (len(c.Clusters) == 0 || slices.Contains(c.Clusters, config.Metadata.Name)) && (len(c.Waves) == 0 || slices.Contains(c.Waves, config.Wave()))
}

// From returns the chosen configs. It refuses a name or wave that picks none.
func (c Choice) From(configs []*apis.ClusterConfig) ([]*apis.ClusterConfig, error) {
	var names, waves []string
	for _, config := range configs {
		names, waves = append(names, config.Metadata.Name), append(waves, strconv.Itoa(config.Wave()))
	}
	for _, name := range c.Clusters {
		if !slices.Contains(names, name) {
			return nil, apis.Refuse(fmt.Sprintf("no file is for a cluster %q", name), suggest.Remedy(name, names))
		}
	}
	for _, wave := range c.Waves {
		if !slices.Contains(waves, strconv.Itoa(wave)) {
			return nil, apis.Refuse(fmt.Sprintf("no file is in wave %d", wave), "the waves are "+strings.Join(slices.Compact(slices.Sorted(slices.Values(waves))), ", "))
		}
	}
	chosen := slices.DeleteFunc(slices.Clone(configs), func(config *apis.ClusterConfig) bool { return !c.Matches(config) })
	if len(chosen) == 0 {
		return nil, apis.Refuse("no cluster that --cluster names is in a wave that --wave names", "leave one of them out")
	}
	return chosen, nil
}

// WithoutBare leaves out a fleet's configs that ask for nothing, with a note for each. If all are so, they stay, to be refused.
func WithoutBare(configs []*apis.ClusterConfig, hasWork func(*apis.ClusterConfig) bool) (kept []*apis.ClusterConfig, notes []string) {
	for _, config := range configs {
		if hasWork(config) {
			kept = append(kept, config)
		} else {
			notes = append(notes, fmt.Sprintf("skipping cluster %s: %s lists nothing that this command covers", config.Metadata.Name, config.Position().File))
		}
	}
	if len(kept) == 0 {
		return configs, nil
	}
	return kept, notes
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
		"keep one document for each cluster; to keep two files, make one the other's base with the annotation "+apis.AnnotationBase)
}
