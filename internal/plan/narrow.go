package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Narrowing is what goes once no pod needs IRSA any more: the end of a move to pod identity, or of a change of subjectPattern.
type Narrowing struct {
	Account state.Account
	RoleARN string
	// EndsMove says that nothing may go before CanEndMove allows it.
	EndsMove bool
	// Unannotate takes the role's annotation off the service account.
	Unannotate bool
	// Write is nil if the stack stays as it is. It has to wait for CanNarrowTrust.
	Write *StackWrite
}

// WantIRSAUsers asks for what CanEndMove and CanNarrowTrust need.
func WantIRSAUsers(snapshot *state.Snapshot, needs *state.Needs) {
	if pods, _ := snapshot.Pods.Want(needs, state.AllNamespaces); pods.Denied == nil {
		snapshot.WorkloadLists.Want(needs, state.AllNamespaces)
		snapshot.IRSARoles.Want(needs, snapshot.Name)
	}
}

// CanEndMove returns the reasons why a service account still needs its annotation, and its role the policies that it had.
func CanEndMove(n *Narrowing, e Evidence) (reasons []Reason) {
	pods := e.ownPods()
	if pods.Denied != nil {
		return []Reason{{Code: Unreadable, Detail: pods.Denied.Message}}
	}
	own := slices.Clone(pods.Value.ByAccount[n.Account])
	for _, workload := range e.Snapshot.WorkloadLists.Get(state.AllNamespaces).Value.All {
		if workload.Template.Account == n.Account && workload.Template.Platform != "" {
			own = append(own, workload.Template)
		}
	}
	if unsupported := podsWhere(own, func(pod state.Pod) bool { return pod.Platform != "" }); len(unsupported) > 0 {
		return []Reason{{Code: NoPodIdentity, Detail: state.JoinWorkloads(unsupported) + " runs on " + unsupported[0].Platform}}
	}
	if crashing := podsWhere(own, func(pod state.Pod) bool { return pod.OnPodIdentity && pod.Crashed && !pod.Terminating() }); len(crashing) > 0 {
		reasons = append(reasons, Reason{Code: CrashesOnPodIdentity, Detail: state.JoinWorkloads(crashing)})
	}
	if holders := podsWhere(own, func(pod state.Pod) bool { return slices.Contains(pod.Roles, policy.KeyOf(n.RoleARN)) }); len(holders) > 0 {
		reasons = append(reasons, Reason{Code: HeldByPods, Pods: holders})
	}
	return reasons
}

func podsWhere(pods []state.Pod, matches func(state.Pod) bool) []state.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod state.Pod) bool { return !matches(pod) })
}

