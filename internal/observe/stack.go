package observe

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/cfn"
)

func (s *session) stack(ctx context.Context, name string) (*state.Stack, error) {
	if (s.ManyStacks || s.stacksWanted.Load() > manyStacks) && s.purpose == ForPlan {
		names, err := s.stackNames.Get(ctx, struct{}{}, func() (state.Fact[[]string], error) { return factOf(s.Stacks.Names(ctx)) })
		_, listed := slices.BinarySearch(names.Value, name)
		if err != nil || names.Present && !listed {
			return nil, err
		}
	}
	stack, template, err := s.stackAndTemplate(ctx, s.snapshot.Name, name)
	if stack == nil || stack.Subject == nil {
		return stack, err
	}
	// The cluster is asked for last, so that both can be read at the same time.
	cluster, err := s.describeCluster(ctx)
	if cluster == nil {
		return nil, err
	}
	return stack, s.readRole(ctx, stack, template, cluster)
}

// Stack reads a stack by its name or ID.
func (c *Client) Stack(ctx context.Context, cluster *state.Cluster, name string) (*state.Stack, error) {
	stack, template, err := c.stackAndTemplate(ctx, cluster.Name, name)
	if stack == nil || stack.Subject == nil {
		return stack, err
	}
	return stack, c.readRole(ctx, stack, template, cluster)
}

// stackAndTemplate reads the template only of a stack that is the cluster's.
func (c *Client) stackAndTemplate(ctx context.Context, cluster, name string) (stack *state.Stack, template string, err error) {
	found, err := c.Stacks.Describe(ctx, name)
	if found == nil {
		return nil, "", err
	}
	stack = &state.Stack{Stack: *found, Subject: state.SubjectOf(found, cluster), RoleARN: found.Outputs[policy.LogicalID]}
	if stack.Subject == nil {
		return stack, "", nil
	}
	template, err = c.Stacks.Template(ctx, stack.ID)
	if err != nil {
		return nil, "", err
	}
	return stack, template, nil
}

func (c *Client) readRole(ctx context.Context, stack *state.Stack, template string, cluster *state.Cluster) error {
	stack.Role, stack.TemplateError = policy.ParseTemplate(template, cluster.Cluster)
	if stack.RoleARN != "" || stack.Busy() || stack.Status == types.StackStatusRollbackComplete {
		return nil
	}
	// A stack that failed halfway may have a role but no output.
	name, err := c.Stacks.PhysicalID(ctx, stack.ID, policy.LogicalID)
	if name != "" {
		stack.RoleARN = cluster.IAMARN("role" + cmp.Or(stack.Role, &policy.Role{}).Path() + name)
	}
	return err
}

// roleStackNames goes by tags, since a stack can have any name.
func (r *Reader) roleStackNames(ctx context.Context, cluster string) (map[state.ID][]string, error) {
	all, err := r.allStacks.Get(ctx, struct{}{}, func() ([]*cfn.Stack, error) { return r.Stacks.All(ctx) })
	names := map[state.ID][]string{}
	for _, found := range all {
		stack := state.Stack{Stack: *found, Subject: state.SubjectOf(found, cluster)}
		if stack.Subject == nil {
			continue
		}
		for _, owner := range stack.TaggedOwners() {
			names[owner] = append(names[owner], stack.Name)
		}
	}
	return names, err
}
