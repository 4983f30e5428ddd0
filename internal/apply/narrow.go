package apply

import (
	"cmp"
	"context"
	"fmt"

	"github.com/addonctl/addonctl/internal/kube"
	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// narrow takes away what no pod needs any more, each step on fresh reads: first the annotation, and then the trust.
func (t *task) narrow(ctx context.Context) error {
	n, id := t.change.Roles.Narrow, t.change.ID
	if n == nil {
		t.unannotated[id].set(switched{})
		return nil
	}
	sharing := t.runRoles().Sharing(id, n.RoleARN)
	for _, other := range sharing {
		t.switches[other].wait()
	}
	if n.EndsMove {
		if hasEnded, err := t.endMove(ctx, n); !hasEnded {
			return err
		}
	}
	t.unannotated[id].set(switched{})
	if n.Write == nil {
		return nil
	}
	for _, other := range sharing {
		t.unannotated[other].wait()
	}
	if isFree, err := t.proveUnused(ctx, n, plan.CanNarrowTrust, plan.WantIRSAUsers); !isFree {
		return err
	}
	return t.writeStacks(ctx, []plan.StackWrite{*n.Write})
}

func (t *task) endMove(ctx context.Context, n *plan.Narrowing) (hasEnded bool, err error) {
	// Until then, a new pod can miss the association and needs the annotation.
	if err := t.waitForWebhook(ctx, cmp.Or(t.associationWritten, cmp.Or(t.association, &state.Association{}).Created)); err != nil {
		return false, err
	}
	var account *state.ServiceAccount
	var association *state.Association
	var denied *state.Denial
	isFree, err := t.proveUnused(ctx, n, plan.CanEndMove, func(snapshot *state.Snapshot, needs *state.Needs) {
		plan.WantIRSAUsers(snapshot, needs)
		if n.Unannotate {
			accounts, _ := snapshot.ServiceAccounts.Want(needs, n.Account.Namespace)
			association, _ = snapshot.Associations.Require(needs, t.change.ID)
			account, denied = accounts.Value[n.Account], accounts.Denied
		}
	})
	switch {
	case !isFree || !n.Unannotate:
		return isFree, err
	case denied != nil:
		return false, denied
	case association == nil: // another job has rolled the move back
		return false, errChanged
	case !account.RoleIsOurs() || policy.KeyOf(account.Role()) != policy.KeyOf(n.RoleARN):
		return true, nil
	}
	t.step("removing the IRSA annotation")
	removed := map[string]string{apis.RoleAnnotation: "", apis.AnnotationOwner: ""}
	err = t.writeServiceAccount(ctx, state.AccountWrite{Account: n.Account, Before: account, Annotations: removed})
	if kube.IsRefused(err) {
		t.warn(plan.KeptIRSAWarning(n, fmt.Sprintf("the annotation of service account %s has to go first, but %v", n.Account, err)))
		return false, nil
	}
	t.noteWrite()
	return err == nil, err
}

// proveUnused reports whether a check finds no reason on fresh reads, and warns of any that it finds. want lists those reads.
func (t *task) proveUnused(ctx context.Context, n *plan.Narrowing, check func(*plan.Narrowing, plan.Evidence) []plan.Reason, want func(*state.Snapshot, *state.Needs)) (bool, error) {
	reasons, err := t.retryOncePodsEnd(ctx, func() ([]plan.Reason, error) {
		snapshot := t.newSnapshot()
		err := t.readFresh(ctx, snapshot, func(needs *state.Needs) { want(snapshot, needs) })
		if err != nil {
			return nil, err
		}
		return check(n, plan.Evidence{Snapshot: snapshot, Run: t.runRoles()}), nil
	})
	if len(reasons) > 0 && err == nil {
		t.warn(plan.KeptIRSAWarning(n, plan.Explain(reasons)))
	}
	return len(reasons) == 0 && err == nil, err
}
