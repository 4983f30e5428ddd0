package cfn

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
)

// Failure is an operation that CloudFormation tried and gave up on.
type Failure struct {
	Stack, Verb, Reason string
}

func (f *Failure) Error() string {
	return fmt.Sprintf("stack %s could not be %s: %s", f.Stack, f.Verb, f.Reason)
}

// failure prefers the resources' own reasons to the stack's, which only names them.
func (c Client) failure(ctx context.Context, stack *Stack, verb, token string) error {
	reasons, _ := c.failedResources(ctx, stack, token) // the failure stands even if its events cannot be read
	return &Failure{Stack: stack.Name, Verb: verb, Reason: cmp.Or(reasons, stack.Reason, string(stack.Status))}
}

// failedResources says what went wrong in the latest operation, oldest first.
func (c Client) failedResources(ctx context.Context, stack *Stack, token string) (string, error) {
	var reasons []string
	pages := cloudformation.NewDescribeStackEventsPaginator(c.API, &cloudformation.DescribeStackEventsInput{StackName: &stack.ID})
	for inOperation := true; inOperation && pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return "", err
		}
		for _, event := range page.StackEvents {
			if inOperation = aws.ToString(event.ClientRequestToken) == token; !inOperation {
				break
			}
			resource, reason := aws.ToString(event.LogicalResourceId), aws.ToString(event.ResourceStatusReason)
			if strings.HasSuffix(string(event.ResourceStatus), "_FAILED") && resource != stack.Name && !strings.HasSuffix(reason, "cancelled") {
				reasons = append(reasons, resource+": "+reason)
			}
		}
	}
	slices.Reverse(reasons)
	return strings.Join(slices.Compact(reasons), "; "), nil
}
