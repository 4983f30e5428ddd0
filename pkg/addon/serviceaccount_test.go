package addon_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
)

const (
	s3Policy, sqsPolicy = policy + "AmazonS3ReadOnlyAccess", policy + "AmazonSQSFullAccess"

	readsS3   = "attachPolicyARNs: [" + s3Policy + "]"
	web       = "metadata: {name: web, namespace: apps}"
	webEntry  = web + ", " + readsS3
	webStack  = "eksctl-prod-addon-iamserviceaccount-apps-web"
	managedBy = "app.kubernetes.io/managed-by"

	accountTag     = "alpha.eksctl.io/iamserviceaccount-name"
	associationTag = "alpha.eksctl.io/podidentityassociation-name"
)

func accounts(entries ...string) string {
	if len(entries) == 0 {
		return "iam:\n  serviceAccounts: []\n"
	}
	return "iam:\n  serviceAccounts:\n  - {" + strings.Join(entries, "}\n  - {") + "}\n"
}

// webOnIRSA is apps/web as eksctl makes it, with a workload. It returns the role.
func (w *world) webOnIRSA(spec sandbox.Workload) string {
	role := w.prod.AddIRSAAccount("apps", "web", s3Policy)
	spec.Namespace, spec.Name = "apps", "web"
	w.prod.AddWorkload(spec)
	return role
}

func (w *world) chartsAccount(role string) {
	spec := sandbox.ServiceAccount{Namespace: "apps", Name: "web", Manager: "helm", Labels: map[string]string{managedBy: "Helm"}}
	if role != "" {
		spec.Annotations = map[string]string{roleAnnotation: role}
	}
	w.prod.AddServiceAccount(spec)
}

func (w *world) annotation(key string) string {
	return w.prod.ServiceAccounts()[key].Annotations[roleAnnotation]
}

func (w *world) hasAccount(key string) bool { return w.prod.ServiceAccounts()[key].Name != "" }

func (w *world) ownIRSARole(name string) string {
	return w.AddRole(sandbox.Role{Name: name, Trust: w.prod.IRSATrust("apps", "web")})
}

// ways says how pods can get a role.
func (w *world) ways(role string) (ways []string) {
	for way, principal := range map[string]string{"IRSA": w.prod.Issuer(), "pod identity": "pods.eks.amazonaws.com"} {
		if strings.Contains(w.Roles()[role].Trust, principal) {
			ways = append(ways, way)
		}
	}
	slices.Sort(ways)
	return ways
}

func TestAServiceAccountIsMadeAsEksctlMakesIt(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converges(accounts("metadata: {name: web, namespace: apps, labels: {team: shop}, annotations: {note: x}}, tags: {team: shop}, " + readsS3))
		made, theirs := w.Stacks()[webStack], w.prod.ServiceAccountStack("apps", "web", s3Policy)
		theirs.Tags["team"], theirs.Tags["alpha.eksctl.io/eksctl-version"] = "shop", "0.231.0+addonctl"
		w.equal("tags", made.Tags, theirs.Tags)
		w.equal("protected", made.Protected, true)
		var got, want any
		w.equal("errors", errors.Join(json.Unmarshal([]byte(strings.Replace(made.Template, "addonctl]", "eksctl]", 1)), &got), json.Unmarshal([]byte(theirs.Template), &want)), nil)
		w.equal("template", strings.NewReplacer("[", "", "]", "").Replace(fmt.Sprint(got)), strings.NewReplacer("[", "", "]", "").Replace(fmt.Sprint(want)))
		w.equal("service account", w.prod.ServiceAccounts()["apps/web"], sandbox.ServiceAccount{
			Namespace: "apps", Name: "web", Labels: map[string]string{managedBy: "eksctl", "team": "shop"},
			Annotations: map[string]string{roleAnnotation: made.RoleARN, "note": "x"},
		})
	})
}

func TestEksctlsServiceAccountIsChangedInPlace(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.webOnIRSA(sandbox.Workload{})
		w.planning.Restart = true
		w.equal("writes", w.succeeds(accounts(webEntry)).writes(), []string(nil))
		w.converges(accounts(web + ", attachPolicyARNs: [" + sqsPolicy + "]"))
		w.equal("policies", w.policies(role), []string{sqsPolicy})
		w.equal("restarts", w.restarts("apps", "web"), 0)
		w.refuses(accounts(webEntry+", roleName: other"), "is immutable")
	})
}

func TestAServiceAccountGoesFromOurRoleToAnotherAndBack(t *testing.T) {
	inWorld(t, func(w *world) {
		old, own := w.webOnIRSA(sandbox.Workload{}), w.ownIRSARole("own")
		swap := accounts(web + ", attachRoleARN: " + own)
		w.says(w.converges(swap), "add --restart", "run on it")
		w.planning.Restart = true
		w.converges(swap)
		w.equal("identities", w.prod.Identities("apps", "web"), []string{own})
		w.equal("the old role exists", w.exists(old), false)
		w.converges(accounts(webEntry)) // it needs no override, as addonctl set that annotation
		w.equal("identities", w.prod.Identities("apps", "web"), []string{w.Stacks()[webStack].RoleARN})
	})
}

