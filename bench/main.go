// Command bench times addonctl, and optionally eksctl and Terraform, against a
// simulated AWS account on a loopback address. It needs no AWS access.
//
//	go build -o addonctl ./cmd/addonctl
//	go run ./bench -addonctl ./addonctl [workload ...]
//
// A workload's floor is the least time that the simulated services allow. The
// workloads with a size in their name have no floor: they run with no latency,
// at two sizes, to show how time and memory grow.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	var paths toolPaths
	flag.StringVar(&paths.addonctl, "addonctl", "", "`path` of an addonctl binary")
	flag.StringVar(&paths.eksctl, "eksctl", "", "`path` of an eksctl binary")
	flag.StringVar(&paths.terraform, "terraform", "", "`path` of a Terraform binary")
	flag.StringVar(&paths.plugins, "terraform-plugins", "", "`folder` that holds the AWS provider, for terraform init -plugin-dir")
	scale := flag.Float64("scale", 1, "`factor` on the durations of rollouts and stacks")
	flag.Parse()

	tools, err := paths.tools()
	if err != nil {
		return err
	}
	chosen, err := choose(slices.Concat(timedWorkloads(), growthWorkloads()), flag.Args())
	if err != nil {
		return err
	}
	if *scale <= 0 {
		return errors.New("-scale must be above zero")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	fmt.Println(header())
	var failures []error
	for _, w := range chosen {
		for _, t := range tools {
			if !t.supports(w) || ctx.Err() != nil {
				continue
			}
			result, err := measure(ctx, w, t, *scale)
			if err != nil {
				failures = append(failures, fmt.Errorf("%s with %s: %w", w.name, t.name, err))
			}
			fmt.Println(result)
		}
	}
	return errors.Join(append(failures, ctx.Err())...)
}

// choose returns the workloads with the given names, or all. A name without a size stands for both sizes.
func choose(all []workload, names []string) ([]workload, error) {
	if len(names) == 0 {
		return all, nil
	}
	var chosen []workload
	for _, name := range names {
		var known []string
		before := len(chosen)
		for _, w := range all {
			family, _, _ := strings.Cut(w.name, "/")
			known = append(known, family)
			if name == w.name || name == family {
				chosen = append(chosen, w)
			}
		}
		if len(chosen) == before {
			return nil, fmt.Errorf("no workload %q; there are %s", name, strings.Join(slices.Compact(known), ", "))
		}
	}
	return chosen, nil
}
