package role

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/addonctl/addonctl/pkg/cfn"
	"github.com/addonctl/addonctl/pkg/cluster"
)

// Client reads and writes the roles of one account and region.
type Client struct {
	Stacks cfn.Client
	IAM    *iam.Client
	EKS    cluster.Client
}

// Stack is a stack, read as the holder of a role.
type Stack struct {
	cfn.Stack
	// Subject is nil unless the stack's tags make it this cluster's.
	Subject *Subject
	// ARN is "" while the stack has no role.
	ARN string
	// Role is nil if the stack is not ours, or if Unreadable says what is wrong with its template.
	Role       *Role
	Unreadable error
}

// BelongsTo reports whether the stack is ours and was made for an add-on or standalone association.
func (s *Stack) BelongsTo(owner string) bool {
	return s != nil && s.Subject != nil && s.Subject.Owner() == owner
}

// Serves reports whether a subject's policies can be kept in the stack. An
// add-on's IRSA stack serves any of its subjects, as eksctl's migration leaves it so.
func (s *Stack) Serves(subject Subject) bool {
	return s.BelongsTo(subject.Owner()) && (s.Subject.IRSA() || s.Subject.ServiceAccount == subject.ServiceAccount)
}

// Holds reports whether the stack made a role.
func (s *Stack) Holds(arn string) bool { return s != nil && s.ARN != "" && Key(s.ARN) == Key(arn) }

// Describer returns a cluster, perhaps after waiting for it.
type Describer func(context.Context) (*cluster.Cluster, error)

// Known is the Describer of a cluster that has been read already.
func Known(c *cluster.Cluster) Describer {
	return func(context.Context) (*cluster.Cluster, error) { return c, nil }
}

// read returns nil if there is no such stack. It asks for the cluster last, so
// that a stack can be read while the cluster is still on its way.
func (c Client) read(ctx context.Context, name, clusterName string, describe Describer) (*Stack, error) {
	found, err := c.Stacks.Describe(ctx, name)
	if found == nil {
		return nil, err
	}
	stack := &Stack{Stack: *found, Subject: subjectOf(found.Tags, clusterName), ARN: found.Outputs[logicalID]}
	if stack.Subject == nil {
		return stack, nil
	}
	body, err := c.Stacks.Template(ctx, stack.ID)
	if err != nil {
		return nil, err
	}
	of, err := describe(ctx)
	if err != nil {
		return nil, err
	}
	stack.Role, stack.Unreadable = parseTemplate(body, of)
	return stack, c.findRole(ctx, stack, of)
}

// findRole fills in the ARN of a stack that failed halfway, which may have a role but no output.
func (c Client) findRole(ctx context.Context, stack *Stack, of *cluster.Cluster) error {
	if stack.ARN != "" || stack.Busy() || stack.Status == types.StackStatusRollbackComplete {
		return nil
	}
	name, err := c.Stacks.PhysicalID(ctx, stack.ID, logicalID)
	if name != "" {
		path := "/"
		if stack.Role != nil {
			path = cmp.Or(stack.Role.properties.Path, path)
		}
		stack.ARN = fmt.Sprintf("arn:%s:iam::%s:role%s%s", of.Partition, of.Account, path, name)
	}
	return err
}
