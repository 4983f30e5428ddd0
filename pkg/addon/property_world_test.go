package addon_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/apis"
)

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, options ...T) T { return options[d.IntN(len(options))] }

func (d dice) some(options []string) []string {
	shuffled := slices.Clone(options)
	d.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	return shuffled[:1+d.IntN(min(len(options), 2))]
}

func (d dice) policies() []string { return d.some([]string{cniPolicy, route53, newEBS}) }

func (d dice) options() sandbox.Options {
	seconds := func(options ...int) time.Duration { return time.Duration(pick(d, options...)) * time.Second }
	return sandbox.Options{LogCalls: true, PageSize: pick(d, 100, 100, 100, 2), Timing: sandbox.Timing{
		Call: 10 * time.Millisecond, Rollout: seconds(1, 3), EmptyRollout: time.Second, ChangeSet: 400 * time.Millisecond,
		StackWrite: seconds(1, 2), StackDelete: 400 * time.Millisecond, IAMLag: seconds(0, 0, 3), StaleRead: seconds(0, 0, 2, 4),
		WebhookLag: seconds(0, 5, 10), PodStart: seconds(0, 1), PodStop: seconds(0, 1, 5), CallOf: d.slowReads(),
	}}
}

// slowReads lets AWS's work end between two reads of one plan.
func (d dice) slowReads() map[string]time.Duration {
	slow := map[string]time.Duration{}
	for range pick(d, 0, 1, 2, 4) {
		action := pick(d, "DescribeStacks", "GetTemplate", "DescribeChangeSet", "GetRole", "ListAttachedRolePolicies", "DescribeAddon", "DescribeAddonConfiguration",
			"ListUpdates", "DescribeUpdate", "ListPodIdentityAssociations", "DescribePodIdentityAssociation", "ListPods", "ListServiceAccounts")
		slow[action] = time.Duration(100+d.IntN(1400)) * time.Millisecond
	}
	return slow
}

// accountsOf has the add-ons that cases are made of.
var accountsOf = map[string][]string{
	cni: {cniAccount}, ebs: {ebsAccount}, dns: {dnsAccount}, "adot": {metrics, traces}, "example_agent": {"example-agent"}, "kube-proxy": nil,
}

// scene is a random start state and a random file for it.
type scene struct {
	*world
	dice
	file *apis.ClusterConfig
	// foreignRoles and foreignStacks must come through untouched.
	foreignRoles, foreignStacks []string
	// held are roles of ours that something foreign depends on.
	held     []string
	podRoles []string
	// wideRoles are IRSA roles of ours that any pod may assume.
	wideRoles []string
	denied    []string
	// edited are the roles that were changed or deleted by hand, and gained those that then got a trust statement.
	edited, gained []string
	neighbours     []*sandbox.Cluster
	// lateUses bind roles once the first run has been planned, just before its first write.
	lateUses []func()
	// waited says that the last troubled run was to wait until all was healthy.
	waited bool
}

func (s *scene) ownRole(trust string) string {
	arn := s.AddRole(sandbox.Role{Name: fmt.Sprint("own-", len(s.foreignRoles)), Trust: trust, Managed: []string{readOnly}})
	s.foreignRoles = append(s.foreignRoles, arn)
	return arn
}

// somePodRole is the user's own, or now and then one that was made for something else.
func (s *scene) somePodRole() string {
	if len(s.podRoles) > 0 && s.oneIn(2) {
		return pick(s.dice, s.podRoles...)
	}
	return s.ownRole("")
}

// arrange sets up a healthy cluster, and returns the add-ons that the file is to list.
func (s *scene) arrange() []string {
	names := s.some(slices.Sorted(maps.Keys(accountsOf)))
	for _, name := range names {
		if apis.IsCore(name) || !s.oneIn(6) {
			s.install(name)
		}
	}
	for _, account := range []string{"a-b", "api"} {
		if s.oneIn(5) {
			role := s.somePodRole()
			if s.oneIn(2) {
				role = s.AddStack(s.prod.StandaloneStack("apps", account, s.dice.policies()...)).RoleARN
				s.podRoles = append(s.podRoles, role)
			}
			s.prod.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: account, RoleARN: role, Tags: s.ownerTag()})
		}
	}
	s.arrangeServiceAccounts()
	return names
}