func TestARoleThatSomethingElseGaveIsNotReplaced(t *testing.T) {
	inWorld(t, func(w *world) {
		theirs := w.ownIRSARole("theirs")
		w.chartsAccount(theirs)
		w.refuses(accounts(webEntry), "role/theirs", "--override-existing-serviceaccounts")
		w.refuses(accounts(web+", attachRoleARN: "+w.ownIRSARole("mine")), "role/theirs")
		w.equal("writes", w.succeeds(accounts(web+", attachRoleARN: "+theirs)).writes(), []string(nil))
		w.planning.OverrideServiceAccounts = true
		w.converges(accounts(webEntry))
		w.equal("labels", w.prod.ServiceAccounts()["apps/web"].Labels, map[string]string{managedBy: "Helm"})
	})
}

func TestARoleOfYourOwnIsChecked(t *testing.T) {
	inWorld(t, func(w *world) {
		w.refuses(accounts(web+", attachRoleARN: arn:aws:iam::111122223333:role/gone"), "does not exist")
		w.refuses(accounts("metadata: {name: other}, attachRoleARN: "+w.ownIRSARole("own")), "do not admit")
		w.says(w.converges(accounts(web+", attachRoleARN: arn:aws:iam::444455556666:role/far")), "in another account")
	})
}

func TestWritesToServiceAccountsAreCheckedFirst(t *testing.T) {
	for _, denied := range []string{"kubernetes", "kubernetes:CreateServiceAccount", "kubernetes:CreateNamespace"} {
		inWorld(t, func(w *world) {
			w.SetDenied(denied)
			w.refuses(accounts(webEntry), "Kubernetes", "--skip iamserviceaccount")
			w.converges(accounts(webEntry + ", roleOnly: true"))
			w.equal("it exists", w.hasAccount("apps/web"), false)
		})
	}
}

func TestWithoutKubernetesARoleStillChanges(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.webOnIRSA(sandbox.Workload{})
		w.withoutKubernetes()
		w.says(w.converges(accounts(web+", attachPolicyARNs: ["+sqsPolicy+"]")), "did not check the service accounts")
		w.equal("policies", w.policies(role), []string{sqsPolicy})
		w.refuses(accounts(web+", attachRoleARN: "+w.ownIRSARole("own")), "has to be written")
		w.planning.Mode = addon.Delete
		w.refuses(accounts(webEntry), "has to be written")
		w.says(w.converges(accounts(webEntry+", roleOnly: true")), "only Kubernetes can show")
	})
}

func TestAnAddonWinsOverAnEntryForItsServiceAccount(t *testing.T) {
	const entry = "metadata: {name: ebs-csi-controller-sa, namespace: kube-system}, attachPolicyARNs: [" + newEBS + "]"
	const key, stack = "kube-system/" + ebsAccount, "eksctl-prod-addon-iamserviceaccount-kube-system-" + ebsAccount
	inWorld(t, func(w *world) {
		w.says(w.converges("addons: [{name: aws-ebs-csi-driver, attachPolicyARNs: ["+oldEBS+"]}]\n"+accounts(entry)), "counts as roleOnly")
		w.equal("annotation", w.annotation(key), w.addon(ebs).IRSARole)
	})
	inWorld(t, func(w *world) {
		r := w.converges("addons: [{name: aws-ebs-csi-driver}]\n" + accounts(entry))
		w.equal("the last write", r.writes()[len(r.writes())-1], "CreateAddon")
		w.equal("identities", w.prod.Identities("kube-system", ebsAccount), []string{w.Stacks()[stack].RoleARN})
		w.equal("stacks", w.stackNames(), []string{stack})
	})
	inWorld(t, func(w *world) {
		w.converges("addons: [{name: aws-ebs-csi-driver}]\n" + accounts(entry+", roleOnly: true"))
		w.equal("the add-on's default role", w.policies(w.addon(ebs).IRSARole), []string{oldEBS})
	})
	inWorld(t, func(w *world) {
		const role = "arn:aws:iam::111122223333:role/ebs"
		w.converges("addons: [{name: aws-ebs-csi-driver, serviceAccountRoleARN: " + role + "}]\n" + accounts(entry+", roleOnly: true, roleName: ebs"))
		w.equal("identities", w.prod.Identities("kube-system", ebsAccount), []string{role})
	})
}

func TestASubjectPatternIsNarrowedOnlyOnceNothingNeedsIt(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converges(accounts(webEntry + ", subjectPattern: 'web*'"))
		role := w.annotation("apps/web")
		w.prod.AddServiceAccount(sandbox.ServiceAccount{Namespace: "apps", Name: "web2", Annotations: map[string]string{roleAnnotation: role}})
		r := w.succeeds(accounts(webEntry))
		w.says(r, "its role trusts apps:web*, which the entry leaves out")
		w.equal("writes", r.writes(), []string(nil))

		narrow := accounts(webEntry + ", subjectPattern: web")
		w.says(w.converges(narrow), "apps/web2 names it")
		w.equal("the pattern stays", strings.Contains(w.Roles()[role].Trust, "web*"), true)
		w.prod.AddServiceAccount(sandbox.ServiceAccount{Namespace: "apps", Name: "web2"})
		w.converges(narrow)
		w.equal("the pattern stays", strings.Contains(w.Roles()[role].Trust, "web*"), false)
		w.equal("ways", w.ways(role), []string{"IRSA"})
	})
}

