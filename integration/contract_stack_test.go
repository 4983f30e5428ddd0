package integration

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/poll"
)

var capabilities = []types.Capability{types.CapabilityCapabilityIam}

const (
	podsTrust = `{"Effect":"Allow","Principal":{"Service":"pods.eks.amazonaws.com"},"Action":["sts:AssumeRole","sts:TagSession"]}`
	// Neither this policy nor its role grants anything.
	deniesAll = `{"Version":"2012-10-17","Statement":[{"Effect":"Deny","Action":"*","Resource":"*"}]}`
)

func roleTemplate(description string) *string {
	return aws.String(fmt.Sprintf(`{"Resources":{"Role1":{"Type":"AWS::IAM::Role","Properties":{"Description":%q,
		"AssumeRolePolicyDocument":{"Version":"2012-10-17","Statement":[%s]}}}},
		"Outputs":{"Role1":{"Value":{"Fn::GetAtt":["Role1","Arn"]}}}}`, description, podsTrust))
}

func (c *contract) stackIs(id string, status types.StackStatus) bool {
	out, err := c.stacks.DescribeStacks(c.Context(), &cloudformation.DescribeStacksInput{StackName: &id})
	return err == nil && out.Stacks[0].StackStatus == status
}

func (c *contract) createStack() (roleARN string, remove func()) {
	_, err := c.stacks.DescribeStacks(c.Context(), &cloudformation.DescribeStacksInput{StackName: &c.name})
	c.fact(`a missing stack is a ValidationError that says "does not exist"`, awsx.Is(err, "ValidationError") && awsx.Says(err, "does not exist"), err)

	created, err := c.stacks.CreateStack(c.Context(), &cloudformation.CreateStackInput{
		StackName: &c.name, TemplateBody: roleTemplate("first"), Capabilities: capabilities, EnableTerminationProtection: aws.Bool(true),
	})
	c.need(err)
	id := aws.ToString(created.StackId)
	remove = func() {
		_, err := c.stacks.DeleteStack(c.Context(), &cloudformation.DeleteStackInput{StackName: &id})
		c.fact(`a protected stack "cannot be deleted while" it is so`, awsx.Says(err, "cannot be deleted while"), err)
		_, _ = c.stacks.UpdateTerminationProtection(c.Context(), &cloudformation.UpdateTerminationProtectionInput{StackName: &id, EnableTerminationProtection: aws.Bool(false)})
		_, err = c.stacks.DeleteStack(c.Context(), &cloudformation.DeleteStackInput{StackName: &id})
		c.fact("a deleted stack still answers to its ID", c.within(longestWait, func() bool { return c.stackIs(id, types.StackStatusDeleteComplete) }), err, "delete it by hand:", id)
	}
	c.within(longestWait, func() bool {
		all, _ := awsx.All(c.Context(), cloudformation.NewDescribeStacksPaginator(c.stacks, &cloudformation.DescribeStacksInput{}),
			func(page *cloudformation.DescribeStacksOutput) []types.Stack { return page.Stacks })
		i := slices.IndexFunc(all, func(s types.Stack) bool { return aws.ToString(s.StackId) == id })
		if i >= 0 && len(all[i].Outputs) > 0 {
			roleARN = aws.ToString(all[i].Outputs[0].OutputValue)
		}
		return i >= 0 && !strings.HasSuffix(string(all[i].StackStatus), "_IN_PROGRESS")
	})
	c.fact("a listing of all stacks shows a new one's end, with its outputs", roleARN != "")
	return roleARN, remove
}

func (c *contract) changeSet(name, description string) *cloudformation.DescribeChangeSetOutput {
	created, err := c.stacks.CreateChangeSet(c.Context(), &cloudformation.CreateChangeSetInput{
		StackName: &c.name, ChangeSetName: &name, TemplateBody: roleTemplate(description), Capabilities: capabilities,
	})
	c.need(err)
	return c.awaitChangeSet(created.Id, func(set *cloudformation.DescribeChangeSetOutput) bool {
		return set.Status == types.ChangeSetStatusCreateComplete || set.Status == types.ChangeSetStatusFailed
	})
}

func (c *contract) awaitChangeSet(id *string, done func(*cloudformation.DescribeChangeSetOutput) bool) (set *cloudformation.DescribeChangeSetOutput) {
	c.within(longestWait, func() bool {
		var err error
		set, err = c.stacks.DescribeChangeSet(c.Context(), &cloudformation.DescribeChangeSetInput{ChangeSetName: id})
		c.need(err)
		return done(set)
	})
	return set
}

func (c *contract) checkChangeSets(roleARN string) {
	reason := aws.ToString(c.changeSet("empty", "first").StatusReason)
	c.fact("an empty change set fails, in known words", strings.Contains(reason, "didn't contain changes") || strings.Contains(reason, "No updates are to be performed"), reason)

	role := policy.RoleName(roleARN)
	_, err := c.iam.PutRolePolicy(c.Context(), &iam.PutRolePolicyInput{RoleName: &role, PolicyName: &c.name, PolicyDocument: aws.String(deniesAll)})
	c.need(err)
	defer func() {
		_, _ = c.iam.DeleteRolePolicy(c.Context(), &iam.DeleteRolePolicyInput{RoleName: &role, PolicyName: &c.name})
	}()
	winner, loser := c.changeSet("winner", "second"), c.changeSet("loser", "third")
	_, err = c.stacks.ExecuteChangeSet(c.Context(), &cloudformation.ExecuteChangeSetInput{ChangeSetName: winner.ChangeSetId})
	c.need(err)
	ended := c.awaitChangeSet(winner.ChangeSetId, func(set *cloudformation.DescribeChangeSetOutput) bool {
		return set.ExecutionStatus != types.ExecutionStatusAvailable && set.ExecutionStatus != types.ExecutionStatusExecuteInProgress
	})
	c.fact("a change set can be followed to its end by its ARN", ended.ExecutionStatus == types.ExecutionStatusExecuteComplete, ended.ExecutionStatus)
	c.within(longestWait, func() bool { return c.stackIs(c.name, types.StackStatusUpdateComplete) })
	_, err = c.stacks.ExecuteChangeSet(c.Context(), &cloudformation.ExecuteChangeSetInput{ChangeSetName: loser.ChangeSetId})
	c.fact("a change set that lost a race cannot be executed", awsx.Is(err, "ChangeSetNotFound", "InvalidChangeSetStatus"), err)
	c.fact("an update leaves a policy that was added by hand", c.within(poll.StaleWindow, func() bool {
		_, err := c.iam.GetRolePolicy(c.Context(), &iam.GetRolePolicyInput{RoleName: &role, PolicyName: &c.name})
		return err == nil
	}))
}

func (c *contract) setTrust(roleARN, statement string) {
	_, err := c.iam.UpdateAssumeRolePolicy(c.Context(), &iam.UpdateAssumeRolePolicyInput{
		RoleName: new(policy.RoleName(roleARN)), PolicyDocument: new(`{"Version":"2012-10-17","Statement":[` + statement + `]}`),
	})
	c.need(err)
}
