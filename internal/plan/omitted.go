package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/apis"
)

// What a file leaves out is kept. The plan says so, or undoing a commit could do nothing in silence.

func (p *planner) showsOmitted() bool {
	return p.Config.FromFile() && p.Options.Mode != CreateOnly && !p.isReplan()
}

func (n *notes) warnOfKept(what, clear string) {
	n.warn("the entry leaves out %s, which is kept; to clear that, write %s", what, clear)
}

// mostKeysNamed bounds the keys of kept values in a warning.
const mostKeysNamed = 8

func (e *addonEntry) warnOfOmitted(n *notes) {
	if !e.showsOmitted() {
		return
	}
	live := e.live()
	if tree, _ := values.Parse(live.Values); e.ConfigurationValues == "" && len(tree) > 0 {
		var keys []string
		for _, difference := range values.Diff(nil, tree) {
			keys = append(keys, difference.Key)
		}
		if len(keys) > mostKeysNamed {
			keys = append(keys[:mostKeysNamed], fmt.Sprintf("and %d more", len(keys)-mostKeysNamed))
		}
		n.warnOfKept("the add-on's configuration ("+strings.Join(keys, ", ")+")", `configurationValues: "{}"`)
	}
	// An entry that names no IAM is how such an add-on got its default role.
	if _, hasDefault := defaultIRSA(e.Name, e.cluster); !hasDefault && live.IRSARole != "" && e.IRSAField() == "" && !e.movesIRSA() {
		n.warnOfKept("its IRSA "+policy.ShortARN(live.IRSARole), "serviceAccountRoleARN: none")
	}
}

func (e *associationEntry) warnOfOmitted(n *notes) {
	if !e.showsOmitted() {
		return
	}
	live := e.live()
	if e.TargetRoleARN == "" && live.TargetRoleARN != "" {
		n.warnOfKept("its target role "+live.TargetRoleARN, "targetRoleARN: none")
	}
	if e.Policy == "" && live.Policy != "" {
		n.warnOfKept("its session policy", "policy: none")
	}
	if e.DisableSessionTags == nil && live.DisableSessionTags {
		n.warnOfKept("disableSessionTags", "disableSessionTags: false")
	}
}

func (r *roleDraft) warnOfOmittedBoundary() {
	if r.p.showsOmitted() && r.boundary == "" && r.stack.Role.Boundary != "" {
		r.d.warnOfKept("its role's boundary "+policy.ShortPolicyARN(r.stack.Role.Boundary), r.boundaryKey()+": none")
	}
}

// sections are where a file lists each kind.
var sections = map[state.Kind]string{
	state.KindAddon: "addons", state.KindAssociation: "iam.podIdentityAssociations", state.KindServiceAccount: "iam.serviceAccounts",
}

// warnOfUnpruned names what bears the file's owner in a section that the file does not have.
func (p *planner) warnOfUnpruned() {
	if !p.Options.Prune || p.isReplan() {
		return
	}
	for _, kind := range slices.Sorted(maps.Keys(sections)) {
		if p.prunes(kind) || !p.Options.coversKind(kind) {
			continue
		}
		if names := p.owned(kind); len(names) > 0 {
			p.warn("%s: not pruned, as the file has no section %s; write [] there to remove what bears the owner", strings.Join(names, ", "), sections[kind])
		}
	}
}

// owned names all of a kind that is known to bear the file's owner, sorted.
func (p *planner) owned(kind state.Kind) (names []string) {
	switch kind {
	case state.KindAddon:
		installed, _ := p.snapshot.AddonNames.Want(p.needs, p.snapshot.Name)
		for _, name := range installed.Value {
			if addon, _ := p.snapshot.Addons.Want(p.needs, name); addon.Present && p.Config.Owns(addon.Value.Tags) && !apis.IsCore(name) {
				names = append(names, name)
			}
		}
	case state.KindAssociation:
		listed, _ := p.snapshot.AssociationLists.Want(p.needs, p.snapshot.Name)
		for _, a := range listed.Value {
			if found, _ := p.snapshot.Associations.Want(p.needs, a.ID()); found.Present && a.OwnerARN == "" && p.Config.Owns(found.Value.Tags) {
				names = append(names, a.ID().String())
			}
		}
	case state.KindServiceAccount:
		stacks, _ := p.snapshot.RoleStackNames.Want(p.needs, p.snapshot.Name)
		for id := range stacks.Value {
			if _, isMoving := p.listedAssociations[id.Account()]; id.Kind == kind && !isMoving && p.ownsStacksOf(id) {
				names = append(names, id.String())
			}
		}
	}
	slices.Sort(names)
	return names
}
