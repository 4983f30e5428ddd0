package main

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
)

// tool is a program under test.
type tool struct {
	name     string
	binary   string
	supports func(workload) bool
	// prepare does what is not timed, and returns the arguments of the commands that are. They all run at once.
	prepare func(context.Context, *workspace, *scene, task) ([][]string, error)
}

type toolPaths struct{ addonctl, eksctl, terraform, plugins string }

// tools returns those that have a path.
func (p toolPaths) tools() ([]tool, error) {
	if p.terraform != "" && p.plugins == "" {
		return nil, errors.New("-terraform needs -terraform-plugins, so that it downloads nothing")
	}
	plugins, err := filepath.Abs(p.plugins)
	if err != nil {
		return nil, err
	}
	var tools []tool
	for _, t := range []tool{addonctl(p.addonctl), eksctl(p.eksctl), terraform(p.terraform, plugins)} {
		if t.binary == "" {
			continue
		}
		if t.binary, err = exec.LookPath(t.binary); err != nil {
			return nil, err
		}
		if t.binary, err = filepath.Abs(t.binary); err != nil {
			return nil, err
		}
		tools = append(tools, t)
	}
	if tools == nil {
		return nil, errors.New("name a tool with -addonctl, -eksctl or -terraform")
	}
	return tools, nil
}

func addonctl(binary string) tool {
	return tool{
		name:     "addonctl",
		binary:   binary,
		supports: func(workload) bool { return true },
		prepare: func(_ context.Context, _ *workspace, _ *scene, t task) ([][]string, error) {
			if t.args != nil {
				return [][]string{t.args}, nil
			}
			return [][]string{{"update", "-f", configFolder, "--wait"}}, nil
		},
	}
}

// eksctl takes one cluster at a time, so it gets a process for each.
func eksctl(binary string) tool {
	return tool{
		name:     "eksctl",
		binary:   binary,
		supports: func(w workload) bool { return w.timed && w.name != "restart" },
		prepare: func(_ context.Context, _ *workspace, s *scene, _ task) ([][]string, error) {
			var commands [][]string
			for _, c := range s.clusters {
				commands = append(commands, []string{"update", "addon", "-f", configPath(c.Name()), "--wait"})
			}
			return commands, nil
		},
	}
}
