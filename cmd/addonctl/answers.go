package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/internal/report"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

// tellFailures prints the error of each cluster that gave no answer, sets the exit code, and reports whether all answered.
func tellFailures[T any](ctx context.Context, a *app, answers []*fleet.Answer[T]) bool {
	var statuses []addon.Status
	for _, answer := range answers {
		if answer.Err != nil {
			a.stderr.Error(answer.Label(), answer.Err)
			statuses = append(statuses, fleet.StatusOf(answer.Err))
		}
	}
	a.code = exitCode(ctx, statuses, false)
	return len(statuses) == 0
}

// inCluster names the cluster and region in the error of a command that has just one.
func inCluster(m fleet.Member, err error) error {
	if problems, refused := errors.AsType[apis.Problems](err); refused {
		for i := range problems {
			if !strings.Contains(problems[i].Message, m.Client.Region()) {
				problems[i].Message = m.Label() + ": " + problems[i].Message
			}
		}
		return problems
	}
	if err != nil {
		return fmt.Errorf("%s: %w", m.Label(), err)
	}
	return nil
}

// list prints a listing in the format that was asked for.
func (a *app) list(listing report.Listing) error {
	switch a.output {
	case outputJSON:
		return report.JSON(a.stdout.Out, listing.Data)
	case outputYAML:
		return report.YAML(a.stdout.Out, listing.Data)
	case outputMarkdown:
		a.stdout.Markdown(listing)
	default:
		a.stdout.Table(listing)
	}
	return nil
}
