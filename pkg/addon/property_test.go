package addon_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/apis"
)

var (
	cases = flag.Int("cases", 2000, "how many random cases the pipeline's property test runs")
	seed  = flag.Int("seed", 0, "the seed of its first case")
)

const shards = 8

// forSeeds runs a property on a new scene for each seed. A failure names its seed, for -seed N -cases 1.
func forSeeds(t *testing.T, count int, property func(*scene)) {
	for shard := range shards {
		t.Run(fmt.Sprint("shard", shard), func(t *testing.T) {
			t.Parallel()
			for n := *seed + shard; n < *seed+count && !t.Failed(); n += shards {
				d := dice{rand.New(rand.NewPCG(uint64(n), 0))}
				inWorldOf(t, d.options(), sandbox.ClusterSpec{Name: "prod"}, func(w *world) {
					w.Cleanup(func() {
						if w.Failed() {
							w.Logf("seed %d; its writes:\n%s", n, history(w.Calls()))
						}
					})
					w.applying.Timeout = 20 * time.Second
					property(&scene{world: w, dice: d})
				})
			}
		})
	}
}

func history(calls []sandbox.Call) string {
	var lines strings.Builder
	for _, call := range calls {
		if call.Write || call.Action == "DescribeCluster" {
			fmt.Fprintf(&lines, "%s %s %s %s\n", call.At.Format("04:05.00"), call.Action, call.Resource, call.Error)
		}
	}
	return lines.String()
}

// From any state, with any file, and whatever goes wrong: no role in use is
// deleted, nothing foreign is touched, a rerun converges, and its plan is then empty.
func TestAnyRunIsSafeAndTheNextOneFinishes(t *testing.T) {
	var converged atomic.Int64
	t.Cleanup(func() {
		if t.Logf("%d of %d cases converged; the rest were refused", converged.Load(), *cases); int(converged.Load()) < *cases/2 {
			t.Error("most cases were refused, so little was tested")
		}
	})
	forSeeds(t, *cases, func(s *scene) {
		names := s.arrange()
		s.complicate(names)
		s.writeFile(names)
		foreign := s.foreign()
		defer func() { s.equal("foreign things", s.foreign(), foreign) }()

		if first := s.troubledRun(); first.refused() {
			s.equal("writes by a refused run", first.writes(), []string(nil))
			return
		}
		time.Sleep(10 * time.Second) // what was arranged to be under way has ended by then
		if s.rerun() {
			converged.Add(1)
			s.checkMatchesFile()
			s.findsNothing(s.file)
		}
	})
}

func TestAnExportPlansNothing(t *testing.T) {
	forSeeds(t, max(*cases/10, 1), func(s *scene) {
		s.arrange()
		exported, _, err := s.client().Export(s.Context(), apis.New("prod", ""))
		if err != nil {
			s.Fatal(err)
		}
		s.equal("add-ons", len(exported.Addons), len(s.prod.Addons()))
		s.findsNothing(s.load(apis.YAML(exported)))
	})
}

func (s *scene) foreign() (things []any) {
	for _, arn := range s.foreignRoles {
		things = append(things, s.Roles()[arn])
	}
	for _, name := range s.foreignStacks {
		things = append(things, s.Stacks()[name])
	}
	for _, arn := range s.held {
		things = append(things, s.exists(arn))
	}
	return append(things, s.prod.Associations()["other/team"], s.InstanceProfiles())
}

