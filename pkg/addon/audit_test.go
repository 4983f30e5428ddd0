package addon_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

func (w *world) audit() *addon.Audit {
	w.Helper()
	first := len(w.Calls())
	audit, err := w.client().Audit(w.Context(), apis.New("prod", ""))
	if err != nil {
		w.Fatal(err)
	}
	w.equal("writes by an audit", writesIn(w.Calls()[first:]), []string(nil))
	return audit
}

func (w *world) findings() (found []string) {
	w.Helper()
	for _, finding := range w.audit().Findings {
		found = append(found, string(finding.Code)+" "+finding.Subject)
		w.equal("it has a message and a remedy", finding.Message != "" && finding.Remedy != "", true)
	}
	return found
}

func TestAnAuditListsEveryIdentity(t *testing.T) {
	inWorld(t, func(w *world) {
		role, dnsRole := w.webOnIRSA(sandbox.Workload{}), w.dnsOnOurRole()
		audit := w.audit()
		w.equal("findings and notes", len(audit.Findings)+len(audit.NotChecked), 0)
		text, _ := json.Marshal(audit.Identities)
		w.equal("identities", string(text), `[{"namespace":"apps","serviceAccount":"web","method":"IRSA","roleARN":"`+role+`","stack":"`+webStack+
			`","policies":["AmazonS3ReadOnlyAccess"],"workloads":[{"kind":"Deployment","namespace":"apps","name":"web"}]},`+
			`{"namespace":"external-dns","serviceAccount":"external-dns","method":"pod identity","addon":"external-dns","roleARN":"`+dnsRole+`","stack":"`+dnsStack+
			`","policies":["AmazonRoute53FullAccess"],"workloads":[{"kind":"Deployment","namespace":"external-dns","name":"external-dns"}]}]`)
	})
}

