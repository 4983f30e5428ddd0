package plan

import (
	"fmt"
	"maps"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// planner holds what the entries of one plan share.
type planner struct {
	Input
	snapshot *state.Snapshot
	cluster  *state.Cluster // nil until it is read
	stacks   state.StackIndex
	needs    *state.Needs

	entries []entry
	// addons are the entries that install or update an add-on that EKS knows.
	addons []*addonEntry
	// accounts are the entries that create or update a service account.
	accounts map[state.Account]*accountEntry
	// These two are what the config lists, whatever the scope.
	listedAccounts      map[state.Account]apis.ServiceAccount
	listedAssociations  map[state.Account]apis.Association
	hasWarnedOfAccounts bool
	// deniedActions are the reads of IAM that have been warned of.
	deniedActions []string
	// newStacks are the names that were chosen for stacks that do not exist yet.
	newStacks map[string]bool
	newRoles  []NamedRole
	// associationFields holds the field that asks for each association.
	associationFields map[state.ID]string
	// podless is made on first use, by namespace.
	podless map[string][]state.Pod
	// notes are those that concern no single change.
	notes
}

// entry is an add-on, association or service account that the plan covers, resolved against the snapshot.
type entry interface {
	base() *entryBase
	build(*draft)
}

// entryBase is what every kind of entry resolves to.
type entryBase struct {
	*planner
	id state.ID
	// field is the entry's path in the file, or "" if it is pruned.
	field string
	roles []*roleRequest
	// oldStacks are its stacks that it will no longer use.
	oldStacks []*state.Stack
	// irsaPods describes an add-on's own pods, to judge the trust of an IRSA role.
	irsaPods policy.Pods
	// mayChange says that it is written, or that AWS is working on it.
	mayChange bool
	agent     AgentNeed
	podSteps  PodSteps
	shared    shared
	// narrows says that its role is to stop trusting some service accounts through IRSA, once there is proof.
	narrows bool
	// annotated is an association's service account, if its annotation names the same role. unannotates says that that is to go.
	annotated   *state.ServiceAccount
	unannotates bool
}

func (e *entryBase) base() *entryBase { return e }

// Needs lists what must still be read before Build can run.
func Needs(in Input, snapshot *state.Snapshot) *state.Needs { return resolve(in, snapshot).needs }

// Build returns the plan. An error of type [apis.Problems] lists every reason to refuse.
func Build(in Input, snapshot *state.Snapshot) (*Plan, error) {
	p := resolve(in, snapshot)
	if !p.needs.Met() {
		return nil, state.NotReadError(fmt.Sprintf("%d facts that the plan needs", len(p.needs.Missing)))
	}
	if status := p.cluster.Status; status != types.ClusterStatusActive && status != types.ClusterStatusUpdating {
		p.refuse("metadata.name", fmt.Sprintf("the cluster is %s", status), "run again once it is ACTIVE")
	}
	p.checkPodsWereRead()
	plan := &Plan{Input: in, Cluster: p.cluster, before: p.usersBefore()}
	drafts := make([]*draft, len(p.entries))
	for i, e := range p.entries {
		drafts[i] = newDraft(e.base())
		e.build(drafts[i])
		drafts[i].planRestarts()
		drafts[i].warnOfUnsupportedPods()
		plan.Changes = append(plan.Changes, &drafts[i].Change)
	}
	p.planDeletions(plan, drafts)
	for _, d := range drafts {
		d.finish()
		p.problems = append(p.problems, d.problems...)
	}
	p.order(drafts)
	if err := Locate(in.Config, p.problems); err != nil {
		return nil, err
	}
	for i, d := range drafts {
		plan.Changes[i] = new(d.Change) // a copy, so that the plan does not keep the snapshot in memory
	}
	plan.Warnings, plan.NewRoles = p.warnings, p.newRoles
	return plan, nil
}

// resolve works out what each entry means, as far as the snapshot allows, and notes the facts that it lacks.
func resolve(in Input, snapshot *state.Snapshot) *planner {
	p := newPlanner(in, snapshot, &state.Needs{})
	p.indexConfig()
	for i, addon := range in.Config.Addons {
		switch id := state.AddonID(addon.Name); {
		case !in.covers(id):
		case in.Options.Mode == Delete:
			p.resolveAddonRemoval(addon.Name, apis.AddonField(i))
		default:
			p.resolveAddon(addon, apis.AddonField(i))
		}
	}
	for i, account := range in.Config.IAM.ServiceAccounts {
		switch {
		case !in.covers(state.AccountOf(account).ID()) || in.Options.OnlyMissing:
		case in.Options.Mode == Delete:
			p.resolveAccountRemoval(account, apis.ServiceAccountField(i))
		default:
			p.resolveServiceAccount(account, apis.ServiceAccountField(i))
		}
	}
	for i, association := range in.Config.IAM.PodIdentityAssociations {
		switch id := state.AssociationID(association.Namespace, association.ServiceAccountName); {
		case !in.covers(id):
		case in.Options.Mode == Delete:
			p.resolveAssociationRemoval(id, apis.AssociationField("iam", i))
		default:
			p.resolveAssociation(association, apis.AssociationField("iam", i))
		}
	}
	p.resolvePruned()
	p.warnOfUnpruned()
	if p.cluster != nil {
		p.wantEvidence()
	}
	return p
}

func newPlanner(in Input, snapshot *state.Snapshot, needs *state.Needs) *planner {
	p := &planner{
		Input: in, snapshot: snapshot, stacks: snapshot.IndexStacks(), needs: needs,
		newStacks: map[string]bool{}, associationFields: map[state.ID]string{},
	}
	p.cluster, _ = snapshot.Clusters.Require(needs, snapshot.Name)
	return p
}

func (p *planner) indexConfig() {
	p.accounts = map[state.Account]*accountEntry{}
	p.listedAccounts, p.listedAssociations = map[state.Account]apis.ServiceAccount{}, map[state.Account]apis.Association{}
	for _, entry := range p.Config.IAM.ServiceAccounts {
		p.listedAccounts[state.AccountOf(entry)] = entry
	}
	for _, entry := range p.Config.IAM.PodIdentityAssociations {
		p.listedAssociations[state.Account{Namespace: entry.Namespace, Name: entry.ServiceAccountName}] = entry
	}
}

// withOwner adds the file's owner, if it has one, to some tags.
func (p *planner) withOwner(tags map[string]string) map[string]string {
	if owner := p.Config.Annotation(apis.AnnotationOwner); owner != "" {
		return mergeTags(tags, map[string]string{apis.AnnotationOwner: owner})
	}
	return tags
}

// mergeTags returns a new map in which later tags replace earlier ones.
func mergeTags(layers ...map[string]string) map[string]string {
	merged := map[string]string{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}

// Locate gives each problem its place in the file, and returns them as an error if there are any.
func Locate(config *apis.ClusterConfig, problems apis.Problems) error {
	for i, problem := range problems {
		placed := config.Problem(problem.Field, "", "")
		problems[i].Position, problems[i].Field = placed.Position, placed.Field
	}
	return problems.Err()
}
