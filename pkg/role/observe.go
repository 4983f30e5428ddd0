package role

import (
	"context"
	"slices"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cfn"
)

// Index is the account's stack names, listed once. It spares a look-up of
// each name that does not exist, which pays only when there are many.
type Index struct {
	names parallel.Memo[struct{}, Fact[[]string]]
}

func (i *Index) list(ctx context.Context, stacks cfn.Client) (Fact[[]string], error) {
	return i.names.Get(ctx, struct{}{}, func() (Fact[[]string], error) { return factOf(stacks.Names(ctx)) })
}

// Observer reads all that planning one cluster's roles needs, each thing once.
// Its methods may be called together.
type Observer struct {
	client  Client
	name    string
	cluster Describer
	index   *Index

	stacks    parallel.Memo[string, *Stack]
	holders   parallel.Memo[string, string]
	roles     parallel.Memo[string, Fact[Live]]
	grants    parallel.Memo[string, Fact[Grants]]
	policies  parallel.Memo[string, Fact[string]]
	documents parallel.Memo[string, Fact[apis.PolicyDocument]]
	providers parallel.Memo[string, Fact[struct{}]]
}

// Observe starts reading for a cluster that may itself still be on its way. index may be nil.
func (c Client) Observe(name string, describe Describer, index *Index) *Observer {
	return &Observer{client: c, name: name, cluster: describe, index: index}
}

func ask[T any](ctx context.Context, memo *parallel.Memo[string, Fact[T]], key string, read func(context.Context, string) (T, error)) error {
	_, err := memo.Get(ctx, key, func() (Fact[T], error) { return factOf(read(ctx, key)) })
	return err
}

func (o *Observer) stack(ctx context.Context, name string) (*Stack, error) {
	return o.stacks.Get(ctx, name, func() (*Stack, error) {
		if o.index != nil {
			names, err := o.index.list(ctx, o.client.Stacks)
			if _, listed := slices.BinarySearch(names.Value, name); err != nil || names.Found && !listed {
				return nil, err
			}
		}
		return o.client.read(ctx, name, o.name, o.cluster)
	})
}

// Stacks reads the stacks named for some subjects, and those behind the roles that they have now.
func (o *Observer) Stacks(ctx context.Context, subjects []Subject, roles []string) ([]*Stack, error) {
	var names []string
	for _, subject := range subjects {
		names = append(names, subject.StackNames(o.name)...)
	}
	stacks, err := parallel.Map(ctx, names, o.stack)
	if err != nil {
		return nil, err
	}
	elsewhere := slices.DeleteFunc(slices.Clone(roles), func(arn string) bool {
		return arn == "" || slices.ContainsFunc(stacks, func(s *Stack) bool { return s.Holds(arn) })
	})
	more, err := parallel.Map(ctx, elsewhere, o.holder)
	return slices.DeleteFunc(append(stacks, more...), func(s *Stack) bool { return s == nil }), err
}

func (o *Observer) holder(ctx context.Context, arn string) (*Stack, error) {
	name, err := o.holders.Get(ctx, arn, func() (string, error) { return o.client.Stacks.Holding(ctx, Name(arn)) })
	if name == "" {
		return nil, err
	}
	return o.stack(ctx, name)
}

// AllStacks reads every stack whose name could be one of this cluster's roles.
func (o *Observer) AllStacks(ctx context.Context) (denied bool, err error) {
	index := o.index
	if index == nil {
		index = &Index{}
	}
	names, err := index.list(ctx, o.client.Stacks)
	if err != nil {
		return false, err
	}
	ours := slices.DeleteFunc(slices.Clone(names.Value), func(name string) bool { return !mayBeOfCluster(name, o.name) })
	_, err = parallel.Map(ctx, ours, o.stack)
	return names.Denied, err
}

// Provider reads whether the cluster has an OIDC provider.
func (o *Observer) Provider(ctx context.Context) (Fact[struct{}], error) {
	of, err := o.cluster(ctx)
	if err != nil || of.Issuer == "" {
		return Fact[struct{}]{}, err
	}
	arn := providerARN(of)
	return o.providers.Get(ctx, arn, func() (Fact[struct{}], error) { return o.client.provider(ctx, arn) })
}

// Request reads what Planner.Plan will want to know. A role that stays as it is costs no IAM call.
func (o *Observer) Request(ctx context.Context, r Request) error {
	switch {
	case r.asksNothing(), r.Source == Own && r.ARN == r.Current && !r.NoSessionTags && r.Needs == nil:
		return nil
	case r.Source == Own:
		return o.ownRole(ctx, r)
	}
	stacks, err := o.Stacks(ctx, []Subject{r.Subject}, []string{r.Current})
	if awsx.IsDenied(err) && r.Source == Kept && r.Boundary == "" {
		return nil // the file names no IAM, so it needs no rights to it
	}
	if err != nil {
		return err
	}
	var has Role
	if i := slices.IndexFunc(stacks, func(s *Stack) bool { return s.Holds(r.Current) && s.Role != nil }); i >= 0 {
		has = *stacks[i].Role
	}
	return o.ourRole(ctx, r, has)
}

func (o *Observer) ownRole(ctx context.Context, r Request) error {
	return parallel.Do(ctx, func(ctx context.Context) error {
		return ask(ctx, &o.roles, Name(r.ARN), o.client.liveRole)
	}, func(ctx context.Context) error {
		return o.providerIfNew(ctx, r)
	}, func(ctx context.Context) error {
		if _, err := o.Stacks(ctx, []Subject{r.Subject}, []string{r.ARN}); !awsx.IsDenied(err) {
			return err
		}
		return nil // a role of the user's own need not be in any stack
	})
}

func (o *Observer) providerIfNew(ctx context.Context, r Request) (err error) {
	if r.IRSA() {
		_, err = o.Provider(ctx)
	}
	return err
}

// ourRole reads the IAM behind a role of ours, given what the subject's present one has.
func (o *Observer) ourRole(ctx context.Context, r Request, has Role) error {
	var reads []func(context.Context) error
	add := func(read func(context.Context) error) { reads = append(reads, read) }
	policies := r.Grants.managedBeyond(has.Grants)
	if r.Boundary != "" && r.Boundary != apis.None && r.Boundary != has.Boundary {
		policies = append(policies, r.Boundary)
	}
	for _, arn := range policies {
		add(func(ctx context.Context) error { return ask(ctx, &o.policies, arn, o.client.policyVersion) })
	}
	for _, arn := range has.With(r.Grants).Managed {
		if r.Needs != nil && policyLabel(arn) == arn {
			add(func(ctx context.Context) error { return ask(ctx, &o.documents, arn, o.client.policyDocument) })
		}
	}
	if r.Name != "" && r.Name != has.Name {
		add(func(ctx context.Context) error { return ask(ctx, &o.roles, r.Name, o.client.liveRole) })
	}
	if isNew := has.Trust == nil && !r.onlyAmends(); isNew {
		add(func(ctx context.Context) error { return o.providerIfNew(ctx, r) })
	}
	if r.Source == Recommended && r.Replaces != "" && (has.Trust == nil || len(r.Others) > 0) {
		add(func(ctx context.Context) error { return ask(ctx, &o.grants, Name(r.Replaces), o.client.liveGrants) })
	}
	return parallel.Do(ctx, reads...)
}
