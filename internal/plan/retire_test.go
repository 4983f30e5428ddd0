package plan

import (
	"cmp"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/apis"
)

// retirementCase starts from an old role of external-dns that may go: the add-on is healthy on another, through pod identity.
type retirementCase struct {
	*fixture
	stack *state.Stack
	key   policy.Key
	run   *RunRoles
	// users begins with external-dns. green is a neighbour's.
	users, green []state.User
	rollingBack  []state.ID
	sawPods      bool
}

var ebsID, apiID = state.AddonID(ebsCSI), state.AssociationID("apps", "api")

var dnsAccount, otherAccount = state.Account{Namespace: dns, Name: dns}, state.Account{Namespace: "backup", Name: "velero"}

// seePods makes Kubernetes readable. Each pod's service account exists.
func (c *retirementCase) seePods(running ...state.Pod) *state.Pods {
	found := &state.Pods{Annotations: map[state.Account]string{}, ByAccount: map[state.Account][]state.Pod{}}
	for _, pod := range running {
		found.Annotations[pod.Account], found.ByAccount[pod.Account] = "", append(found.ByAccount[pod.Account], pod)
	}
	c.Pods.Put(state.AllNamespaces, found)
	c.WorkloadLists.Put(state.AllNamespaces, state.WorkloadList{})
	return found
}

func (c *retirementCase) irsaPod(account state.Account) state.Pod {
	return state.Pod{Account: account, Roles: []policy.Key{c.key}, OnIRSA: true}
}

func podIdentityPod(account state.Account, age time.Duration) state.Pod {
	return state.Pod{Account: account, OnPodIdentity: true, Created: now.Add(-age)}
}

func (c *retirementCase) addChangedAssociation(age time.Duration) {
	c.users = append(c.users, state.User{
		ID: apiID, Modified: now.Add(-age), Associations: map[state.Account]state.Identity{apiID.Account(): state.ChangedAt(now.Add(-age))},
	})
}

func update(status types.UpdateStatus, age time.Duration) *state.Update {
	return &state.Update{Status: status, Created: now.Add(-age)}
}

func failedEBS(status types.AddonStatus, age time.Duration) state.User {
	return state.User{ID: ebsID, Status: status, LastUpdate: update(types.UpdateStatusFailed, age)}
}

func (c *retirementCase) trust(statement string) apis.PolicyDocument {
	tree, err := values.Parse("Statement: [{Effect: Allow, Action: 'sts:*', " + statement + "}]")
	c.equal("error", err, nil)
	return apis.PolicyDocument(tree)
}

func (c *retirementCase) declareTrust(statement string) {
	c.stack.Role.Trust = c.trust(statement)
	c.Roles.Put(c.stack.Name, &policy.Role{Trust: c.stack.Role.Trust})
}

func (c *retirementCase) trustSubjects(operator, subjects string) {
	c.declareTrust("Principal: {Federated: " + c.Cluster().ProviderARN() + "}, Condition: {" + operator + ": {'oidc.example/id/1:sub': " + subjects + "}}")
}

type retirementRow struct {
	name    string
	method  policy.Method
	arrange func(*retirementCase)
	want    ReasonCode // "" if the role may go
}

const pods, irsa, active = policy.PodIdentity, policy.IRSA, types.AddonStatusActive

