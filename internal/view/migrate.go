package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Migration says which of a config's entries can move from IRSA to pod identity.
type Migration struct {
	apis.Moves
	// Entries are those that are on IRSA, in the file's order.
	Entries  []Candidate
	Warnings []string
	// Bases are the files of those moves that are written into a base.
	Bases []string
}

// Candidate is an entry that is on IRSA.
type Candidate struct {
	ID state.ID
	// WhyStays is "" if it moves.
	WhyStays string
	// Statement is what a role's trust policy lacks, if that is why.
	Statement string
	// Note is what else to know about its move.
	Note string
}

// Leave takes back the move of an entry.
func (m *Migration) Leave(id state.ID, why string) {
	for i := range m.Entries {
		if m.Entries[i].ID == id {
			m.Entries[i].WhyStays = why
		}
	}
	if id.Kind == state.KindAddon {
		delete(m.Addons, id.Name)
	} else {
		delete(m.ServiceAccounts, id.String())
	}
	m.AddsAgent = m.AddsAgent && len(m.Addons)+len(m.ServiceAccounts) > 0
}

// IsNamed reports whether one of some names picks an entry. No name at all picks every entry.
func IsNamed(id state.ID, names []string) bool {
	return len(names) == 0 || slices.Contains(names, id.String()) || slices.Contains(names, id.Name)
}

// migrator holds what the judging of one config's entries shares.
type migrator struct {
	*state.Snapshot
	Migration
	needs  *state.Needs
	config *apis.ClusterConfig
	addons []*state.Addon
	stacks state.StackIndex
	// pods is nil if Kubernetes could not be read. templates are those of workloads, which may have no pod.
	pods      *state.Pods
	templates map[state.Account][]state.Pod
}

// Migrate judges each of a config's entries that some names pick.
func Migrate(s *state.Snapshot, needs *state.Needs, config *apis.ClusterConfig, names []string) (*Migration, error) {
	m := &migrator{Snapshot: s, needs: needs, config: config, addons: allAddons(s, needs), templates: map[state.Account][]state.Pod{}}
	m.Moves = apis.Moves{Addons: map[string][]apis.Association{}, ServiceAccounts: map[string]bool{}}
	pods, _ := s.Pods.Want(needs, state.AllNamespaces)
	workloads, _ := s.WorkloadLists.Want(needs, state.AllNamespaces)
	if denied := wantRoleStacks(s, needs); denied != nil {
		needs.Denied = denied
	}
	if !needs.Met() {
		return nil, nil
	}
	if pods.Denied != nil {
		m.warn("did not look for Fargate and Windows pods, which cannot use pod identity: %v. To let addonctl look, %s", pods.Denied, plan.RemedyReadAccess)
	}
	m.pods, m.stacks = pods.Value, s.IndexStacks()
	for _, workload := range workloads.Value.All {
		m.templates[workload.Template.Account] = append(m.templates[workload.Template.Account], workload.Template)
	}

	var problems apis.Problems
	for i, entry := range config.Addons {
		if IsNamed(state.AddonID(entry.Name), names) {
			problems = append(problems, m.judgeAddon(entry, apis.AddonField(i))...)
		}
	}
	for _, live := range m.addons {
		if id := state.AddonID(live.Name); live.IRSARole != "" && len(live.Associations) == 0 && !config.Lists(live.Name) && IsNamed(id, names) {
			m.Entries = append(m.Entries, Candidate{ID: id, WhyStays: "the file does not list it; add it under addons"})
		}
	}
	for _, entry := range config.IAM.ServiceAccounts {
		if id := state.AccountOf(entry).ID(); IsNamed(id, names) {
			m.judgeServiceAccount(entry)
		}
	}
	m.AddsAgent = m.needsAgent()
	return &m.Migration, plan.Locate(config, problems)
}

func (m *migrator) warn(format string, args ...any) {
	m.Warnings = append(m.Warnings, fmt.Sprintf(format, args...))
}

func (m *migrator) needsAgent() bool {
	isInstalled := slices.ContainsFunc(m.addons, func(a *state.Addon) bool { return a.Name == apis.PodIdentityAgent })
	movesCNI := m.Moves.Addons[apis.VPCCNI] != nil || m.Moves.ServiceAccounts[state.AWSNode.String()]
	movesAny := len(m.Moves.Addons)+len(m.Moves.ServiceAccounts) > 0
	return !isInstalled && !m.config.Lists(apis.PodIdentityAgent) && (movesCNI || movesAny && !m.Cluster().AutoMode)
}

func (m *migrator) judgeServiceAccount(entry apis.ServiceAccount) {
	account := state.AccountOf(entry)
	c := Candidate{ID: account.ID()}
	c.WhyStays = cmp.Or(m.whyAccountStays(entry), m.whyPodsStay(account))
	if c.WhyStays == "" && entry.AttachRoleARN != "" {
		m.checkOwnRole(&c, entry.AttachRoleARN, account)
	}
	if c.WhyStays == "" {
		m.Moves.ServiceAccounts[entry.Key()] = true
		c.Note = "on the same role"
		if !entry.RoleOnly && len(entry.Metadata.Labels)+len(entry.Metadata.Annotations) > 0 {
			c.Note += "; the service account keeps its labels and annotations, but an association cannot list them"
		}
	}
	m.Entries = append(m.Entries, c)
}

