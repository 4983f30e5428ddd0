package addon_test

import (
	"cmp"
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
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

var (
	cases = flag.Int("cases", 2000, "how many random cases the pipeline's property test runs")
	seed  = flag.Int("seed", 0, "the seed of its first case")
)

const shards = 8

// usualWarnings are those that a random scene may give. One about a denied call is not among them.
var usualWarnings = []string{
	"it needs IAM", "any pod in the cluster can assume", "AWS no longer recommends", "AWS now recommends", "is no longer listed",
	"for the next run to remove", "nothing to roll back to", "its rollback may need the role", "keeps its old policies",
	" uses it", "the file gives it to", "has not succeeded", "is free once the add-on is ACTIVE", "credentials",
	"outside its stack", "instance profile nodes", "it trusts service accounts other than", "EKS replaces no pod", "may have been preserved",
	"add --restart", "--restart leaves them", "the pod template of", "run on it", "names it; change or remove that",
	"keeping the IRSA trust", "wins over IRSA", "only Kubernetes can show", "it gets a new role", "the service account stays",
	"has more than its stack declares", "the entry leaves out", "not pruned, as the file has no section",
}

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
					w.allowWarning(usualWarnings...)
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

// From any state, with any file, and whatever goes wrong: no running pod loses its role
// or its trust, nothing foreign is touched, a rerun converges, and its plan is then empty.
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
		s.addNeighbours()
		s.addWorkloads()
		s.writeFile(names)
		s.editByHand()
		s.chooseAccess()
		foreign := s.foreign()
		defer func() { s.equal("foreign things", s.foreign(), foreign) }()

		s.chooseFirstRun()
		first := s.troubledRun()
		if first.refused() {
			s.equal("writes by a refused run", first.writes(), []string(nil))
			return
		}
		saysItLeftSomething := strings.Contains(first.String(), "was denied") || s.denied == nil && strings.Contains(first.String(), "the Kubernetes API")
		if first.ok() && s.waited && s.planning.Only == "" && !saysItLeftSomething { // the exit code is true
			s.checkMatchesFile()
			s.checkPodsHaveTheirIdentity()
		}
		s.SetDenied(s.denied...)
		s.planning.Only = ""
		time.Sleep(10 * time.Second) // what was arranged to be under way has ended by then
		if !s.rerun() {
			return
		}
		converged.Add(1)
		s.checkMatchesFile()
		s.checkPodsHaveTheirIdentity()
		s.checkHandEdits()
		s.waitOutStaleTags()
		s.findsNothing(s.file)

		// Roles that pods may have cached go later.
		time.Sleep(6 * time.Hour)
		s.rerun()
		s.checkNoStaleStack()
	})
}

// waitOutStaleTags is for a service account's stack, whose tags can be all that a run changes. Nothing shows that a read of those is stale.
func (s *scene) waitOutStaleTags() {
	if slices.ContainsFunc(s.stackNames(), func(name string) bool { return strings.Contains(name, "iamserviceaccount") }) {
		time.Sleep(5 * time.Second)
	}
}

// chooseAccess leaves the caller without Kubernetes, or else sometimes has it restart workloads.
func (s *scene) chooseAccess() {
	if s.oneIn(3) {
		s.withoutKubernetes()
		s.allowWarning("did not check the service accounts")
		s.denied = []string{"kubernetes"}
		return
	}
	s.planning.Restart = s.oneIn(2)
}

// chooseFirstRun sometimes narrows the first run to a noun, or denies it a read. Either
// could hide a reason to refuse the file, so they are only for a file that has none.
func (s *scene) chooseFirstRun() {
	narrows, denies := s.oneIn(6), s.oneIn(6)
	if !narrows && !denies {
		return
	}
	if _, err := s.client().Plan(s.Context(), s.file, s.planning); err != nil {
		return
	}
	if narrows {
		s.planning.Only = pick(s.dice, addon.KindAddon, addon.KindAssociation, addon.KindServiceAccount)
	}
	if denies && len(s.edited) == 0 { // a run that cannot read IAM takes a deleted role for sound
		action := pick(s.dice, "iam:GetRole", "iam:ListRolePolicies", "iam:ListInstanceProfilesForRole", "iam:GetPolicy",
			"eks:ListClusters", "eks:ListUpdates", "eks:ListAddons", "cloudformation:DescribeStackResources")
		s.SetDenied(append(s.denied, action)...)
		s.allowWarning(action + " was denied")
	}
}