var retirementRows = []retirementRow{
	{"nothing holds it", pods, func(*retirementCase) {}, ""},
	{"the add-on has moved off IRSA", irsa, func(*retirementCase) {}, ""},
	{"the stack has no role", pods, func(c *retirementCase) { c.stack.RoleARN, c.users[0].Status = "", types.AddonStatusUpdating }, ""},
	{"the role was deleted by hand", pods, func(c *retirementCase) { c.Roles.Set(c.stack.Name, state.Fact[*policy.Role]{}) }, ""},

	{"another cluster's tags", pods, func(c *retirementCase) { c.stack.Subject = nil }, NotOurs},
	{"another owner tag", pods, func(c *retirementCase) { c.stack.Tags[apis.AnnotationOwner] = "others" }, NotOurs},
	{"more than a role in the stack", pods, func(c *retirementCase) { c.stack.Role, c.stack.TemplateError = nil, errors.New("a bucket") }, UnknownTemplate},
	{"a role of another name in the stack", pods, func(c *retirementCase) {
		c.stack.RoleARN, c.stack.Role, c.stack.TemplateError = "", nil, errors.New("no Role1")
	}, UnknownTemplate},
	{"an attached policy", pods, func(c *retirementCase) { c.Grants.Put(c.stack.Name, policy.Grants{Managed: []string{policyB}}) }, PolicyAttached},
	{"an inline policy", pods, func(c *retirementCase) { c.Grants.Put(c.stack.Name, policy.AllowActions([]string{"s3:*"})) }, InlinePolicyAdded},
	{"trust added by hand", pods, func(c *retirementCase) {
		c.Roles.Put(c.stack.Name, &policy.Role{Trust: c.trust("Principal: {AWS: deployer}")})
	}, TrustsOthers},
	{"another cluster's provider", irsa, func(c *retirementCase) { c.declareTrust("Principal: {Federated: other}") }, TrustsOthers},
	{"an instance profile", pods, func(c *retirementCase) { c.Profiles.Put(c.stack.Name, []state.InstanceProfile{{Name: "nodes"}}) }, InInstanceProfile},
	{"the cluster's own profile", pods, func(c *retirementCase) { c.Profiles.Put(c.stack.Name, []state.InstanceProfile{{OwnedByCluster: true}}) }, ""},
	{"IAM is denied", pods, func(c *retirementCase) { c.Roles.Set(c.stack.Name, state.Fact[*policy.Role]{Denied: denial}) }, Unreadable},

	{"a file names it", pods, func(c *retirementCase) {
		c.run.addFile(c.config("iam: {podIdentityAssociations: [{namespace: a, serviceAccountName: b, roleARN: "+c.stack.RoleARN+"}]}"), "green", Options{})
	}, NamedInFile},
	{"a file names it in an entry that is deleted", pods, func(c *retirementCase) {
		c.run.addFile(c.config("addons: [{name: adot, serviceAccountRoleARN: "+c.stack.RoleARN+"}]"), "", Options{Mode: Delete})
	}, ""},
	{"a file names it outside the noun of a delete", pods, func(c *retirementCase) {
		c.run.addFile(c.config("addons: [{name: adot, serviceAccountRoleARN: "+c.stack.RoleARN+"}]"), "", Options{Mode: Delete, Only: state.KindAssociation})
	}, NamedInFile},
	{"an association names it", pods, func(c *retirementCase) { c.users = append(c.users, state.User{ID: apiID, Roles: []policy.Key{c.key}}) }, InUse},
	{"an add-on that was to leave it is rolled back", pods, func(c *retirementCase) { c.rollingBack = []state.ID{ebsID} }, MayRollBack},
	{"a cluster of another region had it", pods, func(c *retirementCase) {
		c.run.addDistantCluster(&Plan{Cluster: c.Cluster(), Changes: []*Change{{rolesBefore: []policy.Key{c.key}}}})
	}, InUse},

	{"its add-on is degraded", pods, func(c *retirementCase) { c.users[0].Status = types.AddonStatusDegraded }, AddonUnhealthy},
	{"its add-on's update failed, though it is active", pods, func(c *retirementCase) { c.users[0].LastUpdate = update(types.UpdateStatusFailed, time.Hour) }, UpdateUnfinished},
	{"another add-on's update failed", pods, func(c *retirementCase) { c.users = append(c.users, failedEBS(types.AddonStatusDeleting, time.Hour)) }, UpdateUnfinished},
	{"that was 6 hours ago", pods, func(c *retirementCase) { c.users = append(c.users, failedEBS(active, 6*time.Hour)) }, ""},
	{"time never frees an IRSA role", irsa, func(c *retirementCase) { c.users = append(c.users, failedEBS(active, 99*time.Hour)) }, UpdateUnfinished},
	{"an update has run for 6 hours", pods, func(c *retirementCase) { c.users[0].LastUpdate = update(types.UpdateStatusInProgress, 6*time.Hour) }, UpdateUnfinished},
	{"that add-on is known to have had other roles", pods, func(c *retirementCase) {
		c.users, c.run.earlier[userKey{id: ebsID}] = append(c.users, failedEBS(active, 0)), []policy.Key{"another"}
	}, ""},
	{"another add-on is degraded, but not by an update", pods, func(c *retirementCase) {
		c.users = append(c.users, state.User{ID: ebsID, Status: types.AddonStatusDegraded})
	}, ""},
	{"another add-on is degraded since its update", pods, func(c *retirementCase) {
		c.users = append(c.users, state.User{ID: ebsID, Status: types.AddonStatusDegraded, LastUpdate: update(types.UpdateStatusSuccessful, time.Hour)})
	}, AddonUnhealthy},
	{"an association was modified", pods, func(c *retirementCase) {
		c.users = append(c.users, state.User{ID: apiID, Modified: now.Add(-5 * time.Hour)})
	}, CredentialsCached},
	{"that was 6 hours ago too", pods, func(c *retirementCase) {
		c.users = append(c.users, state.User{ID: apiID, Modified: now.Add(-6 * time.Hour)})
	}, ""},
	{"it is known to have had another role", pods, func(c *retirementCase) {
		c.users, c.run.earlier[userKey{id: apiID}] = append(c.users, state.User{ID: apiID, Modified: now}), []policy.Key{"another"}
	}, ""},
	{"an association cannot have had an IRSA role", irsa, func(c *retirementCase) { c.users = append(c.users, state.User{ID: apiID, Modified: now}) }, ""},

	{"another add-on's preserved pods", irsa, func(c *retirementCase) { c.stack.Tags[state.TagPreserved] = "adot" }, PreservedForOther},
	{"its add-on is gone, and it is protected", irsa, func(c *retirementCase) { c.users = nil }, MayBePreserved},
	{"its add-on is gone, and it is not", irsa, func(c *retirementCase) { c.users, c.stack.Protected = nil, false }, ""},
	{"it trusts every pod", irsa, func(c *retirementCase) { c.declareTrust("Principal: {Federated: " + c.Cluster().ProviderARN() + "}") }, TrustsOtherAccounts},
	{"it trusts the namespace", irsa, func(c *retirementCase) { c.trustSubjects("StringLike", "'system:serviceaccount:external-dns:*'") }, TrustsOtherAccounts},
	{"it trusts the name in any namespace", irsa, func(c *retirementCase) { c.trustSubjects("StringLike", "'system:serviceaccount:*:external-dns'") }, TrustsOtherAccounts},
	{"it trusts a second account", irsa, func(c *retirementCase) {
		c.trustSubjects("StringEquals", "['system:serviceaccount:external-dns:external-dns', 'system:serviceaccount:backup:velero']")
	}, TrustsOtherAccounts},
	{"the add-on has another IRSA role", irsa, func(c *retirementCase) { c.users[0].Associations = nil }, PodsNotReplaced},

	{"an annotation names it", irsa, func(c *retirementCase) { c.seePods().Annotations[otherAccount] = c.stack.RoleARN }, Annotated},
	{"an annotation names it in other letters and with a path", pods, func(c *retirementCase) {
		c.seePods().Annotations[otherAccount] = rolePath + "team/" + strings.ToUpper(c.stack.Name)
	}, Annotated},
	{"a container has it", irsa, func(c *retirementCase) { c.seePods(c.irsaPod(otherAccount)) }, HeldByPods},
	{"a workload with no pod has it in its template", irsa, func(c *retirementCase) {
		c.seePods()
		c.WorkloadLists.Put(state.AllNamespaces, state.WorkloadList{All: []*state.Workload{{Template: c.irsaPod(otherAccount)}}})
	}, NamedInTemplate},
	{"a pod that it trusts takes its role from a ConfigMap", irsa, func(c *retirementCase) { c.seePods(state.Pod{Account: dnsAccount, HasHiddenRole: true}) }, HiddenRole},
	{"one that it does not trust does", irsa, func(c *retirementCase) { c.seePods(state.Pod{Account: otherAccount, HasHiddenRole: true}) }, ""},
	{"a terminating pod has it", irsa, func(c *retirementCase) {
		pod := c.irsaPod(dnsAccount)
		pod.Deadline = now
		c.seePods(pod)
	}, HeldByPods},
	{"no pod has it, though it trusts every pod", irsa, func(c *retirementCase) {
		c.declareTrust("Principal: {Federated: " + c.Cluster().ProviderARN() + "}")
		c.seePods()
	}, ""},
	{"no pod has it, though the add-on is on another IRSA role", irsa, func(c *retirementCase) { c.users[0].Associations = nil; c.seePods() }, ""},
	{"no pod was preserved after all", irsa, func(c *retirementCase) { c.users, c.stack.Tags[state.TagPreserved] = nil, "adot"; c.seePods() }, ""},
	{"the preserved pods of its add-on", irsa, func(c *retirementCase) { c.users = nil; c.seePods(c.irsaPod(dnsAccount)) }, HeldByPods},
	{"pods that the delete of its add-on cut off", irsa, func(c *retirementCase) { c.users = nil; clear(c.seePods(c.irsaPod(dnsAccount)).Annotations) }, ""},
	{"another pod whose service account is gone", irsa, func(c *retirementCase) { c.users = nil; clear(c.seePods(c.irsaPod(otherAccount)).Annotations) }, HeldByPods},
	{"a pod from before its add-on's change", pods, func(c *retirementCase) { c.seePods(podIdentityPod(dnsAccount, time.Hour)) }, CachedByPods},
	{"a pod whose association the add-on dropped", pods, func(c *retirementCase) {
		c.users[0].Associations = nil
		c.seePods(podIdentityPod(dnsAccount, time.Hour))
	}, CachedByPods},
	{"such a pod in kube-system, whatever its account is called", pods, func(c *retirementCase) {
		c.users[0].Associations, c.users[0].Namespace = nil, state.KubeSystem
		c.seePods(podIdentityPod(state.Account{Namespace: state.KubeSystem, Name: "collector"}, time.Hour))
	}, CachedByPods},
	{"such a pod of another add-on, which is known to have had another role", pods, func(c *retirementCase) {
		c.users[0].Associations, c.users[0].Namespace = nil, state.KubeSystem
		c.users = append(c.users, state.User{ID: ebsID, Namespace: state.KubeSystem, LastUpdate: c.users[0].LastUpdate})
		c.run.earlier[userKey{id: ebsID}] = []policy.Key{"another"}
		c.seePods(podIdentityPod(state.Account{Namespace: state.KubeSystem, Name: "ebs-csi-controller-sa"}, time.Hour))
	}, ""},
	{"a pod from 9 s after an association's change", pods, func(c *retirementCase) {
		c.addChangedAssociation(time.Minute)
		c.seePods(podIdentityPod(apiID.Account(), 51*time.Second))
	}, CachedByPods},
	{"a pod from 10 s after it", pods, func(c *retirementCase) {
		c.addChangedAssociation(time.Minute)
		c.seePods(podIdentityPod(apiID.Account(), 50*time.Second))
	}, ""},
	{"an old pod, 6 hours after the change", pods, func(c *retirementCase) {
		c.addChangedAssociation(6 * time.Hour)
		c.seePods(podIdentityPod(apiID.Account(), 9*time.Hour))
	}, ""},
	{"an old pod that is known to have had another role", pods, func(c *retirementCase) {
		c.addChangedAssociation(time.Minute)
		c.run.earlier[userKey{id: apiID}] = []policy.Key{"another"}
		c.seePods(podIdentityPod(apiID.Account(), time.Hour))
	}, ""},
	{"another add-on's update failed, but it has no old pod", pods, func(c *retirementCase) { c.users = append(c.users, failedEBS(active, 0)); c.seePods() }, ""},
	{"its add-on is degraded, though it has no old pod", pods, func(c *retirementCase) { c.users[0].Status = types.AddonStatusDegraded; c.seePods() }, AddonUnhealthy},
	{"a service account's role, with no pods to go by", irsa, func(c *retirementCase) { c.stack.Subject = new(state.AccountSubject(dnsAccount)) }, PodsUnread},
	{"the plan saw pods, and they can no longer be read", irsa, func(c *retirementCase) { c.sawPods = true }, Unreadable},

	{"a neighbour names it", pods, func(c *retirementCase) { c.green = []state.User{{ID: apiID, Roles: []policy.Key{c.key}}} }, InUse},
	{"a neighbour's update failed", pods, func(c *retirementCase) { c.green = []state.User{failedEBS(active, time.Hour)} }, UpdateUnfinished},
	{"a neighbour's association was modified", pods, func(c *retirementCase) { c.green = []state.User{{ID: apiID, Modified: now}} }, CredentialsCached},
	{"neighbours cannot be listed", pods, func(c *retirementCase) { c.Neighbours.Set("prod", state.Fact[[]string]{Denied: denial}) }, NeighboursUnlisted},
	{"a neighbour cannot be read", pods, func(c *retirementCase) {
		c.Neighbours.Put("prod", []string{"outpost"})
		c.Users.Set("outpost", state.Fact[[]state.User]{Denied: denial})
	}, Unreadable},
	{"no neighbour could assume an IRSA role", irsa, func(c *retirementCase) { c.Neighbours.Set("prod", state.Fact[[]string]{Denied: denial}) }, ""},
}

