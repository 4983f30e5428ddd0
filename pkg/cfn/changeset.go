package cfn

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/poll"
)

// discardTimeout is how long an interrupted run waits to remove its change set.
const discardTimeout = 3 * time.Second

// changeSet is one update in progress.
type changeSet struct {
	Client
	stack   *Stack
	id      string
	token   string
	changes []types.ResourceChange
}

// Update changes a stack through a change set, which it inspects first: one
// that would replace or remove the resource with logical ID keep is never executed.
func (c Client) Update(ctx context.Context, stack *Stack, d Definition, keep string) error {
	set := &changeSet{Client: c, stack: stack, token: newToken()}
	if err := set.create(ctx, d); err != nil {
		return err
	}
	executable, err := set.inspect(ctx, keep)
	if executable {
		// Executing a change set also removes any that a killed run left.
		if err = set.execute(ctx); err == nil {
			return set.follow(ctx)
		}
	}
	set.discard(ctx)
	return err
}

func (s *changeSet) explain(err error) error {
	lostRace := awsx.Is(err, "ChangeSetNotFound", "InvalidChangeSetStatus", "AlreadyExistsException") ||
		awsx.Is(err, "ValidationError") && awsx.Says(err, "state and can not be updated", "does not exist")
	if lostRace {
		return fmt.Errorf("%s: %w", s.stack.Name, ErrConflict)
	}
	if err != nil {
		return fmt.Errorf("updating stack %s: %w", s.stack.Name, err)
	}
	return nil
}

func (s *changeSet) create(ctx context.Context, d Definition) error {
	out, err := s.API.CreateChangeSet(ctx, &cloudformation.CreateChangeSetInput{
		StackName: &s.stack.Name, ChangeSetName: &s.token, ClientToken: &s.token, ChangeSetType: types.ChangeSetTypeUpdate,
		TemplateBody: &d.Template, Capabilities: d.capabilities(), Tags: d.tagsOver(s.stack.Tags), RoleARN: s.serviceRole(),
	})
	if err == nil {
		s.id = aws.ToString(out.Id)
	}
	return s.explain(err)
}

type description = cloudformation.DescribeChangeSetOutput

func (s *changeSet) await(ctx context.Context, pace poll.Pace, done func(*description) bool) (out *description, err error) {
	// The first look comes straight after a write, so it too gives way to other work.
	err = poll.Until(awsx.ForPoll(ctx), "stack "+s.stack.Name, pace, s.Timeout, func(ctx context.Context) (bool, error) {
		out, err = s.API.DescribeChangeSet(ctx, &cloudformation.DescribeChangeSetInput{ChangeSetName: &s.id})
		return err == nil && done(out), err
	})
	return out, s.explain(err)
}

func (s *changeSet) inspect(ctx context.Context, keep string) (executable bool, err error) {
	page, err := s.await(ctx, poll.Brief, func(d *description) bool {
		return d.Status != types.ChangeSetStatusCreatePending && d.Status != types.ChangeSetStatusCreateInProgress
	})
	if err != nil {
		return false, err
	}
	if reason := aws.ToString(page.StatusReason); page.Status == types.ChangeSetStatusFailed {
		if strings.Contains(reason, "didn't contain changes") || strings.Contains(reason, "No updates are to be performed") {
			return false, nil
		}
		return false, &Failure{s.stack.Name, "updated", reason}
	}
	if err := s.readChanges(ctx, page); err != nil {
		return false, err
	}
	for _, change := range s.changes {
		replaced := change.Replacement == types.ReplacementTrue || change.Replacement == types.ReplacementConditional
		if aws.ToString(change.LogicalResourceId) == keep && (replaced || change.Action == types.ChangeActionRemove) {
			return false, &Failure{s.stack.Name, "updated", "the change set would destroy " + keep + ", so it was not executed"}
		}
	}
	return true, nil
}

func (s *changeSet) readChanges(ctx context.Context, page *description) (err error) {
	for {
		for _, change := range page.Changes {
			if change.ResourceChange != nil {
				s.changes = append(s.changes, *change.ResourceChange)
			}
		}
		if aws.ToString(page.NextToken) == "" {
			return nil
		}
		if page, err = s.API.DescribeChangeSet(ctx, &cloudformation.DescribeChangeSetInput{ChangeSetName: &s.id, NextToken: page.NextToken}); err != nil {
			return s.explain(err)
		}
	}
}

func (s *changeSet) execute(ctx context.Context) error {
	_, err := s.API.ExecuteChangeSet(ctx, &cloudformation.ExecuteChangeSetInput{
		ChangeSetName: &s.id, ClientRequestToken: &s.token, DisableRollback: aws.Bool(false),
	})
	if awsx.Is(err, "TokenAlreadyExistsException") { // the reply to an earlier attempt was lost
		return nil
	}
	return s.explain(err)
}

// follow asks the change set how it ended, since the stack may still show an earlier success.
func (s *changeSet) follow(ctx context.Context) error {
	ended, err := s.await(ctx, poll.Stack, func(d *description) bool {
		return d.ExecutionStatus != types.ExecutionStatusAvailable && d.ExecutionStatus != types.ExecutionStatusExecuteInProgress
	})
	if err != nil {
		return err
	}
	stack, err := s.WaitUntilIdle(ctx, s.stack.Name, s.stack.ID)
	switch {
	case err != nil:
		return err
	case stack == nil || ended.ExecutionStatus == types.ExecutionStatusObsolete:
		return fmt.Errorf("%s: %w", s.stack.Name, ErrConflict)
	case ended.ExecutionStatus != types.ExecutionStatusExecuteComplete:
		return s.failure(ctx, stack, "updated", s.token)
	case !slices.ContainsFunc(s.changes, func(c types.ResourceChange) bool { return c.Action == types.ChangeActionRemove }):
		return nil
	}
	// A stack reports success even if it could not remove what it dropped.
	orphans, err := s.failedResources(ctx, stack, s.token)
	if orphans != "" {
		return &Failure{stack.Name, "cleaned up", orphans}
	}
	return err
}

// discard removes this change set and those of killed runs. Errors are
// ignored, because the stack's next update removes them too.
func (s *changeSet) discard(ctx context.Context) {
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), discardTimeout)
		defer cancel()
	}
	pages := cloudformation.NewListChangeSetsPaginator(s.API, &cloudformation.ListChangeSetsInput{StackName: &s.stack.ID})
	pending, _ := awsx.All(ctx, pages, func(page *cloudformation.ListChangeSetsOutput) []types.ChangeSetSummary { return page.Summaries })
	ids := []string{s.id}
	for _, other := range pending {
		// One that is still available may be another job's, about to be executed.
		unusable := other.Status == types.ChangeSetStatusFailed || other.ExecutionStatus == types.ExecutionStatusObsolete
		if id := aws.ToString(other.ChangeSetId); unusable && id != s.id && strings.HasPrefix(aws.ToString(other.ChangeSetName), prefix) {
			ids = append(ids, id)
		}
	}
	for _, id := range ids {
		_, _ = s.API.DeleteChangeSet(ctx, &cloudformation.DeleteChangeSetInput{ChangeSetName: &id})
	}
}
