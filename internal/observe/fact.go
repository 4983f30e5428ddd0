package observe

import (
	"context"
	"reflect"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/state"
)

// factOf turns the errors that are answers, not found and denied, into a fact. A nil pointer is absent too.
func factOf[V any](value V, err error) (state.Fact[V], error) {
	switch {
	case awsx.IsDenied(err):
		return denied[V](err), nil
	case err != nil:
		return state.Fact[V]{}, awsx.IgnoreNotFound(err)
	}
	held := reflect.ValueOf(value)
	return state.Fact[V]{Value: value, Present: held.Kind() != reflect.Pointer || !held.IsNil()}, nil
}

func denied[V any](err error) state.Fact[V] {
	return state.Fact[V]{Denied: &state.Denial{Message: awsx.Explain(err), Err: err}}
}

func fetch[K comparable, V any](ctx context.Context, table *state.Table[K, V], need state.Need, read func(context.Context, K) (V, error)) result {
	key := need.Key.(K)
	fact, err := factOf(read(ctx, key))
	return result{func() { table.Set(key, fact) }, err}
}

// fetchEvidence is fetch for a fact that a run can do without. Any failure counts
// as a denial, so that at most it keeps a role, and blocks nothing else.
func fetchEvidence[K comparable, V any](ctx context.Context, table *state.Table[K, V], need state.Need, read func(context.Context, K) (V, error)) result {
	done := fetch(ctx, table, need, read)
	if done.err == nil || ctx.Err() != nil || awsx.IsExpired(done.err) {
		return done
	}
	return result{store: func() { table.Set(need.Key.(K), denied[V](done.err)) }}
}