func TestCanDeleteRole(t *testing.T) {
	for _, row := range retirementRows {
		t.Run(row.name, func(t *testing.T) {
			c := &retirementCase{fixture: newFixture(t), run: &RunRoles{claims: map[policy.Key][]Reason{}, earlier: map[userKey][]policy.Key{}}}
			c.stack = c.addStack(row.method)
			c.key = policy.KeyOf(c.stack.RoleARN)
			c.users = []state.User{{ID: dnsID, Status: active, Namespace: dns, LastUpdate: update(types.UpdateStatusSuccessful, time.Minute)}}
			c.users[0].Associations = map[state.Account]state.Identity{dnsAccount: state.ChangedAt(now.Add(-time.Minute))}
			c.Pods.Set(state.AllNamespaces, state.Fact[*state.Pods]{Denied: denial})
			c.Neighbours.Put("prod", []string{"green"})
			c.Profiles.Put(c.stack.Name, nil)
			row.arrange(c)
			c.Users.Put("prod", c.users)
			c.Users.Put("green", c.green)

			var got ReasonCode
			r := Retirement{Stack: c.stack, Owner: cmp.Or(c.stack.Subject, new(state.IRSASubject(dns))).Owner, OwnerTags: []string{""}, Pods: dnsPods(irsa), sawPods: c.sawPods}
			for _, reason := range CanDeleteRole(r, Evidence{Snapshot: c.Snapshot, Run: c.run, RollingBack: c.rollingBack}) {
				got += reason.Code
				c.equal("the reason has a message", reason.String() != string(reason.Code), true)
			}
			c.equal("reason", got, row.want)
		})
	}
}

func TestEveryReasonHasARow(t *testing.T) {
	source, err := os.ReadFile("reason.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(`ReasonCode = "(.+)"`).FindAllStringSubmatch(string(source), -1) {
		if !slices.ContainsFunc(retirementRows, func(row retirementRow) bool { return string(row.want) == match[1] }) &&
			!slices.ContainsFunc(narrowingRows, func(row narrowingRow) bool { return string(row.endsMove) == match[1] }) {
			t.Errorf("no row gives %s", match[1])
		}
	}
}
