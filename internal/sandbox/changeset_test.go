package sandbox_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/addonctl/addonctl/internal/sandbox"
)

// propose creates a change set and waits until it is ready.
func (w *world) propose(stack, name, template string, tags []cfntypes.Tag) (*cloudformation.DescribeChangeSetOutput, error) {
	created, err := w.cfn.CreateChangeSet(w.ctx, &cloudformation.CreateChangeSetInput{
		StackName: &stack, ChangeSetName: &name, TemplateBody: &template, Capabilities: namedIAM, Tags: tags,
	})
	if err != nil {
		return nil, err
	}
	time.Sleep(w.timing.ChangeSet)
	return w.describeChangeSet(created.Id), nil
}

func (w *world) describeChangeSet(id *string) *cloudformation.DescribeChangeSetOutput {
	return must(w.cfn.DescribeChangeSet(w.ctx, &cloudformation.DescribeChangeSetInput{ChangeSetName: id}))
}

func (w *world) execute(proposed *cloudformation.DescribeChangeSetOutput) (*cloudformation.ExecuteChangeSetOutput, error) {
	return w.cfn.ExecuteChangeSet(w.ctx, &cloudformation.ExecuteChangeSetInput{ChangeSetName: proposed.ChangeSetId})
}

func TestEmptyChangeSetFailsAndStays(t *testing.T) {
	inWorld(t, func(w *world) {
		template := must(w.cfn.GetTemplate(w.ctx, &cloudformation.GetTemplateInput{StackName: new(cniStack)})).TemplateBody
		proposed := must(w.propose(cniStack, "same", *template+"\n", nil))
		w.equal("status", proposed.Status, cfntypes.ChangeSetStatusFailed)
		w.contains("reason", *proposed.StatusReason, "didn't contain changes")
		w.refused(errOf(w.execute(proposed)), "InvalidChangeSetStatus", "[FAILED]")
		w.equal("listed", len(must(w.cfn.ListChangeSets(w.ctx, &cloudformation.ListChangeSetsInput{StackName: new(cniStack)})).Summaries), 1)
		for range 2 {
			must(w.cfn.DeleteChangeSet(w.ctx, &cloudformation.DeleteChangeSetInput{StackName: new(cniStack), ChangeSetName: new("same")}))
		}
		w.equal("left", w.account.Stacks()[cniStack].ChangeSets, []string{})
	})
}

func TestExecutionChangesTheRoleInPlace(t *testing.T) {
	inWorld(t, func(w *world) {
		policy := w.account.ManagedPolicy
		role := w.account.AddStack(sandbox.Stack{
			Name: "app", Template: roleTemplate("ManagedPolicyArns: [" + policy("Old") + "]"),
			Tags: map[string]string{"old": "1"}, ChangeSets: []string{"leftover"},
		}).RoleARN
		w.account.EditRole(role, func(r *sandbox.Role) { r.Managed = append(r.Managed, policy("ByHand")) })
		proposed := must(w.propose("app", "next", roleTemplate("ManagedPolicyArns: ["+policy("New")+"]"), []cfntypes.Tag{{Key: new("new"), Value: new("2")}}))
		w.equal("changes", len(proposed.Changes), 1)
		w.equal("replacement", proposed.Changes[0].ResourceChange.Replacement, cfntypes.ReplacementFalse)

		must(w.execute(proposed))
		var seen []string
		for range 3 {
			seen = append(seen, string(w.describeStack("app").StackStatus))
		}
		w.equal("stale reads", seen, []string{"CREATE_COMPLETE", "UPDATE_IN_PROGRESS", "CREATE_COMPLETE"})
		time.Sleep(w.timing.StackWrite)
		w.equal("execution", w.describeChangeSet(proposed.ChangeSetId).ExecutionStatus, cfntypes.ExecutionStatusExecuteComplete)
		w.equal("policies", w.account.Roles()[role].Managed, []string{policy("ByHand"), policy("New")})
		w.equal("tags", w.account.Stacks()["app"].Tags, map[string]string{"new": "2"})
		w.equal("other change sets", w.account.Stacks()["app"].ChangeSets, []string{})
	}, func(o *sandbox.Options) { o.Timing.StaleRead = time.Second })
}

func TestFailedUpdateChangesNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		want, roles := w.account.Stacks()[cniStack], w.account.Roles()
		proposed := must(w.propose(cniStack, "next", roleTemplate("ManagedPolicyArns: ['arn:aws:iam::aws:policy/Missing']"), nil))
		must(w.execute(proposed))
		w.account.Settle()
		want.Status = "UPDATE_ROLLBACK_COMPLETE"
		w.equal("execution", w.describeChangeSet(proposed.ChangeSetId).ExecutionStatus, cfntypes.ExecutionStatusExecuteFailed)
		w.equal("stack", w.account.Stacks()[cniStack], want)
		w.equal("roles", w.account.Roles(), roles)
	})
}

func TestChangeSetOfTypeCreate(t *testing.T) {
	inWorld(t, func(w *world) {
		created := must(w.cfn.CreateChangeSet(w.ctx, &cloudformation.CreateChangeSetInput{
			StackName: new("app"), ChangeSetName: new("first"), ChangeSetType: "CREATE", TemplateBody: new(roleTemplate()), Capabilities: namedIAM,
		}))
		w.account.Settle()
		w.equal("before", w.account.Stacks()["app"].Status, "REVIEW_IN_PROGRESS")
		must(w.execute(w.describeChangeSet(created.Id)))
		w.account.Settle()
		w.equal("after", w.account.Stacks()["app"].Status, "CREATE_COMPLETE")
	})
}