// irsaAccounts are in namespace apps. The first can have an association too.
var irsaAccounts = []string{"api", "web"}

func (s *scene) arrangeServiceAccounts() {
	for _, name := range irsaAccounts {
		switch s.IntN(6) {
		case 0, 1:
			s.prod.AddIRSAAccount("apps", name, s.dice.policies()...)
		case 2:
			stack := s.prod.ServiceAccountStack("apps", name, s.dice.policies()...)
			maps.Copy(stack.Tags, s.ownerTag())
			role := s.AddStack(stack).RoleARN
			s.prod.AddServiceAccount(sandbox.ServiceAccount{Namespace: "apps", Name: name, Manager: pick(s.dice, "helm", "eksctl"), Annotations: map[string]string{roleAnnotation: role}})
		}
	}
}

func (s *scene) serviceAccount(name string) apis.ServiceAccount {
	entry := apis.ServiceAccount{Metadata: apis.ObjectMeta{Namespace: "apps", Name: name}}
	if s.oneIn(4) {
		entry.Metadata.Labels = map[string]string{"team": "b"}
	}
	if s.oneIn(3) {
		entry.AttachRoleARN = s.ownRole(s.prod.IRSATrust("apps", name))
	} else {
		entry.AttachPolicyARNs = s.dice.policies()
	}
	return entry
}

func (s *scene) ownerTag() map[string]string {
	return pick(s.dice, nil, map[string]string{apis.AnnotationOwner: "platform"}, map[string]string{apis.AnnotationOwner: "others", "team": "a"})
}

func (s *scene) install(name string) {
	a := sandbox.Addon{Name: name, Version: pick(s.dice, sandbox.OfferedVersions(name, "1.34")[:2]...), Tags: s.ownerTag()}
	switch kind := s.IntN(6); {
	case accountsOf[name] == nil || kind == 0:
	case kind == 1:
		a.IRSARole = s.irsaRole(name, s.dice.policies()...)
		if name != cni {
			s.wideRoles = append(s.wideRoles, a.IRSARole)
		}
	case kind == 2:
		a.IRSARole = s.ownRole(s.prod.IRSATrust("", ""))
	default:
		a.Associations = map[string]string{}
		for _, account := range s.some(accountsOf[name]) {
			if kind == 3 {
				a.Associations[account] = s.somePodRole()
			} else {
				a.Associations[account] = s.podRole(name, account, s.dice.policies()...)
				s.podRoles = append(s.podRoles, a.Associations[account])
			}
		}
	}
	s.prod.AddAddon(a)
}

// complicate adds what a real cluster gathers: failures, leftovers, and other people's things.
func (s *scene) complicate(names []string) {
	for _, name := range names {
		if _, installed := s.prod.Addons()[name]; installed && s.oneIn(2) {
			s.prod.EditAddon(name, func(a *sandbox.Addon) {
				a.Outcomes = []sandbox.Outcome{pick(s.dice, sandbox.OK, sandbox.Conflict, sandbox.Degraded, sandbox.Recovers)}
				a.Status = pick(s.dice, "ACTIVE", "ACTIVE", "ACTIVE", "UPDATING", "UPDATE_FAILED")
			})
		}
		if accountsOf[name] != nil && s.oneIn(5) {
			s.leaveStack(name)
		}
	}
	if len(s.podRoles) == 0 || !s.oneIn(3) {
		return
	}
	role := pick(s.dice, s.podRoles...)
	s.held = append(s.held, role)
	switch s.IntN(4) {
	case 0:
		s.prod.AddAssociation(sandbox.Association{Namespace: "other", ServiceAccount: "team", RoleARN: role})
	case 1:
		s.AddCluster(sandbox.ClusterSpec{Name: "green"}).AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: "api", RoleARN: role})
	case 2:
		s.AddInstanceProfile(sandbox.InstanceProfile{Name: "nodes", RoleARN: role})
	case 3:
		s.EditRole(role, func(r *sandbox.Role) { r.Managed = append(r.Managed, readOnly) })
	}
}

