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

// read returns nil if there is no such stack.
func (c Client) read(ctx context.Context, name string, of *cluster.Cluster) (*Stack, error) {
	found, err := c.Stacks.Describe(ctx, name)
	if found == nil {
		return nil, err
	}
	body, err := c.templateIfOurs(ctx, found, of.Name)
	if err != nil {
		return nil, err
	}
	return c.interpret(ctx, found, body, of)
}

func (c Client) templateIfOurs(ctx context.Context, stack *cfn.Stack, cluster string) (string, error) {
	if subjectOf(stack.Tags, cluster) == nil {
		return "", nil
	}
	return c.Stacks.Template(ctx, stack.ID)
}

func (c Client) interpret(ctx context.Context, found *cfn.Stack, body string, of *cluster.Cluster) (*Stack, error) {
	stack := &Stack{Stack: *found, Subject: subjectOf(found.Tags, of.Name), ARN: found.Outputs[logicalID]}
	if stack.Subject == nil {
		return stack, nil
	}
	stack.Role, stack.Unreadable = parseTemplate(body, of)
	if stack.ARN != "" || stack.Busy() || stack.Status == types.StackStatusRollbackComplete {
		return stack, nil
	}
	// A stack that failed halfway may have a role but no output.
	name, err := c.Stacks.PhysicalID(ctx, stack.ID, logicalID)
	if name != "" {
		path := "/"
		if stack.Role != nil {
			path = cmp.Or(stack.Role.properties.Path, path)
		}
		stack.ARN = fmt.Sprintf("arn:%s:iam::%s:role%s%s", of.Partition, of.Account, path, name)
	}
	return stack, err
}
