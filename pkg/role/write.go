package role

import (
	"context"
	"fmt"

	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/pkg/cfn"
	"github.com/addonctl/addonctl/pkg/cluster"
)

// Describe tells the write as a step in progress.
func (w Write) Describe() string {
	switch {
	case w.Before == nil:
		return "creating stack " + w.Name
	case w.Protection != nil && *w.Protection:
		return "protecting stack " + w.Name
	case w.Protection != nil:
		return "unprotecting stack " + w.Name
	}
	return "updating stack " + w.Name
}

// Write carries out one write and returns the ARN of the stack's role. It
// fails with cfn.ErrConflict if the stack is not as the plan saw it.
func (c Client) Write(ctx context.Context, w Write, of *cluster.Cluster) (string, error) {
	if w.Before == nil {
		stack, err := c.Stacks.Create(ctx, w.Name, w.Definition)
		if err != nil {
			return "", err
		}
		return stack.Outputs[logicalID], nil
	}
	if w.Protection != nil {
		return w.Before.ARN, c.Stacks.Protect(ctx, &w.Before.Stack, *w.Protection)
	}
	now, err := c.read(ctx, w.Before.ID, of.Name, Known(of))
	if err != nil {
		return "", err
	}
	if now == nil || now.Role == nil || now.Role.Digest() != w.Before.Role.Digest() {
		return "", fmt.Errorf("%s: %w", w.Name, cfn.ErrConflict)
	}
	return now.ARN, c.Stacks.Update(ctx, &now.Stack, w.Definition, logicalID)
}

// CheckStanding fails with cfn.ErrConflict if someone has begun to retire one of the stacks.
func (c Client) CheckStanding(ctx context.Context, names []string) error {
	return parallel.Each(ctx, names, func(ctx context.Context, name string) error {
		stack, err := c.Stacks.Describe(ctx, name)
		if err == nil && (stack == nil || stack.Dying() || !stack.Protected) {
			return fmt.Errorf("%s: %w", name, cfn.ErrConflict)
		}
		return err
	})
}