// A saved plan that is killed at any write is finished by the same command, and does nothing more.
func TestAnySavedPlanIsFinishedAfterAKill(t *testing.T) {
	forSeeds(t, max(*cases/5, 1), func(s *scene) {
		names := s.arrange()
		s.addWorkloads()
		s.writeFile(names)
		s.editByHand()
		s.chooseAccess()
		saved, err := s.savePlan(s.file)
		if err != nil {
			return
		}
		s.saved = &saved
		s.allowWarning("the saved plan kept it")
		s.allowWarning("its tags have changed") // a stale read can show the tags from before the killed run
		s.runWith(killedAtWrite)
		r := s.attempt(s.Context(), s.file)
		if s.lostDeletedRolesPolicies(saved, r) {
			s.saved = nil
			r = s.attempt(s.Context(), s.file)
		}
		if !r.ok() {
			s.Fatalf("the rerun did not finish:\n%s\nfor:\n%s\nsaved as: %v", r, apis.YAML(s.file), saved.Changes)
		}
		s.checkMatchesFile()
		s.checkPodsHaveTheirIdentity()
	})
}

// lostDeletedRolesPolicies reports whether a rerun was refused as it has to be: a deleted role had more than the
// default policies that the file asks for, and the kill came after its stack was deleted, which alone listed them.
func (s *scene) lostDeletedRolesPolicies(saved addon.SavedPlan, r run) bool {
	for _, change := range saved.Changes {
		for _, line := range change.Diff {
			entry := s.file.Addon(change.Name)
			if strings.HasPrefix(line.Note, "its role was deleted") && entry != nil && entry.UseDefaultPodIdentityAssociations {
				_, exists := s.Stacks()[strings.TrimPrefix(line.From, "stack ")]
				return !exists && strings.Contains(r.String(), "("+line.From+")")
			}
		}
	}
	return false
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

// The troubles that a run can meet.
const (
	killedAtCall = iota
	killedAtWrite
	faults
	secondJob
	noTrouble
)

func (s *scene) troubledRun() run {
	s.applying.NoWait, s.applying.RollbackOnFailure, s.applying.Parallelism = s.oneIn(8), s.oneIn(4), pick(s.dice, 0, 1)
	s.waited = !s.applying.NoWait
	defer func() { s.applying.NoWait, s.applying.RollbackOnFailure = false, false }()
	return s.runWith(s.IntN(noTrouble + 1))
}

func (s *scene) runWith(trouble int) run {
	ctx, kill := context.WithCancel(s.Context())
	defer kill()
	defer s.SetFaults(nil)
	if trouble != noTrouble && trouble != secondJob {
		s.allowWarning("the Kubernetes API")
	}
	var calls, writes atomic.Int64
	var firstWrite sync.Once
	atCall, atWrite := int64(1+s.IntN(60)), int64(1+s.IntN(5))
	lastFault := pick(s.dice, sandbox.DropReply, sandbox.ServerError)
	fault := pick(s.dice, sandbox.Throttle, sandbox.ServerError, sandbox.DropReply, sandbox.Hang, sandbox.ExpiredToken)
	s.SetFaults(func(call sandbox.Call) sandbox.Fault {
		n, isDue := calls.Add(1), call.Write && writes.Add(1) == atWrite
		if call.Write {
			firstWrite.Do(func() { s.useRolesLate(call) })
		}
		switch {
		case ctx.Err() != nil:
			return sandbox.ExpiredToken // a killed process makes no more calls
		case trouble == killedAtCall && n == atCall, trouble == killedAtWrite && isDue:
			time.AfterFunc(15*time.Millisecond, kill)
			return lastFault
		case trouble == faults && (n == atCall || isDue):
			return fault
		}
		return sandbox.NoFault
	})

	var second sync.WaitGroup
	defer second.Wait()
	if delay := time.Duration(s.IntN(4000)) * time.Millisecond; trouble == secondJob {
		second.Go(func() {
			time.Sleep(delay)
			s.attempt(ctx, s.file)
		})
	}
	return s.attempt(ctx, s.file)
}

// useRolesLate does nothing if the first write may already be part of a delete, as no read could see that in time.
func (s *scene) useRolesLate(first sandbox.Call) {
	if slices.Contains([]string{"CreateStack", "UpdateAddon"}, first.Action) {
		for _, use := range s.lateUses {
			use()
		}
	}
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
	if r.refused() && len(writesIn(s.Calls())) == 0 || s.borrowedRoleGainedAPolicy(r) {
		return false
	}
	if !r.ok() {
		s.Fatalf("a rerun did not finish:\n%s\nfor:\n%s", r, apis.YAML(s.file))
	}
	return true
}

// borrowedRoleGainedAPolicy reports whether a rerun was refused as it has to be: an add-on was leaving another
// entry's role for its default one, and the first run had begun to change the old role's stack by then.
func (s *scene) borrowedRoleGainedAPolicy(r run) bool {
	for i, entry := range s.file.Addons {
		refusal := fmt.Sprintf("addons[%d].useDefaultPodIdentityAssociations: the default role would replace role/", i)
		_, rest, isRefused := strings.Cut(r.String(), refusal)
		role, _, _ := strings.Cut(rest, ",")
		if isRefused && !strings.Contains(role, entry.Name) {
			return slices.ContainsFunc(s.Calls(), func(call sandbox.Call) bool {
				return call.Action == "CreateChangeSet" && strings.HasSuffix(s.Stacks()[call.Resource].RoleARN, "/"+role)
			})
		}
	}
	return false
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
	}
	for _, association := range s.file.IAM.PodIdentityAssociations {
		role := s.prod.Associations()[association.Key()].RoleARN
		if association.RoleARN != "" || !slices.Contains(s.ways(role), "IRSA") { // a move that has not ended keeps the old policies too
			s.checkRole(role, association.RoleARN, association.PermissionPolicyARNs)
		}
	}
	for _, entry := range s.file.IAM.ServiceAccounts {
		if s.denied == nil {
			s.checkRole(s.annotation(entry.Key()), entry.AttachRoleARN, entry.AttachPolicyARNs)
			s.equal("label", cmp.Or(entry.Metadata.Labels["team"], s.prod.ServiceAccounts()[entry.Key()].Labels["team"]), s.prod.ServiceAccounts()[entry.Key()].Labels["team"])
		}
	}
}

