package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/cfn"
)

const (
	// maxEvidenceAge is how long after it was read that evidence may be acted on.
	maxEvidenceAge = 30 * time.Second
	// pauseAfterRollback is long enough for a job that was waiting for a rollback to end to send its own update.
	pauseAfterRollback = 10 * time.Second
)

// retire deletes the old stacks, side by side.
func (t *task) retire(ctx context.Context) error {
	old := t.change.Roles.Retire
	for _, r := range old {
		for _, id := range t.runRoles().Leaving(r.Owner, r.Stack.RoleARN) {
			if !t.switches[id].wait() && t.options.RollbackOnFailure && id.Kind == state.KindAddon {
				t.rollingBack = append(t.rollingBack, id)
			}
		}
	}
	// The file still asks for a role that a rollback retires, so a second job may be about to bind it.
	if t.isRollback && len(old) > 0 {
		if err := poll.Sleep(ctx, pauseAfterRollback); err != nil {
			return err
		}
	}
	for _, r := range old {
		t.step("retiring stack " + r.Stack.Name)
	}
	reasons, err := finishAll(old, func(r plan.Retirement) ([]plan.Reason, error) {
		return t.retryOncePodsEnd(ctx, func() ([]plan.Reason, error) { return t.deleteStack(ctx, r) })
	})
	for i, r := range old {
		if len(reasons[i]) > 0 {
			t.warn(plan.KeptRoleWarning(r.Stack, plan.Explain(reasons[i])))
		} else if err == nil {
			t.noteWrite()
			t.removeOldStackTag(ctx, r)
		}
	}
	return err
}

// removeOldStackTag ignores errors, as a tag that stays only costs later runs one read.
func (t *task) removeOldStackTag(ctx context.Context, r plan.Retirement) {
	if r.TaggedARN != "" {
		_, _ = t.aws.EKS.UntagResource(ctx, &eks.UntagResourceInput{ResourceArn: &r.TaggedARN, TagKeys: []string{state.OldStackTag(r.Stack.Name)}})
	}
}

// deleteStack deletes a stack if CanDeleteRole allows that on fresh reads. Otherwise it returns the reasons.
// What is most likely to change is read last.
func (t *task) deleteStack(ctx context.Context, r plan.Retirement) ([]plan.Reason, error) {
	snapshot, err := t.readRoleToDelete(ctx, r.Stack)
	if err != nil {
		return nil, err
	}
	if r.RoleWasGone && !plan.RoleIsGone(r.Stack, snapshot) {
		return nil, errChanged
	}
	for {
		if err := t.readEvidence(ctx, r.Stack, snapshot, plan.WantNeighbours, plan.WantUsers, plan.WantPods); err != nil {
			return nil, err
		}
		wait, reasons, err := t.beginDelete(ctx, r, snapshot)
		if wait != nil {
			return nil, wait()
		}
		if !errors.Is(err, errEvidenceTooOld) {
			return reasons, err
		}
		snapshot.ForgetUsers()
	}
}

func (t *task) readEvidence(ctx context.Context, stack *state.Stack, snapshot *state.Snapshot, stages ...plan.EvidenceStage) error {
	for _, stage := range stages {
		if err := t.readFresh(ctx, snapshot, func(needs *state.Needs) { stage(stack, snapshot, needs) }); err != nil {
			return err
		}
	}
	return nil
}

var errEvidenceTooOld = errors.New("the evidence is too old")

// beginDelete holds a slot, so that the delete does not wait in a long queue of calls after the decision.
func (t *task) beginDelete(ctx context.Context, r plan.Retirement, snapshot *state.Snapshot) (wait func() error, reasons []plan.Reason, err error) {
	if err := t.deleteSlots.Acquire(ctx, 1); err != nil {
		return nil, nil, err
	}
	defer t.deleteSlots.Release(1)
	if time.Since(snapshot.Time) > maxEvidenceAge {
		return nil, nil, errEvidenceTooOld
	}
	planned := r.Stack
	r.Stack, err = t.aws.Stack(ctx, t.plan.Cluster, planned.ID)
	if r.Stack == nil || err != nil {
		return nil, nil, err
	}
	if r.Stack.Busy() || r.Stack.RoleARN != planned.RoleARN || !r.Stack.Role.Same(planned.Role) {
		return nil, nil, fmt.Errorf("%s: %w", planned.Name, cfn.ErrConflict)
	}
	if reasons := plan.CanDeleteRole(r, plan.Evidence{Snapshot: snapshot, Run: t.runRoles(), RollingBack: t.rollingBack}); len(reasons) > 0 {
		return nil, reasons, nil
	}
	for _, profiles := range snapshot.Profiles.All() {
		for _, profile := range profiles { // all that is left is the cluster's own
			if err := t.deleteProfile(ctx, profile.Name); err != nil {
				return nil, nil, err
			}
		}
	}
	wait, err = t.stacks.Delete(ctx, &r.Stack.Stack)
	return wait, nil, err
}

// deleteProfile deletes an instance profile that holds only the role of the same name.
func (t *task) deleteProfile(ctx context.Context, name string) error {
	_, err := t.aws.IAM.RemoveRoleFromInstanceProfile(ctx, &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: &name, RoleName: &name})
	if awsx.IgnoreNotFound(err) == nil {
		_, err = t.aws.IAM.DeleteInstanceProfile(ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: &name})
	}
	return awsx.IgnoreNotFound(err)
}
