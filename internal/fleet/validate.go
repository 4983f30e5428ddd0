package fleet

import (
	"slices"

	"github.com/addonctl/addonctl/pkg/apis"
)

// Validate checks configs without AWS and, given their earlier selves, for changes to immutable fields.
func Validate(configs, earlier []*apis.ClusterConfig) error {
	before := map[[4]string]*apis.ClusterConfig{}
	for _, config := range earlier {
		before[identity(config)] = config
	}
	var problems apis.Problems
	for _, config := range configs {
		problems = append(problems, RequireWork(config)...)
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

// RequireWork refuses a config that asks for nothing, even with --prune.
func RequireWork(config *apis.ClusterConfig) apis.Problems {
	return config.RequireWork(config.Annotation(apis.AnnotationOwner) != "")
}
