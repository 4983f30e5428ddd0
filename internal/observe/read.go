package observe

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/internal/state"
)

// Purpose says which of the run's earlier reads a Read may reuse.
type Purpose int

// The purposes.
const (
	// ForPlan reuses them all. Nothing has been written yet.
	ForPlan Purpose = iota
	// ForReplan reuses who uses which role, since that is read again before any delete.
	ForReplan
	// Fresh reuses no read that began before the call.
	Fresh
)

const (
	// factsPerArrival spaces out the rounds of a large snapshot, as each takes time in proportion to its size.
	factsPerArrival = 32
	// longestRound is how long queued reads may keep those that depend on earlier answers from being asked for.
	longestRound = time.Second
	// fewAssociations is how many are looked up one by one before a listing is cheaper.
	fewAssociations = 10
	// manyStacks is the same for a plan that needs more stacks than its file names, as a prune does.
	manyStacks = 100
)

// session is one call of Read.
type session struct {
	*Reader
	purpose  Purpose
	snapshot *state.Snapshot // only Read's own goroutine touches its facts

	associationsWanted, stacksWanted atomic.Int64
	cluster                          parallel.Cache[struct{}, *state.Cluster]
	associationList                  parallel.Cache[struct{}, associationList]
	associations                     parallel.Cache[string, *state.Association] // by EKS's ID
}

// result is a finished read. store puts its fact into the snapshot.
type result struct {
	store func()
	err   error
}

// Read fills a snapshot until needs lists nothing more. needs is asked again
// as facts arrive, so each read waits only for those that it depends on.
func (r *Reader) Read(ctx context.Context, snapshot *state.Snapshot, purpose Purpose, needs func() *state.Needs) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	s := &session{Reader: r, purpose: purpose, snapshot: snapshot}
	for _, known := range snapshot.Clusters.All() {
		s.cluster.Put(struct{}{}, known)
	}
	type arrival struct {
		state.Need
		result
	}
	arrivals, asked := make(chan arrival, maxReads), map[state.Need]bool{}
	queue := &readQueue{lines: map[any]*readLine{}, start: func(need state.Need) {
		running.Go(func() {
			select {
			case arrivals <- arrival{need, s.fetch(ctx, need)}:
			case <-ctx.Done():
			}
		})
	}}
	for {
		snapshot.Time = time.Now()
		current := needs()
		if current.Denied != nil {
			return current.Denied
		}
		if current.Met() {
			return nil
		}
		for _, need := range s.newNeeds(current.Missing, asked) {
			queue.add(need)
		}
		if queue.inFlight == 0 {
			return state.NotReadError(fmt.Sprintf("%T for %v", current.Missing[0].Table, current.Missing[0].Key))
		}

		for arrived, began := 0, time.Now(); queue.inFlight > 0; arrived++ {
			// There is little gain in asking again while reads are still queued, or have already arrived.
			isBusy := queue.waiting+len(arrivals) > 0 && time.Since(began) < longestRound
			if arrived > len(asked)/factsPerArrival && !isBusy {
				break
			}
			select {
			case done := <-arrivals:
				if done.err != nil {
					return done.err
				}
				done.store()
				queue.finish(done.Need)
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

// newNeeds returns the needs that were not asked for before, and adds them to asked.
func (s *session) newNeeds(missing []state.Need, asked map[state.Need]bool) (added []state.Need) {
	for _, need := range missing {
		if asked[need] {
			continue
		}
		asked[need], added = true, append(added, need)
		switch need.Table {
		case &s.snapshot.Associations:
			s.associationsWanted.Add(1)
		case &s.snapshot.Stacks:
			s.stacksWanted.Add(1)
		case &s.snapshot.AssociationLists:
			s.associationsWanted.Add(fewAssociations)
		}
	}
	return added
}

func (s *session) fetch(ctx context.Context, need state.Need) result {
	t := s.snapshot
	switch need.Table {
	case &t.Clusters:
		return fetch(ctx, &t.Clusters, need, func(ctx context.Context, _ string) (*state.Cluster, error) { return s.describeCluster(ctx) })
	case &t.Neighbours:
		return fetchEvidence(ctx, &t.Neighbours, need, s.neighbours)
	case &t.Users:
		return fetchEvidence(ctx, &t.Users, need, s.usersOf)
	case &t.Pods:
		return fetchEvidence(ctx, &t.Pods, need, s.podsIn)
	case &t.ServiceAccounts:
		return fetchEvidence(ctx, &t.ServiceAccounts, need, s.serviceAccountsIn)
	case &t.IRSARoles:
		return fetchEvidence(ctx, &t.IRSARoles, need, s.irsaRolesOf)
	case &t.Workloads:
		return fetchEvidence(ctx, &t.Workloads, need, s.workload)
	case &t.WorkloadLists:
		return fetchEvidence(ctx, &t.WorkloadLists, need, s.allWorkloads)
	case &t.AddonNames:
		return fetch(ctx, &t.AddonNames, need, s.AddonNames)
	case &t.AssociationLists:
		return fetch(ctx, &t.AssociationLists, need, s.allAssociations)
	case &t.RoleStackNames:
		return fetch(ctx, &t.RoleStackNames, need, s.roleStackNames)
	case &t.Addons:
		return fetch(ctx, &t.Addons, need, s.addon)
	case &t.LastUpdates:
		return fetch(ctx, &t.LastUpdates, need, func(ctx context.Context, addon string) (*state.Update, error) {
			return s.LastUpdate(ctx, t.Name, addon)
		})
	case &t.Histories:
		return fetchEvidence(ctx, &t.Histories, need, func(ctx context.Context, addon string) ([]*state.Update, error) { return s.history(ctx, t.Name, addon) })
	case &t.Associations:
		return fetch(ctx, &t.Associations, need, s.findAssociation)
	case &t.Listings:
		return fetch(ctx, &t.Listings, need, s.Listing)
	case &t.Releases:
		return fetch(ctx, &t.Releases, need, s.Release)
	case &t.OfferedNames:
		return fetch(ctx, &t.OfferedNames, need, s.OfferedNames)
	case &t.Stacks:
		return fetch(ctx, &t.Stacks, need, s.stack)
	case &t.StackOfRole:
		return fetch(ctx, &t.StackOfRole, need, s.Stacks.Holding)
	case &t.Roles:
		return fetch(ctx, &t.Roles, need, s.role)
	case &t.Grants:
		return fetch(ctx, &t.Grants, need, s.grants)
	case &t.RolesReadAgain:
		return s.readRoleAgain(ctx, need)
	case &t.Profiles:
		return fetch(ctx, &t.Profiles, need, s.profiles)
	case &t.Policies:
		return fetch(ctx, &t.Policies, need, s.policyVersion)
	case &t.PolicyDocuments:
		return fetch(ctx, &t.PolicyDocuments, need, s.policyDocument)
	case &t.Providers:
		return fetch(ctx, &t.Providers, need, s.provider)
	}
	return result{err: fmt.Errorf("bug in addonctl: nothing reads a %T", need.Table)}
}
