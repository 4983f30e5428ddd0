package apply

import (
	"context"
	"fmt"
	"maps"

	"github.com/addonctl/addonctl/internal/kube"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// accountDriver creates, annotates and deletes a service account.
type accountDriver struct {
	*task
	steps *plan.ServiceAccountSteps
}

func (*accountDriver) waitUntilIdle(context.Context) error { return nil }

func (*accountDriver) confirm(context.Context) (switchResult, error) { return healthy, nil }

func (d *accountDriver) switchOver(ctx context.Context) (switchResult, error) {
	switch write := d.steps.Write; {
	case write == nil:
		return healthy, nil
	case write.Before == nil:
		d.write("creating the service account")
	case write.Delete:
		d.write("deleting the service account")
	default:
		d.write("updating the service account")
	}
	return healthy, d.writeServiceAccount(ctx, withRole(*d.steps.Write, d.arn(d.steps.Role)))
}

func withRole(write state.AccountWrite, roleARN string) state.AccountWrite {
	if roleARN != "" {
		write.Annotations = maps.Clone(write.Annotations)
		write.Annotations[apis.RoleAnnotation] = roleARN
	}
	return write
}

func (r *run) writeServiceAccount(ctx context.Context, write state.AccountWrite) error {
	api, err := r.kubernetes(ctx)
	if err != nil {
		return err
	}
	return api.WriteServiceAccount(ctx, write)
}

// checkServiceAccounts finds out before the first write whether every write to a service account would be accepted.
func (r *run) checkServiceAccounts(ctx context.Context) error {
	return parallel.Each(ctx, r.plan.Changes, func(ctx context.Context, change *plan.Change) error {
		remedy := r.plan.Options.RemedyAccountAccess()
		if change.ID.Kind == state.KindAssociation {
			remedy = plan.RemedyWriteAccess + "; or remove createServiceAccount"
		}
		write, err := r.plannedAccountWrite(ctx, change)
		if kube.IsRefused(err) {
			return apis.Refuse(fmt.Sprintf("createServiceAccount has to look for %s, but %v", change.ID, err), remedy)
		}
		if write == nil || err != nil {
			return err
		}
		api, err := r.kubernetes(ctx)
		if err == nil {
			err = api.CheckServiceAccountWrite(ctx, *write)
		}
		if kube.IsRefused(err) {
			return apis.Refuse(fmt.Sprintf("service account %s has to be written, but %v", write.Account, err), remedy)
		}
		return err
	})
}

func (r *run) plannedAccountWrite(ctx context.Context, change *plan.Change) (*state.AccountWrite, error) {
	switch steps := change.Steps.(type) {
	case *plan.ServiceAccountSteps:
		if steps.Write != nil {
			return new(withRole(*steps.Write, steps.Role.ARN)), nil
		}
	case *plan.AssociationSteps:
		if steps.CreateServiceAccount {
			return r.creationIfAbsent(ctx, change.ID.Account())
		}
	}
	return nil, nil
}

// creationIfAbsent returns nil if the service account exists.
func (r *run) creationIfAbsent(ctx context.Context, account state.Account) (*state.AccountWrite, error) {
	api, err := r.kubernetes(ctx)
	if err != nil {
		return nil, err
	}
	if exists, err := api.HasServiceAccount(ctx, account); exists || err != nil {
		return nil, err
	}
	return &state.AccountWrite{Account: account}, nil
}