// CanNarrowTrust returns the reasons why a role has to go on trusting the service accounts that a write would drop:
// a file, an add-on, an annotation or a pod template names it for one of them, or a pod has it.
func CanNarrowTrust(n *Narrowing, e Evidence) []Reason {
	pods := e.ownPods()
	if pods.Denied != nil {
		return []Reason{{Code: Unreadable, Detail: pods.Denied.Message}}
	}
	if n.Write.Role.SameTrust(n.Write.Before.Role) { // it only drops policies, which any pod that has the role may need
		return slices.DeleteFunc(e.heldThroughIRSA(n.Write.Before, pods.Value, anyAccount), func(r Reason) bool { return r.Code != HeldByPods })
	}
	addons, key := e.Snapshot.IRSARoles.Get(e.Snapshot.Name), policy.KeyOf(n.RoleARN)
	if addons.Denied != nil {
		return []Reason{{Code: Unreadable, Detail: addons.Denied.Message}}
	}
	losesTrust := func(account state.Account) bool { return !e.trusts(n.Write.Role, account) }
	var reasons []Reason
	for _, claim := range e.Run.irsaClaims[key] {
		if claim.account == (state.Account{}) && n.EndsMove || claim.account != (state.Account{}) && losesTrust(claim.account) {
			reasons = append(reasons, Reason{Code: NamedInFile, Detail: claim.who})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(addons.Value)) {
		if id := state.AddonID(name); n.EndsMove && policy.KeyOf(addons.Value[name]) == key && !e.willLeave(id, key) {
			reasons = append(reasons, Reason{Code: InUse, User: id})
		}
	}
	return podsLast(slices.Concat(reasons, e.heldThroughIRSA(n.Write.Before, pods.Value, losesTrust), e.namedInTemplates(n.Write.Before, losesTrust)))
}

// willLeave reports whether the plan that is being made takes an add-on off a role.
func (e Evidence) willLeave(id state.ID, role policy.Key) bool {
	return e.plannedPods != nil && slices.ContainsFunc(e.Run.changes, func(c *Change) bool {
		return c.ID == id && c.mayChange && !slices.ContainsFunc(c.Bound, func(b BoundRole) bool { return b.Method == policy.IRSA && policy.KeyOf(b.ARN) == role })
	})
}

// KeptIRSAWarning is the warning that a role goes on trusting IRSA as it did.
func KeptIRSAWarning(n *Narrowing, why string) string {
	return fmt.Sprintf("keeping the IRSA trust of %s: %s", policy.ShortARN(n.RoleARN), why)
}

// resolveNarrowerPattern drops the subjects that subjectPattern replaces.
func (e *accountEntry) resolveNarrowerPattern() {
	r, cluster := e.roles[0], e.cluster.Cluster
	if r.action != updateStack || e.SubjectPattern == "" {
		return
	}
	narrowed := func(role *policy.Role) *policy.Role {
		return role.WithoutIRSA(cluster, irsaSubject(e.account.Namespace, e.SubjectPattern))
	}
	if !narrowed(r.wanted).SameTrust(r.wanted) {
		r.narrowed, e.narrows = narrowed, true
	}
}

// The fields of Progress that say which steps a plan had proof for.
const (
	fieldEndsMove     = "end of the move"
	fieldNarrowsTrust = "narrower trust"
)

const freeSinceSaved = "the saved plan kept it; it is free now, and a new plan removes it"

// planEndOfMove takes the annotation out of the planned pods if it goes, so that it holds no role's trust.
func (d *draft) planEndOfMove(evidence Evidence) {
	e := d.entry
	n := &Narrowing{Account: d.ID.Account(), RoleARN: e.roles[0].binding.ARN, EndsMove: d.ID.Kind == state.KindAssociation}
	if n.EndsMove {
		dropsPolicies := e.narrows && !d.afterGrant.Role.Same(e.roles[0].wanted)
		why := explainOrNothing(CanEndMove(n, evidence))
		if why == "" && (e.unannotates || dropsPolicies) && e.Saved.lacks(d.ID, fieldEndsMove) {
			why = freeSinceSaved
		}
		if why != "" {
			d.keepIRSA(n, why, dropsPolicies)
			return
		}
		d.progress.track(fieldEndsMove, e.unannotates || dropsPolicies, false)
	}
	if e.unannotates {
		n.Unannotate, evidence.ownPods().Value.Annotations[n.Account] = true, ""
		d.show(Line{Op: OpRemove, What: "IRSA", From: policy.ShortARN(n.RoleARN), Note: "once the pods are on pod identity"})
	}
	d.Roles.Narrow = n
}

func explainOrNothing(reasons []Reason) string {
	if len(reasons) == 0 {
		return ""
	}
	return Explain(reasons)
}

func (d *draft) keepIRSA(n *Narrowing, why string, keepsPolicies bool) {
	if !d.entry.narrows { // only an annotation stays, and the association wins over that
		return
	}
	if keepsPolicies {
		why += "; its old policies stay as long"
	}
	d.Roles.Kept = append(d.Roles.Kept, KeptIRSAWarning(n, why))
}

// planNarrowerRole adds the last write of the role's stack.
func (d *draft) planNarrowerRole(evidence Evidence) {
	n, e := d.Roles.Narrow, d.entry
	r, before, tags := e.roles[0], d.afterGrant, mergeTags(d.grantTags, nameTag(d.ID))
	n.Write = new(newStackWrite(before.Name, before, r.narrowed(r.wanted), tags))
	reasons := CanNarrowTrust(n, evidence)
	why := explainOrNothing(reasons)
	if e.annotated != nil && !e.unannotates {
		why = describeOthersAnnotation(e.annotated)
	}
	if live := e.snapshot.Roles.Get(policy.RoleName(n.RoleARN)); why == "" && live.Denied != nil {
		why = Reason{Code: Unreadable, Detail: live.Denied.Message}.String()
	}
	if why == "" && !before.Updatable() {
		why = fmt.Sprintf("stack %s is %s", before.Name, before.Status)
	}
	if why == "" && e.Saved.lacks(d.ID, fieldNarrowsTrust) {
		why = freeSinceSaved
	}
	if why != "" {
		n.Write = new(newStackWrite(before.Name, before, r.wanted, tags))
		keepsPolicies := n.EndsMove && !r.wanted.Same(before.Role) && len(CanNarrowTrust(n, evidence)) > 0
		d.keepIRSA(n, why, keepsPolicies)
		if keepsPolicies {
			n.Write.Role = before.Role
		}
	} else if n.EndsMove { // eksctl's delete iamserviceaccount goes by this tag
		n.Write.RemoveTags = []string{state.NameTag(state.KindServiceAccount)}
	}
	if n.Write.Role.Same(before.Role) {
		n.Write = nil
		if !n.Unannotate {
			d.Roles.Narrow = nil
		}
		return
	}
	d.showRoleChange(r.Subject, before.Role, n.Write.Role, "once the pods are on pod identity")
	d.showTrustChange(before.Role, n.Write.Role)
	d.progress.track(fieldNarrowsTrust, why == "", false)
	d.progress.extend(stackField(before.Name), n.Write.Role.Hash())
}

func describeOthersAnnotation(account *state.ServiceAccount) string {
	who := cmp.Or(strings.Join(account.Annotations.OtherManagers(apis.RoleAnnotation), " and "), "something else")
	return fmt.Sprintf("%s set the annotation %s of service account %s; remove it there to free it", who, apis.RoleAnnotation, account.Account)
}

// nameTag marks a service account's stack as that of its entry, or of its association.
func nameTag(owner state.ID) map[string]string {
	return map[string]string{state.NameTag(owner.Kind): owner.String()}
}

func (d *draft) showTrustChange(old, next *policy.Role) {
	describe := func(role *policy.Role) (trusted []string) {
		for _, subject := range role.IRSASubjects(d.entry.cluster.Cluster) {
			trusted = append(trusted, "IRSA for "+strings.Replace(subject, ":", "/", 1))
		}
		if role.TrustsPodIdentity() {
			trusted = append(trusted, string(policy.PodIdentity))
		}
		return trusted
	}
	before, after := describe(old), describe(next)
	for _, text := range after {
		if !slices.Contains(before, text) {
			d.show(Line{Op: OpAdd, What: "trust", To: text})
		}
	}
	for _, text := range before {
		if !slices.Contains(after, text) {
			d.show(Line{Op: OpRemove, What: "trust", From: text, Note: "once no pod uses it"})
		}
	}
}
