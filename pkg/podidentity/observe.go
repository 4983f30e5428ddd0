// Package podidentity observes, plans and applies standalone pod identity
// associations: those under iam.podIdentityAssociations, which no add-on owns.
package podidentity

import (
	"context"

	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/pkg/cluster"
)

// Observer reads one cluster's associations, each once. Its methods may be called together.
type Observer struct {
	EKS     cluster.Client
	Cluster string
	// Many makes it list the cluster once in place of asking for each.
	Many bool

	listing parallel.Memo[struct{}, map[string]*cluster.Association]
	found   parallel.Memo[string, *cluster.Association]
}

// List returns every association by its key, without roles or settings.
func (o *Observer) List(ctx context.Context) (map[string]*cluster.Association, error) {
	return o.listing.Get(ctx, struct{}{}, func() (map[string]*cluster.Association, error) { return o.list(ctx, cluster.Filter{}) })
}

func (o *Observer) list(ctx context.Context, filter cluster.Filter) (map[string]*cluster.Association, error) {
	listed, err := o.EKS.ListAssociations(ctx, o.Cluster, filter)
	byKey := make(map[string]*cluster.Association, len(listed))
	for _, association := range listed {
		byKey[association.Key()] = association
	}
	return byKey, cluster.UnlessNotFound(err)
}

// Find reads a service account's association in full. It returns nil if there is none.
func (o *Observer) Find(ctx context.Context, namespace, serviceAccount string) (*cluster.Association, error) {
	key := namespace + "/" + serviceAccount
	return o.found.Get(ctx, key, func() (_ *cluster.Association, err error) {
		var listed map[string]*cluster.Association
		if o.Many {
			listed, err = o.List(ctx)
		} else {
			listed, err = o.list(ctx, cluster.Filter{Namespace: namespace, ServiceAccount: serviceAccount})
		}
		if err != nil || listed[key] == nil {
			return nil, err
		}
		return o.EKS.Association(ctx, o.Cluster, listed[key].ID)
	})
}

// Found returns what Find read, by key. No read may still be under way.
func (o *Observer) Found() map[string]*cluster.Association { return o.found.Values() }
