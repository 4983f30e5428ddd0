package cfn

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/google/uuid"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/poll"
)

// prefix marks the change sets and request tokens that are ours.
const prefix = "addonctl-"

func newToken() string { return prefix + uuid.NewString() }

// Definition is what a stack should hold.
type Definition struct {
	Template string
	// NamedIAM says that the template gives an IAM resource a name.
	NamedIAM bool
	// Tags are set on top of those that the stack has.
	Tags map[string]string
	// RemoveTags are the keys of those to take off.
	RemoveTags []string
}

func (d Definition) capabilities() []types.Capability {
	if d.NamedIAM {
		return []types.Capability{types.CapabilityCapabilityNamedIam}
	}
	return []types.Capability{types.CapabilityCapabilityIam}
}

func (d Definition) tagsOver(existing map[string]string) (tags []types.Tag) {
	merged := map[string]string{}
	maps.Copy(merged, existing)
	maps.Copy(merged, d.Tags)
	for _, key := range d.RemoveTags {
		delete(merged, key)
	}
	for _, key := range slices.Sorted(maps.Keys(merged)) {
		tags = append(tags, types.Tag{Key: &key, Value: aws.String(merged[key])})
	}
	return tags
}

func (c Client) serviceRole() *string {
	if c.ServiceRoleARN == "" {
		return nil
	}
	return &c.ServiceRoleARN
}

// Create makes a stack, tagged and protected from its first moment, and waits for it.
func (c Client) Create(ctx context.Context, name string, d Definition) (*Stack, error) {
	token := newToken()
	out, err := c.API.CreateStack(ctx, &cloudformation.CreateStackInput{
		StackName: &name, TemplateBody: &d.Template, Capabilities: d.capabilities(), Tags: d.tagsOver(nil),
		EnableTerminationProtection: aws.Bool(true), RoleARN: c.serviceRole(), ClientRequestToken: &token,
	})
	if awsx.Is(err, "AlreadyExistsException", "TokenAlreadyExistsException") {
		return nil, fmt.Errorf("%s: %w", name, ErrConflict)
	}
	if err != nil {
		return nil, fmt.Errorf("creating stack %s: %w", name, err)
	}
	accepted := time.Now()
	stack, err := c.await(ctx, name, aws.ToString(out.StackId), func(stack *Stack) bool {
		return stack == nil && time.Since(accepted) > poll.StaleWindow || stack != nil && !stack.Busy()
	})
	switch {
	case err != nil:
		return nil, err
	case stack == nil:
		return nil, fmt.Errorf("%s: %w", name, ErrConflict)
	case !stack.Updatable():
		return nil, c.failure(ctx, stack, "created", token)
	}
	return stack, nil
}

// Protect switches termination protection on or off.
func (c Client) Protect(ctx context.Context, stack *Stack, on bool) error {
	_, err := c.API.UpdateTerminationProtection(ctx, &cloudformation.UpdateTerminationProtectionInput{
		StackName: &stack.ID, EnableTerminationProtection: &on,
	})
	if isAbsent(err) || awsx.Is(err, "ValidationError") && awsx.Says(err, "DELETE_") {
		return fmt.Errorf("%s: %w", stack.Name, ErrConflict)
	}
	return err
}

// Delete starts to remove a stack, protected or not. The function that it returns waits until the stack is gone.
func (c Client) Delete(ctx context.Context, stack *Stack) (wait func() error, err error) {
	if stack.Protected {
		if err := c.Protect(ctx, stack, false); err != nil {
			return nil, err
		}
	}
	token := newToken()
	_, err = c.API.DeleteStack(ctx, &cloudformation.DeleteStackInput{StackName: &stack.ID, RoleARN: c.serviceRole(), ClientRequestToken: &token})
	if awsx.Is(err, "ValidationError") && awsx.Says(err, "cannot be deleted while") {
		return nil, fmt.Errorf("%w: %w", ErrConflict, err)
	}
	if err != nil && !awsx.Is(err, "TokenAlreadyExistsException") {
		return nil, fmt.Errorf("deleting stack %s: %w", stack.Name, err)
	}
	return func() error { return c.waitUntilDeleted(ctx, stack, token) }, nil
}

func (c Client) waitUntilDeleted(ctx context.Context, stack *Stack, token string) error {
	// A DELETE_FAILED from an earlier try may go on showing for a while.
	trustFrom := time.Now()
	if stack.Status == types.StackStatusDeleteFailed {
		trustFrom = trustFrom.Add(poll.StaleWindow)
	}
	left, err := c.await(ctx, stack.Name, stack.ID, func(now *Stack) bool {
		return now == nil || now.Status == types.StackStatusDeleteFailed && !time.Now().Before(trustFrom)
	})
	if err != nil || left == nil {
		return err
	}
	return c.failure(ctx, left, "deleted", token)
}