func TestPruneDeletesOnlyWhatBearsEksctlsLabel(t *testing.T) {
	inWorld(t, func(w *world) {
		w.chartsAccount("")
		w.prod.AddIRSAAccount("apps", "unowned", s3Policy)
		w.prod.AddIRSAAccount("apps", "made", s3Policy)
		w.prod.AddWorkload(sandbox.Workload{Namespace: "apps", Name: "made"})
		far := "attachRoleARN: arn:aws:iam::444455556666:role/far"
		w.allowWarning("in another account")
		w.converges(ownedByPlatform + accounts("metadata: {name: web, namespace: apps, labels: {team: a}}, "+readsS3,
			"metadata: {name: made, namespace: apps}, "+readsS3, "metadata: {name: far}, "+far, "metadata: {name: bound}, "+far))
		w.prod.AddAssociation(sandbox.Association{Namespace: "default", ServiceAccount: "bound", RoleARN: w.AddRole(sandbox.Role{Name: "own"})})

		w.planning.Prune = true
		w.says(w.converges(ownedByPlatform+accounts()), "Deployment apps/made", "a pod identity association names it")
		w.equal("the chart's", w.prod.ServiceAccounts()["apps/web"], sandbox.ServiceAccount{Namespace: "apps", Name: "web", Labels: map[string]string{managedBy: "Helm"}})
		w.equal("they exist", []bool{w.hasAccount("apps/made"), w.hasAccount("default/far"), w.hasAccount("default/bound")}, []bool{false, false, true})
		w.equal("annotation", w.annotation("default/bound"), "")
		w.equal("stacks", w.stackNames(), []string{"eksctl-prod-addon-iamserviceaccount-apps-unowned"})
	})
}

func TestADeleteLeavesTheServiceAccountOfAnAddon(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.prod.AddIRSAAccount("kube-system", cniAccount, cniPolicy)
		w.prod.AddAddon(sandbox.Addon{Name: cni})
		w.planning.Mode = addon.Delete
		w.says(w.converges(accounts("metadata: {name: aws-node, namespace: kube-system}, "+readsS3)), "add-on vpc-cni may run as it", "run on it")
		w.equal("they exist", []bool{w.hasAccount("kube-system/aws-node"), w.exists(role)}, []bool{true, true})
	})
}

func TestOnlyMissingDeletesWhatTheFileDoesNotList(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, name := range []string{"web", "gone", "spared"} {
			w.prod.AddIRSAAccount("apps", name, s3Policy)
		}
		w.prod.AddIRSAAccount("kube-system", cniAccount, cniPolicy)
		w.planning = addon.Options{Mode: addon.Delete, Only: addon.KindServiceAccount, OnlyMissing: true, Exclude: []string{"*spared"}}
		w.equal("changes", len(w.converges(accounts(webEntry)).plan.Changes), 1)
		w.equal("what is left", []any{w.hasAccount("apps/gone"), len(w.Stacks())}, []any{false, 3})
	})
}

func TestCreateFinishesAKilledRunAndLeavesTheRest(t *testing.T) {
	inWorld(t, func(w *world) {
		w.planning = addon.Options{Mode: addon.UpdateOnly, Only: addon.KindServiceAccount}
		w.refuses(accounts(webEntry), "never creates")
		w.chartsAccount(w.ownIRSARole("theirs"))
		w.planning.Mode, w.planning.OverrideServiceAccounts = addon.CreateOnly, true
		w.killedAfter("CreateStack", accounts(webEntry))
		w.Settle()
		w.allowWarning("is left alone")
		w.converges(accounts(webEntry))
		w.equal("policies", w.policies(w.annotation("apps/web")), []string{s3Policy})
		w.equal("writes", w.succeeds(accounts(web+", attachPolicyARNs: ["+sqsPolicy+"]")).writes(), []string(nil))
	})
}

func TestAPlanInFormat1LeavesServiceAccountsAlone(t *testing.T) {
	inWorld(t, func(w *world) {
		w.webOnIRSA(sandbox.Workload{})
		w.planning.Skip = addon.KindServiceAccount
		w.save(webMoved)
		// Format 1 kept no more of an entry than this.
		w.saved.Config = bytes.Replace(w.saved.Config, []byte(`"iam":{`), []byte(`"iam":{"serviceAccounts":[{"metadata":{"name":"new"}}],`), 1)
		w.saved.Options.Skip, w.saved.SawServiceAccounts = "", false
		w.allowWarning("add --restart")
		w.succeeds(webMoved)
		w.equal("stacks", w.stackNames(), []string{webStack, "eksctl-prod-podidentityrole-apps-web"})
		w.equal("it exists", w.hasAccount("default/new"), false)
	})
}