func TestWhatAnAuditFinds(t *testing.T) {
	edit := func(change func(*sandbox.Role)) func(*world, string) {
		return func(w *world, role string) { w.EditRole(role, change) }
	}
	ownRoleTrusting := func(statement string) func(*world, string) {
		return func(w *world, _ string) {
			own := w.AddRole(sandbox.Role{Name: "own", Trust: strings.Replace(sandbox.PodTrust, "[", "["+statement+",", 1)})
			w.prod.AddServiceAccount(sandbox.ServiceAccount{Namespace: "apps", Name: "other"})
			w.prod.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: "other", RoleARN: own})
		}
	}
	const github = `{"Effect":"Allow","Action":"sts:AssumeRoleWithWebIdentity","Principal":{"Federated":"arn:aws:iam::111122223333:oidc-provider/ci.example"},"Condition":{"StringEquals":`
	for name, c := range map[string]struct {
		arrange func(w *world, role string)
		want    []string
	}{
		"a deleted role":    {func(w *world, role string) { w.DeleteRole(role) }, []string{"role-missing apps/web"}},
		"a lost policy":     {edit(func(r *sandbox.Role) { r.Managed = nil }), []string{"role-drift apps/web"}},
		"an added admin":    {edit(func(r *sandbox.Role) { r.Managed = append(r.Managed, admin) }), []string{"admin-access apps/web", "role-drift apps/web"}},
		"an added boundary": {edit(func(r *sandbox.Role) { r.Boundary = boundary }), []string{"role-drift apps/web"}},
		"a lost trust":      {edit(func(r *sandbox.Role) { r.Trust = sandbox.PodTrust }), []string{"role-drift apps/web", "role-drift apps/web", "trust-mismatch apps/web"}},
		"a borrower": {func(w *world, role string) {
			w.prod.AddServiceAccount(sandbox.ServiceAccount{Namespace: "apps", Name: "other", Annotations: map[string]string{roleAnnotation: role}})
		}, []string{"trust-mismatch apps/other"}},
		"no ARN at all": {func(w *world, _ string) {
			w.prod.AddServiceAccount(sandbox.ServiceAccount{Namespace: "apps", Name: "other", Annotations: map[string]string{roleAnnotation: "${ROLE}"}})
		}, []string{"role-missing apps/other"}},
		"eksctl's add-on role": {func(w *world, _ string) { w.prod.AddAddon(sandbox.Addon{Name: ebs, IRSARole: w.irsaRole(ebs, newEBS)}) },
			[]string{"trust-too-wide kube-system/" + ebsAccount}},
		"a * principal":                     {ownRoleTrusting(`{"Effect":"Allow","Action":"sts:AssumeRole","Principal":"*"}`), []string{"trust-too-wide apps/other"}},
		"a * principal of one organization": {ownRoleTrusting(`{"Effect":"Allow","Action":"sts:*","Principal":"*","Condition":{"StringEquals":{"aws:PrincipalOrgID":"o-1"}}}`), nil},
		"any token of a provider":           {ownRoleTrusting(github + `{"ci.example:aud":"sts"}}}`), []string{"trust-too-wide apps/other"}},
		"one token of a provider":           {ownRoleTrusting(github + `{"ci.example:sub":"repo:a/b"}}}`), nil},
		"a late annotation": {func(w *world, _ string) {
			w.prod.AddWorkload(sandbox.Workload{Namespace: "apps", Name: "other"})
			w.prod.AddIRSAAccount("apps", "other", s3Policy)
		}, []string{"pod-without-identity apps/other"}},
		"a removed annotation": {func(w *world, _ string) { w.chartsAccount("") }, []string{"pod-on-old-identity apps/web"}},
		"a Fargate pod with an association": {func(w *world, _ string) {
			w.prod.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: "other", RoleARN: w.AddRole(sandbox.Role{Name: "own"})})
			w.prod.AddWorkload(sandbox.Workload{Namespace: "apps", Name: "other", Fargate: true})
		}, []string{"pod-without-identity apps/other"}},
		"a template with its own role": {func(w *world, _ string) {
			w.prod.AddWorkload(sandbox.Workload{Namespace: "apps", Name: "other", OwnRole: w.irsaRole(ebs, newEBS)})
		}, nil},
		"a mistyped association": {func(w *world, _ string) {
			w.prod.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: "wbe", RoleARN: w.AddRole(sandbox.Role{Name: "own"})})
		}, []string{"no-service-account apps/wbe"}},
		"a leftover stack": {func(w *world, _ string) { w.podRole(dns, dnsAccount, route53) }, []string{"unused-role " + dnsStack}},
		"a stack that a neighbour uses": {func(w *world, _ string) {
			w.AddCluster(sandbox.ClusterSpec{Name: "green"}).AddAssociation(sandbox.Association{Namespace: "a", ServiceAccount: "b", RoleARN: w.podRole(dns, dnsAccount, route53)})
		}, nil},
	} {
		inWorld(t, func(w *world) {
			c.arrange(w, w.webOnIRSA(sandbox.Workload{}))
			w.equal(name, w.findings(), c.want)
		})
	}
}

func TestAnAuditDoesWhatItCanAndSaysWhatItLeftOut(t *testing.T) {
	for denied, want := range map[string][]string{
		"kubernetes":     {"role-drift apps/web", "unused-role " + dnsStack},
		"iam":            {"unused-role eksctl-prod-addon-aws-ebs-csi-driver", "unused-role " + dnsStack},
		"cloudformation": nil,
	} {
		inWorld(t, func(w *world) {
			w.EditRole(w.webOnIRSA(sandbox.Workload{}), func(r *sandbox.Role) { r.Managed = nil })
			w.podRole(dns, dnsAccount, route53)
			w.AddStack(w.prod.IRSAStack(ebs, newEBS))
			w.SetDenied(denied)
			w.equal(denied, w.findings(), want)
			w.equal(denied+" is named", strings.Contains(strings.ToLower(fmt.Sprint(w.audit().NotChecked)), denied), true)
			w.equal(denied+": identities", len(w.audit().Identities), 1)
		})
	}
}

func TestAnAuditOffersARestartOnlyWhereItHelps(t *testing.T) {
	for want, workload := range map[string]sandbox.Workload{
		"kubectl rollout restart -n apps deployment/web": {},
		"it is paused":    {Paused: true},
		"let them finish": {Kind: "Job"},
	} {
		inWorld(t, func(w *world) {
			w.webOnIRSA(workload)
			w.prod.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: "web", RoleARN: w.AddRole(sandbox.Role{Name: "own"})})
			time.Sleep(time.Minute)
			w.equal("the remedy has "+want, strings.Contains(fmt.Sprint(w.audit().Findings), want), true)
		})
	}
}
