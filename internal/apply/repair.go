package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/internal/shell"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/cfn"
)

// iamWrite is one direct call, with the command that does the same.
type iamWrite struct {
	send    func(context.Context) error
	command string
}

// repair puts back what a role lacks. It compares again first, so that it writes only what the stack declares now.
func (t *task) repair(ctx context.Context, r plan.Repair) error {
	snapshot := t.newSnapshot()
	if err := t.readFresh(ctx, snapshot, func(needs *state.Needs) { snapshot.WantRole(needs, r.Stack.RoleARN) }); err != nil {
		return err
	}
	now, err := t.aws.Stack(ctx, t.plan.Cluster, r.Stack.ID)
	if err != nil {
		return err
	}
	name := policy.RoleName(r.Stack.RoleARN)
	if now == nil || now.Busy() || !now.Role.Same(r.Stack.Role) || snapshot.Roles.Get(name).Absent() || snapshot.Namesake(r.Stack) != "" {
		return fmt.Errorf("%s: %w", r.Stack.Name, cfn.ErrConflict)
	}
	missing, denied := r.Missing(snapshot)
	if missing.Empty() && denied != nil {
		return denied
	}

	t.write("putting back what " + policy.ShortARN(r.Stack.RoleARN) + " lacks")
	t.hasRepaired = true
	writes := t.iamWrites(name, missing)
	for ; len(writes) > 0; writes = writes[1:] {
		if err = writes[0].send(ctx); err != nil {
			break
		}
	}
	if !awsx.IsDenied(err) {
		return err
	}
	var commands []string
	for _, write := range writes {
		commands = append(commands, write.command)
	}
	return &failure{
		message: "CloudFormation does not put back what a role has lost, and " + awsx.Explain(err),
		remedy:  "grant that to the caller, or have someone with IAM permissions " + t.plan.Cluster.HowToRun(strings.Join(commands, " && ")),
	}
}

// iamWrites begins with the boundary, so that no policy is ever in force without it.
func (t *task) iamWrites(role string, missing policy.Missing) (writes []iamWrite) {
	add := func(send func(context.Context) error, action string, options ...string) {
		words := slices.Concat([]string{"aws", "iam", action, "--role-name", role}, options)
		writes = append(writes, iamWrite{send, shell.Join(words...)})
	}
	if missing.Boundary != "" {
		add(func(ctx context.Context) error {
			_, err := t.aws.IAM.PutRolePermissionsBoundary(ctx, &iam.PutRolePermissionsBoundaryInput{RoleName: &role, PermissionsBoundary: &missing.Boundary})
			return err
		}, "put-role-permissions-boundary", "--permissions-boundary", missing.Boundary)
	}
	for _, inline := range missing.Inline {
		document := values.JSON(inline.Document)
		add(func(ctx context.Context) error {
			_, err := t.aws.IAM.PutRolePolicy(ctx, &iam.PutRolePolicyInput{RoleName: &role, PolicyName: &inline.Name, PolicyDocument: &document})
			return err
		}, "put-role-policy", "--policy-name", inline.Name, "--policy-document", document)
	}
	for _, arn := range missing.Managed {
		add(func(ctx context.Context) error {
			_, err := t.aws.IAM.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: &role, PolicyArn: &arn})
			return err
		}, "attach-role-policy", "--policy-arn", arn)
	}
	if missing.Trust != nil {
		document := values.JSON(missing.Trust)
		add(func(ctx context.Context) error {
			_, err := t.aws.IAM.UpdateAssumeRolePolicy(ctx, &iam.UpdateAssumeRolePolicyInput{RoleName: &role, PolicyDocument: &document})
			return err
		}, "update-assume-role-policy", "--policy-document", document)
	}
	return writes
}

// newRoleLag is how long after its stack's creation began that IAM may still not show a role.
const newRoleLag = 2 * time.Minute

// readRoleToDelete reads a stack's role. It believes that a new stack's role is gone only once IAM has had time to show it.
func (t *task) readRoleToDelete(ctx context.Context, stack *state.Stack) (*state.Snapshot, error) {
	snapshot := t.newSnapshot()
	err := t.readEvidence(ctx, stack, snapshot, plan.WantRole)
	wait := min(time.Until(stack.Created.Add(newRoleLag)), newRoleLag)
	if err != nil || wait <= 0 || stack.OnlyDeletable() || !plan.RoleIsGone(stack, snapshot) {
		return snapshot, err
	}
	t.step("waiting to be sure that the role of new stack " + stack.Name + " is gone")
	if err := poll.Sleep(ctx, wait); err != nil {
		return nil, err
	}
	snapshot = t.newSnapshot()
	return snapshot, t.readEvidence(ctx, stack, snapshot, plan.WantRole)
}