// troubledRun is killed at some call, or meets faults, or races a second job.
func (s *scene) troubledRun() run {
	ctx, kill := context.WithCancel(s.Context())
	defer kill()
	defer s.SetFaults(nil)
	var calls, writes atomic.Int64
	atCall, atWrite := int64(1+s.IntN(60)), int64(1+s.IntN(5))
	lastWords := pick(s.dice, sandbox.DropReply, sandbox.ServerError)
	fault := pick(s.dice, sandbox.Throttle, sandbox.ServerError, sandbox.DropReply, sandbox.Hang, sandbox.ExpiredToken)
	trouble := s.IntN(5)
	s.SetFaults(func(call sandbox.Call) sandbox.Fault {
		n, isDue := calls.Add(1), call.Write && writes.Add(1) == atWrite
		switch {
		case ctx.Err() != nil:
			return sandbox.ExpiredToken // the dead make no calls
		case trouble == 0 && n == atCall, trouble == 1 && isDue:
			time.AfterFunc(15*time.Millisecond, kill)
			return lastWords
		case trouble == 2 && (n == atCall || isDue):
			return fault
		}
		return sandbox.NoFault
	})
	s.applying.NoWait, s.applying.RollbackOnFailure, s.applying.Parallelism = s.oneIn(8), s.oneIn(4), pick(s.dice, 0, 1)
	defer func() { s.applying.NoWait, s.applying.RollbackOnFailure = false, false }()

	var second sync.WaitGroup
	defer second.Wait()
	if delay := time.Duration(s.IntN(4000)) * time.Millisecond; trouble == 3 {
		second.Go(func() {
			time.Sleep(delay)
			s.attempt(ctx, s.file)
		})
	}
	return s.attempt(ctx, s.file)
}

// rerun may take more goes, as rollouts can be arranged to fail; one that stays DEGRADED takes --force.
func (s *scene) rerun() bool {
	r := s.attempt(s.Context(), s.file)
	for tries := 0; tries < 4 && r.err == nil && !r.ok(); tries++ {
		time.Sleep(10 * time.Second)
		s.planning.Force = strings.Contains(r.String(), "DEGRADED")
		r = s.attempt(s.Context(), s.file)
		s.planning.Force = false
	}
	// A first run that died while reading never learnt that the file would be refused.
	if r.refused() && len(writesIn(s.Calls())) == 0 {
		return false
	}
	if !r.ok() {
		s.Fatalf("a rerun did not finish:\n%s\nfor:\n%s", r, apis.YAML(s.file))
	}
	return true
}

func (s *scene) checkMatchesFile() {
	for _, entry := range s.file.Addons {
		live := s.addon(entry.Name)
		s.equal(entry.Name+": status", live.Status, "ACTIVE")
		if entry.Version == "latest" {
			s.equal(entry.Name+": version", live.Version, sandbox.OfferedVersions(entry.Name, "1.34")[0])
		}
		if entry.IRSAField() != "" {
			s.checkRole(live.IRSARole, entry.ServiceAccountRoleARN, entry.AttachPolicyARNs)
		}
		if entry.PodIdentityAssociations != nil {
			s.equal(entry.Name+": associations", len(live.Associations), len(entry.PodIdentityAssociations))
		}
		for _, association := range entry.PodIdentityAssociations {
			s.equal(entry.Name+": IRSA beside pod identity", live.IRSARole, "")
			s.checkRole(live.Associations[association.ServiceAccountName], association.RoleARN, association.PermissionPolicyARNs)
		}
		if entry.DeclaresIdentity() {
			s.checkNoStaleStack(entry.Name)
		}
	}
	for _, association := range s.file.IAM.PodIdentityAssociations {
		s.checkRole(s.prod.Associations()[association.Key()].RoleARN, association.RoleARN, association.PermissionPolicyARNs)
	}
}

func (s *scene) checkRole(live, arn string, policies []string) {
	if arn != "" {
		s.equal("role", live, arn)
		return
	}
	attachedByHand := func(policy string) bool { return policy == readOnly }
	s.equal("policies", slices.DeleteFunc(s.world.policies(live), attachedByHand), slices.Sorted(slices.Values(policies)))
}

func (s *scene) checkNoStaleStack(name string) {
	needed := slices.Clone(s.held)
	for _, live := range s.prod.Addons() {
		needed = slices.Concat(needed, live.PodRoles, []string{live.IRSARole})
		if live.Status != "ACTIVE" {
			return // its old pods might be on any role
		}
	}
	for association := range maps.Values(s.prod.Associations()) {
		needed = append(needed, association.RoleARN)
	}
	for _, stack := range s.Stacks() {
		if stack.Tags["alpha.eksctl.io/addon-name"] == name && (stack.RoleARN == "" || !slices.Contains(needed, stack.RoleARN)) {
			s.Errorf("stack %s is left over, for:\n%s", stack.Name, apis.YAML(s.file))
		}
	}
}
