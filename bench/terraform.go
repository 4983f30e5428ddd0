package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/addonctl/addonctl/internal/sandbox"
)

// terraform manages only the add-ons and not their roles, which favours it.
// Importing them into its state is not timed.
func terraform(binary, plugins string) tool {
	apply := []string{"apply", "-auto-approve", "-input=false", "-no-color"}
	return tool{
		name:     "terraform",
		binary:   binary,
		supports: func(w workload) bool { return w.name == "noop" || w.name == "upgrade" },
		prepare: func(ctx context.Context, w *workspace, s *scene, t task) ([][]string, error) {
			if err := w.write("main.tf", terraformConfig(s.clusters[0], previous)); err != nil {
				return nil, err
			}
			for _, args := range [][]string{{"init", "-input=false", "-plugin-dir=" + plugins}, apply} {
				if _, err := w.run(ctx, args); err != nil {
					return nil, err
				}
			}
			return [][]string{apply}, w.write("main.tf", terraformConfig(s.clusters[0], t.wanted))
		},
	}
}

const (
	terraformProvider = `provider "aws" {
  skip_metadata_api_check = true
}
`
	terraformAddon = `
import {
  to = aws_eks_addon.%[2]s
  id = "%[1]s:%[2]s"
}

resource "aws_eks_addon" %[2]q {
  cluster_name  = %[1]q
  addon_name    = %[2]q
  addon_version = %[3]q
%[4]s}
`
	terraformAssociation = `  pod_identity_association {
    service_account = %q
    role_arn        = %q
  }
`
)

func terraformConfig(c *sandbox.Cluster, version func(addon string) string) string {
	var config strings.Builder
	config.WriteString(terraformProvider)
	for name, installed := range c.Addons() {
		var associations strings.Builder
		for serviceAccount, role := range installed.Associations {
			fmt.Fprintf(&associations, terraformAssociation, serviceAccount, role)
		}
		fmt.Fprintf(&config, terraformAddon, c.Name(), name, version(name), associations.String())
	}
	return config.String()
}