// addNeighbours adds clusters that may share a role: now, in the pods that a failed update left, or from some point of the run on.
func (s *scene) addNeighbours() {
	for n := range pick(s.dice, 0, 0, 0, 1, 1, 2, 7) {
		neighbour := s.AddCluster(sandbox.ClusterSpec{Name: fmt.Sprint("neighbour", n)})
		s.neighbours = append(s.neighbours, neighbour)
		if n > 1 && n < 6 {
			continue
		}
		role := s.somePodRole()
		switch s.IntN(4) {
		case 0:
			neighbour.AddAddon(sandbox.Addon{Name: ebs, Associations: map[string]string{ebsAccount: role}})
		case 1:
			neighbour.AddAddon(sandbox.Addon{Name: ebs, Status: "UPDATE_FAILED", OldPodRole: role})
			neighbour.EditAddon(ebs, func(a *sandbox.Addon) { a.Status = pick(s.dice, "UPDATE_FAILED", "ACTIVE", "DEGRADED") })
		case 2:
			s.lateUses = append(s.lateUses, func() {
				neighbour.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: "late", RoleARN: role})
			})
		}
	}
}

// addWorkloads adds pods for the standalone associations, and some that borrow an IRSA role.
func (s *scene) addWorkloads() {
	for _, account := range []string{"a-b", "api", "web"} {
		if !s.oneIn(4) {
			s.prod.AddWorkload(sandbox.Workload{Namespace: "apps", Name: account, Kind: pick(s.dice, "Deployment", "StatefulSet", "DaemonSet", "Job")})
		}
	}
	if len(s.wideRoles) == 0 || s.oneIn(2) {
		return
	}
	role, borrower := pick(s.dice, s.wideRoles...), sandbox.Workload{Namespace: "backup", Name: "velero"}
	annotate := func(arn string) {
		s.prod.AddServiceAccount(sandbox.ServiceAccount{Namespace: "backup", Name: "velero", Annotations: map[string]string{roleAnnotation: arn}})
	}
	switch s.IntN(4) {
	case 0:
		annotate(role)
	case 1:
		annotate(role)
		s.prod.AddWorkload(borrower)
		annotate("")
	case 2:
		borrower.OwnRole, borrower.Kind = role, pick(s.dice, "Deployment", "CronJob")
		s.held = append(s.held, role)
		s.prod.AddWorkload(borrower)
	case 3:
		s.lateUses = append(s.lateUses, func() { annotate(role) })
	}
}

func (s *scene) leaveStack(name string) {
	stack := s.stackFor(name, pick(s.dice, "", accountsOf[name][0]), route53)
	if _, exists := s.Stacks()[stack.Name]; exists {
		return
	}
	stack.Status = pick(s.dice, "CREATE_COMPLETE", "CREATE_IN_PROGRESS", "ROLLBACK_COMPLETE", "DELETE_FAILED", "UPDATE_ROLLBACK_COMPLETE")
	if s.oneIn(4) {
		stack.Status, stack.Tags = "CREATE_COMPLETE", map[string]string{"owner": "someone else"}
		s.foreignStacks = append(s.foreignStacks, stack.Name)
	}
	s.AddStack(stack)
}

func (s *scene) writeFile(names []string) {
	s.file = apis.New("prod", "")
	s.file.Addons = []apis.Addon{}
	s.file.AddonsConfig.AutoApplyPodIdentityAssociations = s.oneIn(2)
	if s.planning.Prune = s.oneIn(4); s.planning.Prune {
		s.file.Metadata.Annotations = map[string]string{apis.AnnotationOwner: "platform"}
		s.file.IAM.PodIdentityAssociations, s.file.IAM.ServiceAccounts = []apis.Association{}, []apis.ServiceAccount{}
		names = names[s.IntN(2):]
	}
	for _, name := range names {
		s.file.Addons = append(s.file.Addons, s.entry(name))
	}
	for _, account := range []string{"a-b", "api"} {
		if s.oneIn(5) {
			association := s.association(account)
			association.Namespace = "apps"
			s.file.IAM.PodIdentityAssociations = append(s.file.IAM.PodIdentityAssociations, association)
		}
	}
	for _, name := range irsaAccounts {
		if s.oneIn(4) {
			s.file.IAM.ServiceAccounts = append(s.file.IAM.ServiceAccounts, s.serviceAccount(name))
		}
	}
	s.file = s.load(apis.YAML(s.file))
}

