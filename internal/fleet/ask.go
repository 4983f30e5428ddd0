package fleet

import (
	"cmp"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

// readBound is how many clusters are read at once. More would only take memory.
const readBound = 50

// Each calls work for every item, up to bound at once, or else readBound.
func Each[T any](items []T, bound int, work func(T)) {
	var group errgroup.Group
	group.SetLimit(cmp.Or(bound, readBound))
	for _, item := range items {
		group.Go(func() error {
			work(item)
			return nil
		})
	}
	_ = group.Wait() // work returns no error
}

// Answer is what one cluster said to a question that only reads.
type Answer[T any] struct {
	Member
	Value T
	Err   error
}

// Ask puts one question to every cluster. One's failure does not stop the others.
func Ask[T any](members []Member, bound int, question func(Member) (T, error)) []*Answer[T] {
	answers := make([]*Answer[T], len(members))
	for i, member := range members {
		answers[i] = &Answer[T]{Member: member}
	}
	Each(answers, bound, func(a *Answer[T]) { a.Value, a.Err = question(a.Member) })
	return answers
}

// Batched lets the clusters that share a client share their reads too. files are all the configs of a run that may write.
func Batched(members []Member, files ...*apis.ClusterConfig) []Member {
	configs := map[*addon.Client][]*apis.ClusterConfig{}
	for _, member := range members {
		configs[member.Client] = append(configs[member.Client], member.Config)
	}
	batches := map[*addon.Client]*addon.Client{}
	for client, shared := range configs {
		batches[client] = client.Batch(shared, files)
	}
	members = slices.Clone(members)
	for i := range members {
		members[i].Client = batches[members[i].Client]
	}
	return members
}