// checkPodsHaveTheirIdentity wants --restart to have reached every workload that it can, and no other.
func (s *scene) checkPodsHaveTheirIdentity() {
	for key, workload := range s.prod.Workloads() {
		isListed := slices.ContainsFunc(s.file.IAM.PodIdentityAssociations, func(a apis.Association) bool { return a.ServiceAccountName == workload.ServiceAccount })
		want := s.prod.Associations()[workload.Namespace+"/"+workload.ServiceAccount].RoleARN
		for _, entry := range s.file.IAM.ServiceAccounts {
			if entry.Metadata.Name == workload.ServiceAccount && want == "" {
				isListed, want = true, s.annotation(entry.Key())
			}
		}
		for _, entry := range s.file.Addons {
			if slices.Contains(accountsOf[entry.Name], workload.ServiceAccount) {
				isListed, want = true, cmp.Or(want, s.addon(entry.Name).IRSARole, "none")
			}
		}
		if s.planning.Restart && isListed && workload.Kind != "Job" && !workload.Paused {
			s.equal("identities of "+key, s.prod.Identities(workload.Namespace, workload.ServiceAccount), []string{want})
		} else if !s.planning.Restart || workload.Namespace == "backup" || workload.Paused {
			s.equal("restarts of "+key, workload.Restarts, 0)
		}
	}
}

func (s *scene) checkRole(live, arn string, policies []string) {
	s.equal(live+" exists", s.exists(live), true)
	if arn != "" {
		s.equal("role", live, arn)
		return
	}
	attachedByHand := func(policy string) bool { return policy == readOnly }
	s.equal("policies", slices.DeleteFunc(s.world.policies(live), attachedByHand), slices.Sorted(slices.Values(policies)))
}

func (s *scene) checkNoStaleStack() {
	needed := slices.Concat(s.held, s.gained)
	for _, cluster := range append(s.neighbours, s.prod) {
		for _, live := range cluster.Addons() {
			needed = slices.AppendSeq(append(needed, live.IRSARole), maps.Values(live.Associations))
		}
		for _, association := range cluster.Associations() {
			needed = append(needed, association.RoleARN)
		}
	}
	for _, account := range s.prod.ServiceAccounts() {
		needed = append(append(needed, account.Annotations[roleAnnotation]), s.prod.Identities(account.Namespace, account.Name)...)
	}
	var owners []string
	for _, entry := range s.file.Addons {
		if entry.DeclaresIdentity() {
			owners = append(owners, entry.Name)
		}
	}
	for _, association := range s.file.IAM.PodIdentityAssociations {
		owners = append(owners, association.Key())
	}
	for _, entry := range s.file.IAM.ServiceAccounts {
		owners = append(owners, "account "+entry.Key())
	}
	for _, stack := range s.Stacks() {
		owner := stack.Tags["alpha.eksctl.io/addon-name"] + stack.Tags["alpha.eksctl.io/podidentityassociation-name"]
		owner = cmp.Or(owner, "account "+stack.Tags[accountTag])
		// Only the pods can show that an IRSA role is unused.
		isIRSA := strings.Contains(s.Roles()[stack.RoleARN].Trust, s.prod.Issuer())
		if slices.Contains(owners, owner) && (!isIRSA || s.denied == nil) && (stack.RoleARN == "" || !slices.Contains(needed, stack.RoleARN)) {
			s.Errorf("stack %s is left over, for:\n%s", stack.Name, apis.YAML(s.file))
		}
	}
}