func (s *scene) association(account string) apis.Association {
	if s.oneIn(3) {
		return apis.Association{ServiceAccountName: account, RoleARN: s.somePodRole()}
	}
	return apis.Association{ServiceAccountName: account, PermissionPolicyARNs: s.dice.policies()}
}

func (s *scene) entry(name string) apis.Addon {
	entry := apis.Addon{Name: name, Version: pick(s.dice, "", "latest", "default")}
	if s.oneIn(5) {
		entry.Tags = map[string]string{"team": "b"}
	}
	switch kind := s.IntN(8); {
	case accountsOf[name] == nil || kind == 0:
	case kind == 1:
		entry.PodIdentityAssociations, entry.ServiceAccountRoleARN = []apis.Association{}, pick(s.dice, "", apis.None)
	case kind == 2:
		entry.PodIdentityAssociations, entry.ServiceAccountRoleARN = []apis.Association{}, s.ownRole(s.prod.IRSATrust("", ""))
	case kind == 3:
		entry.PodIdentityAssociations, entry.AttachPolicyARNs = []apis.Association{}, s.dice.policies()
	case kind == 4:
		entry.UseDefaultPodIdentityAssociations = true
	default:
		for _, account := range s.some(accountsOf[name]) {
			entry.PodIdentityAssociations = append(entry.PodIdentityAssociations, s.association(account))
		}
	}
	return entry
}

// editByHand changes or deletes a role behind its stack's back.
func (s *scene) editByHand() {
	var roles []string
	for _, name := range s.stackNames() {
		if stack := s.Stacks()[name]; stack.Status == "CREATE_COMPLETE" && stack.RoleARN != "" && !slices.Contains(s.held, stack.RoleARN) {
			roles = append(roles, stack.RoleARN)
		}
	}
	if len(roles) == 0 || !s.oneIn(3) {
		return
	}
	role := pick(s.dice, roles...)
	s.edited = append(s.edited, role)
	switch s.IntN(4) {
	case 0:
		s.DeleteRole(role)
	case 1:
		s.EditRole(role, func(r *sandbox.Role) { r.Managed = nil })
	case 2:
		s.gained = append(s.gained, role)
		s.EditRole(role, func(r *sandbox.Role) { r.Trust = document(deployer) })
	case 3:
		s.gained = append(s.gained, role)
		s.EditRole(role, func(r *sandbox.Role) { r.Trust = strings.Replace(r.Trust, "[", "["+deployer+",", 1) })
	}
	s.allowWarning("it also trusts")
}

// checkHandEdits wants what was added to be there still, and an audit to find nothing lacking in what the file declares.
func (s *scene) checkHandEdits() {
	for _, role := range s.gained {
		s.equal(role+" trusts the deployer", strings.Contains(s.Roles()[role].Trust, "role/deployer"), true)
	}
	var declared []string
	for _, entry := range s.file.Addons {
		for _, account := range accountsOf[entry.Name] {
			if entry.IRSAField() != "" || entry.UseDefaultPodIdentityAssociations {
				declared = append(declared, s.addon(entry.Name).Namespace+"/"+account)
			}
		}
	}
	for _, finding := range s.audit().Findings {
		isLacking := finding.Code == "role-missing" || strings.Contains(finding.Message, "lacks what its stack declares")
		if isLacking && slices.Contains(declared, finding.Subject) {
			s.Errorf("%v, for:\n%s", finding, apis.YAML(s.file))
		}
	}
}
