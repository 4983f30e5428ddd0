// Package cfn creates, updates and deletes CloudFormation stacks, and waits
// for each. It knows nothing of what they hold.
package cfn

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/addonctl/addonctl/internal/awsx"
)

// MaxTemplateBytes is the size of the largest template that can be sent inline.
const MaxTemplateBytes = 51200

// ErrConflict means that someone else got to the stack first. Read it and plan again.
var ErrConflict = errors.New("the stack was changed by someone else")

// Client works on the stacks of one account and region.
type Client struct {
	API *cloudformation.Client
	// ServiceRoleARN, if set, is the role that CloudFormation acts as.
	ServiceRoleARN string
	// Timeout bounds each wait.
	Timeout time.Duration
	// Waits, if set, lets many waits share their reads.
	Waits *Waits
}

// Stack is a stack as it was read.
type Stack struct {
	Name, ID    string
	Description string
	Status      types.StackStatus
	Reason      string
	Tags        map[string]string
	Outputs     map[string]string
	Protected   bool
	Created     time.Time
}

// Busy reports whether CloudFormation is working on the stack.
func (s *Stack) Busy() bool {
	return strings.HasSuffix(string(s.Status), "_IN_PROGRESS") && s.Status != types.StackStatusReviewInProgress
}

// Deleting reports whether a delete has begun, which may already have taken the stack's resources.
func (s *Stack) Deleting() bool { return strings.HasPrefix(string(s.Status), "DELETE_") }

// Updatable reports whether the stack takes a change set as it is.
func (s *Stack) Updatable() bool {
	return slices.Contains([]types.StackStatus{
		types.StackStatusCreateComplete, types.StackStatusUpdateComplete, types.StackStatusUpdateRollbackComplete,
		types.StackStatusImportComplete, types.StackStatusImportRollbackComplete,
	}, s.Status)
}

// OnlyDeletable reports whether the way forward is to delete the stack and create it again.
func (s *Stack) OnlyDeletable() bool {
	return slices.Contains([]types.StackStatus{
		types.StackStatusRollbackComplete, types.StackStatusRollbackFailed, types.StackStatusCreateFailed, types.StackStatusDeleteFailed,
	}, s.Status)
}

// isAbsent matches the message, as a missing stack has no error code of its own.
func isAbsent(err error) bool {
	return awsx.Is(err, "ValidationError") && awsx.Says(err, "does not exist")
}

// Describe reads a stack by name or ID. It returns nil if there is none.
func (c Client) Describe(ctx context.Context, name string) (*Stack, error) {
	out, err := c.API.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &name})
	if isAbsent(err) {
		return nil, nil
	}
	if err != nil || len(out.Stacks) == 0 || out.Stacks[0].StackStatus == types.StackStatusDeleteComplete {
		return nil, err
	}
	return stackOf(out.Stacks[0]), nil
}

// All reads every stack that is not deleted. Protected is always false, as a listing leaves it out.
func (c Client) All(ctx context.Context) ([]*Stack, error) {
	pages := cloudformation.NewDescribeStacksPaginator(c.API, &cloudformation.DescribeStacksInput{})
	return awsx.All(ctx, pages, func(page *cloudformation.DescribeStacksOutput) (stacks []*Stack) {
		for _, found := range page.Stacks {
			stacks = append(stacks, stackOf(found))
		}
		return stacks
	})
}

func stackOf(found types.Stack) *Stack {
	stack := &Stack{
		Name: aws.ToString(found.StackName), ID: aws.ToString(found.StackId), Description: aws.ToString(found.Description),
		Status: found.StackStatus, Reason: aws.ToString(found.StackStatusReason), Created: aws.ToTime(found.CreationTime),
		Tags: map[string]string{}, Outputs: map[string]string{}, Protected: aws.ToBool(found.EnableTerminationProtection),
	}
	for _, tag := range found.Tags {
		stack.Tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	for _, output := range found.Outputs {
		stack.Outputs[aws.ToString(output.OutputKey)] = aws.ToString(output.OutputValue)
	}
	return stack
}

// Template returns a stack's template as it was submitted, or "" if the stack is gone.
func (c Client) Template(ctx context.Context, id string) (string, error) {
	out, err := c.API.GetTemplate(ctx, &cloudformation.GetTemplateInput{StackName: &id})
	if err != nil {
		return "", unlessAbsent(err)
	}
	return aws.ToString(out.TemplateBody), nil
}

func unlessAbsent(err error) error {
	if isAbsent(err) {
		return nil
	}
	return err
}

// Holding returns the name of the stack that made a resource, or "".
func (c Client) Holding(ctx context.Context, physicalID string) (string, error) {
	out, err := c.API.DescribeStackResources(ctx, &cloudformation.DescribeStackResourcesInput{PhysicalResourceId: &physicalID})
	if err != nil || len(out.StackResources) == 0 {
		return "", unlessAbsent(err)
	}
	return aws.ToString(out.StackResources[0].StackName), nil
}

// PhysicalID returns what a stack made for a logical ID, or "".
func (c Client) PhysicalID(ctx context.Context, id, logicalID string) (string, error) {
	out, err := c.API.DescribeStackResources(ctx, &cloudformation.DescribeStackResourcesInput{StackName: &id, LogicalResourceId: &logicalID})
	if err != nil || len(out.StackResources) == 0 {
		return "", unlessAbsent(err)
	}
	return aws.ToString(out.StackResources[0].PhysicalResourceId), nil
}

// Names returns the name of every stack that is not deleted, sorted.
func (c Client) Names(ctx context.Context) ([]string, error) {
	live := slices.DeleteFunc(types.StackStatus("").Values(), func(s types.StackStatus) bool { return s == types.StackStatusDeleteComplete })
	pages := cloudformation.NewListStacksPaginator(c.API, &cloudformation.ListStacksInput{StackStatusFilter: live})
	names, err := awsx.All(ctx, pages, func(page *cloudformation.ListStacksOutput) (names []string) {
		for _, summary := range page.StackSummaries {
			names = append(names, aws.ToString(summary.StackName))
		}
		return names
	})
	slices.Sort(names)
	return names, err
}