func (m *migrator) whyAccountStays(entry apis.ServiceAccount) string {
	account, role := state.AccountOf(entry), entry.AttachRoleARN
	stack := cmp.Or(m.stacks.Of(account.ID())...)
	if role == "" && stack != nil {
		role = stack.RoleARN
	}
	association, _ := m.Associations.Require(m.needs, account.AssociationID())
	for _, addon := range m.addons {
		isItsAccount := addon.IRSARole != "" && addon.MayRunAs(account) && (addon.IRSARole == role || addon.IRSARole == m.annotation(account))
		if isItsAccount || association != nil && association.BelongsTo(addon) {
			return "add-on " + addon.Name + " gives it its identity; delete this entry and its role once that has moved"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.Moves.Addons)) {
		if slices.ContainsFunc(m.Moves.Addons[name], func(a apis.Association) bool { return a.Key() == entry.Key() }) {
			return "add-on " + name + " gives it its identity; delete this entry and its role once that has moved"
		}
	}
	isListed := func(a apis.Association) bool { return a.Key() == entry.Key() }
	switch {
	case entry.SubjectPattern != "" && entry.SubjectPattern != account.Name || m.trustsOthers(stack, account):
		return "its role trusts a subjectPattern, and an association is for one service account"
	case entry.RoleOnly && entry.AttachRoleARN != "":
		return "with roleOnly and attachRoleARN, the entry does nothing"
	case slices.ContainsFunc(m.config.IAM.PodIdentityAssociations, isListed):
		return "the file lists its association already; remove this entry to finish the move"
	case slices.ContainsFunc(m.config.Addons, func(a apis.Addon) bool { return role != "" && a.ServiceAccountRoleARN == role }):
		return "an add-on of the file names its role; delete this entry and its role once that has moved"
	case association != nil && association.RoleARN != role:
		return "it has an association with another role, " + policy.ShortARN(association.RoleARN)
	case m.annotation(account) != "" && m.annotation(account) != role:
		return "it is annotated with " + policy.ShortARN(m.annotation(account)) + ", which is not the entry's role; run update first"
	}
	return ""
}

func (m *migrator) trustsOthers(stack *state.Stack, account state.Account) bool {
	return stack != nil && stack.Role != nil &&
		slices.ContainsFunc(stack.Role.IRSASubjects(m.Cluster().Cluster), func(subject string) bool { return subject != account.Namespace+":"+account.Name })
}

func (m *migrator) annotation(account state.Account) string {
	return cmp.Or(m.pods, &state.Pods{}).Annotations[account]
}

// whyPodsStay looks for pods that cannot use pod identity.
func (m *migrator) whyPodsStay(account state.Account) string {
	running := cmp.Or(m.pods, &state.Pods{}).ByAccount[account]
	for _, pod := range slices.Concat(running, m.templates[account]) {
		if pod.Platform != "" {
			return fmt.Sprintf("%s runs on %s, where pod identity does not work", pod.Workload, pod.Platform)
		}
	}
	hasNoPods := func(template state.Pod) bool {
		return !slices.ContainsFunc(running, func(pod state.Pod) bool { return pod.Workload == template.Workload })
	}
	if (len(running) == 0 || slices.ContainsFunc(m.templates[account], hasNoPods)) && m.config.SelectsForFargate(account.Namespace) {
		return "a Fargate profile of the file selects its namespace, and no pod shows that it runs elsewhere; pod identity does not work on Fargate"
	}
	return ""
}

// checkOwnRole makes an entry stay unless a role that addonctl may not change trusts pod identity.
func (m *migrator) checkOwnRole(c *Candidate, arn string, account state.Account) {
	cluster := m.Cluster().Cluster
	if !strings.HasPrefix(arn, cluster.IAMARN("")) {
		c.WhyStays = "its role is in another account, which an association can reach only through targetRoleARN"
		return
	}
	live, wasRead := m.Roles.Want(m.needs, policy.RoleName(arn))
	pods := policy.Pods{Method: policy.PodIdentity, Namespace: account.Namespace, Accounts: []string{account.Name}}
	switch stack := m.stacks.Holding(arn); {
	case !wasRead:
	case live.Denied != nil:
		m.warn("%s: did not check that %s trusts pod identity: %v", c.ID, policy.ShortARN(arn), live.Denied)
	case live.Absent():
		c.WhyStays = arn + " does not exist"
	case live.Value.WhyNotTrusted(pods, cluster) == "":
	case stack.IsForServiceAccount():
		c.WhyStays = "it has the role of " + stack.Subject.Owner.String() + ", which has to move first; run update, and then migrate again"
	case stack != nil:
		c.WhyStays = "it has the role of " + stack.Subject.Owner.String() + ", which does not trust pod identity; give it policies of its own"
	default:
		c.WhyStays = policy.ShortARN(arn) + " is your own, and does not trust pod identity; add this statement to its trust policy, and run migrate again:"
		c.Statement = values.JSON(pods.Trust(cluster).Statements()[0])
	}
}
