package addon_test

import (
	"strings"
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
)

const (
	admin     = policy + "AdministratorAccess"
	boundary  = "arn:aws:iam::111122223333:policy/boundary"
	deployer  = `{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"AWS":"arn:aws:iam::444455556666:role/deployer"}}`
	putsItems = `{"Effect":"Allow","Action":"dynamodb:PutItem","Resource":"*"}`

	// webInFull has each thing that a role can lose.
	webInFull = webEntry + ", permissionsBoundary: " + boundary + ", attachPolicy: {Version: 2012-10-17, Statement: [{Effect: Allow, Action: ['s3:GetObject'], Resource: ['*']}]}"
	webPolicy = webStack + "-Policy1"
)

func document(statements ...string) string {
	return `{"Version":"2012-10-17","Statement":[` + strings.Join(statements, ",") + `]}`
}

func (w *world) webInFull() string {
	w.converges(accounts(webInFull))
	return w.annotation("apps/web")
}

func TestWhatARoleHasLostIsPutBackAndWhatItGainedStays(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.webInFull()
		w.EditRole(role, func(r *sandbox.Role) {
			r.Managed, r.Boundary, r.Trust = []string{readOnly}, "", document(deployer)
			r.Inline = map[string]string{webPolicy: document(putsItems), "mine": document(putsItems)}
		})
		r := w.converges(accounts(webInFull))
		w.says(r, "missing from IAM", "policy ReadOnlyAccess; statements of inline policy "+webPolicy+"; statements of inline policy mine; a trust statement for")
		w.equal("writes", r.writes(), []string{"PutRolePermissionsBoundary", "PutRolePolicy", "AttachRolePolicy", "UpdateAssumeRolePolicy"})
		live := w.Roles()[role]
		w.equal("policies and boundary", append(live.Managed, live.Boundary), []string{s3Policy, readOnly, boundary})
		w.equal("ways", w.ways(role), []string{"IRSA"})
		w.equal("what was added", []bool{strings.Contains(live.Inline[webPolicy], "PutItem"), live.Inline["mine"] != "", strings.Contains(live.Trust, "deployer")}, []bool{true, true, true})
		w.equal("what was lost", strings.Contains(live.Inline[webPolicy], "GetObject"), true)
	})
}

func TestWhatTheFileDropsIsNotPutBack(t *testing.T) {
	inWorld(t, func(w *world) {
		w.expectWarning("leaves out its role's boundary")
		role := w.webInFull()
		w.EditRole(role, func(r *sandbox.Role) { r.Managed, r.Inline = nil, nil })
		r := w.converges(accounts(web + ", attachPolicyARNs: [" + sqsPolicy + "]"))
		w.equal("writes", r.writes(), []string{"CreateChangeSet", "ExecuteChangeSet"})
	})
}

func TestWhatTheFileDropsIsNotPutBackForARollout(t *testing.T) {
	inWorld(t, func(w *world) {
		w.EditRole(w.dnsOnOurRole(), func(r *sandbox.Role) { r.Managed = nil })
		r := w.converges("addons: [{name: external-dns, version: latest, podIdentityAssociations: [{serviceAccountName: external-dns, permissionPolicyARNs: [" + readOnly + "]}]}]")
		w.equal("policies put back", r.sent("AttachRolePolicy"), []string(nil))
	})
}

func TestAChangeThatWouldLoseAStatementAddedByHandIsRefused(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.webInFull()
		w.EditRole(role, func(r *sandbox.Role) {
			r.Inline[webPolicy] = strings.Replace(r.Inline[webPolicy], "[", "["+putsItems+",", 1)
		})
		w.refuses(accounts(webEntry), "would lose what was added to it by hand: Allow dynamodb:PutItem")
		w.converges(accounts(strings.Replace(webInFull, "'s3:GetObject'", "'s3:GetObject', 'dynamodb:PutItem'", 1)))
	})
}

func TestACallerWithNoIAMRightsGetsTheCommands(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.webInFull()
		w.EditRole(role, func(r *sandbox.Role) { r.Managed, r.Inline = nil, nil })
		w.SetDenied("iam:AttachRolePolicy", "iam:PutRolePolicy")
		name := w.Roles()[role].Name
		w.ends(addon.Failed, accounts(webInFull), "iam:PutRolePolicy was denied",
			"aws iam put-role-policy --role-name "+name+" --policy-name "+webPolicy+` --policy-document '{"Statement"`,
			"' && aws iam attach-role-policy --role-name "+name+" --policy-arn "+s3Policy)
	})
}

func TestADeniedReadOfIAMIsNamedOnce(t *testing.T) {
	for _, action := range []string{"iam:GetRole", "iam:ListAttachedRolePolicies", "iam:GetRolePolicy"} {
		inWorld(t, func(w *world) {
			body := accounts(webInFull, strings.Replace(webInFull, "name: web", "name: other", 1))
			w.converges(body)
			w.SetDenied(action)
			r := w.succeeds(body)
			w.says(r, action+" was denied")
			w.equal("warnings and writes", []int{len(r.plan.Warnings), len(r.writes())}, []int{1, 0})
		})
	}
}

func TestADeletedRoleIsMadeAgain(t *testing.T) {
	const named = "iam: {podIdentityAssociations: [{namespace: apps, serviceAccountName: web, roleName: web, permissionPolicyARNs: [" + s3Policy + "]}]}"
	roleOf := map[string]func(*world) string{
		accounts(webInFull): func(w *world) string { return w.annotation("apps/web") },
		webMoved:            func(w *world) string { return w.prod.Associations()["apps/web"].RoleARN },
		named:               func(w *world) string { return w.prod.Associations()["apps/web"].RoleARN },
		dnsDefaults:         func(w *world) string { return w.addon(dns).Associations[dnsAccount] },
	}
	for body, role := range roleOf {
		for _, killedAt := range []string{"", "DeleteStack", "CreateStack"} {
			inWorld(t, func(w *world) {
				w.converges(body)
				before := w.Roles()[role(w)]
				w.DeleteRole(role(w))
				w.allowWarning("its role keeps its name", "update waits for that to end")
				if killedAt != "" {
					w.killedAfter(killedAt, body)
				}
				w.converges(body)
				after := w.Roles()[role(w)]
				w.equal("the role", []any{after.Managed, after.Boundary, after.Trust, len(after.Inline)}, []any{before.Managed, before.Boundary, before.Trust, len(before.Inline)})
				w.equal("stacks", len(w.Stacks()), 1)
			})
		}
	}
}

func TestANewRoleThatIAMDoesNotShowYetIsNotTakenForDeleted(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converges(dnsDefaults)
		role := w.addon(dns).Associations[dnsAccount]
		w.HideRole(role, 10*time.Second)
		w.equal("writes", w.converges(dnsDefaults).writes(), []string(nil))
	})
}

func TestALeftoverStackWhoseRoleIsGoneIsNotBound(t *testing.T) {
	inWorld(t, func(w *world) {
		w.dnsOnOurRole()
		w.DeleteRole(w.irsaRole(dns, route53))
		w.converges("addons: [{name: external-dns, podIdentityAssociations: [], attachPolicyARNs: [" + route53 + "]}]")
		w.equal("policies", w.policies(w.addon(dns).IRSARole), []string{route53})
	})
}

func TestARoleOfYourOwnIsCheckedOnEveryRun(t *testing.T) {
	inWorld(t, func(w *world) {
		own := w.AddRole(sandbox.Role{Name: "own"})
		body := "iam: {podIdentityAssociations: [{namespace: apps, serviceAccountName: web, roleARN: " + own + "}]}"
		w.converges(body)
		w.EditRole(own, func(r *sandbox.Role) { r.Trust = document(deployer) })
		w.refuses(body, "pods could not assume role/own")
		w.DeleteRole(own)
		w.refuses(body, "role/own does not exist")
	})
}

func TestNewAdminAccessIsARisk(t *testing.T) {
	const mine = "arn:aws:iam::111122223333:policy/mine"
	for _, role := range []string{
		"attachPolicyARNs: [" + admin + "]", "attachPolicyARNs: [" + mine + "]", "attachRoleARN: arn:aws:iam::111122223333:role/own",
		"attachPolicy: {Statement: [{Effect: Allow, Action: '*', Resource: '*'}]}",
	} {
		inWorld(t, func(w *world) {
			w.SetPolicyDocument(mine, document(`{"Effect":"Allow","Action":"*","Resource":"*"}`))
			w.EditRole(w.ownIRSARole("own"), func(r *sandbox.Role) { r.Managed = []string{admin} })
			w.neverSays(w.converges(accounts(webEntry)).String(), "admin access")
			w.says(w.converges(accounts(web+", "+role)), "admin access")
			w.neverSays(w.converges(accounts(web+", "+role)).String(), "admin access")
		})
	}
}

func TestAWideTrustIsWarnedOfOnlyWhenTheRoleChanges(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: ebs, IRSARole: w.irsaRole(ebs, oldEBS)})
		w.neverSays(w.succeeds("addons: [{name: aws-ebs-csi-driver, attachPolicyARNs: ["+oldEBS+"]}]").String(), "any pod")
		w.says(w.succeeds("addons: [{name: aws-ebs-csi-driver, attachPolicyARNs: ["+newEBS+"]}]"), "any pod in the cluster can assume")
	})
}

func TestTheEFSDriverCanFindItsMountTargets(t *testing.T) {
	const efs = "aws-efs-csi-driver"
	inWorld(t, func(w *world) {
		w.converges("addons: [{name: " + efs + "}]")
		w.equal("policies", w.policies(w.addon(efs).IRSARole), []string{policy + "service-role/AmazonEFSCSIDriverPolicy"})
		w.says(w.converges("addons: [{name: "+efs+", wellKnownPolicies: {efsCSIController: true}}]"), "lacks elasticfilesystem:DescribeMountTargets")
	})
}

// respelled is webInFull in other words.
var respelled = strings.Replace(webInFull, "['s3:GetObject']", "'s3:GetObject'", 1)

func TestAPolicyIsPutBackHoweverTheFileSpellsIt(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.webInFull()
		w.EditRole(role, func(r *sandbox.Role) { r.Inline = nil })
		w.equal("writes", w.converges(accounts(respelled)).writes(), []string{"PutRolePolicy"})
	})
}

func TestAPolicyThatMeansTheSameIsNotWritten(t *testing.T) {
	for _, body := range []string{respelled + ", tags: {team: a}", strings.Replace(respelled, s3Policy, sqsPolicy, 1)} {
		inWorld(t, func(w *world) {
			w.expectWarning("has more than its stack declares")
			role := w.webInFull()
			w.EditRole(role, func(r *sandbox.Role) {
				r.Inline[webPolicy] = strings.Replace(r.Inline[webPolicy], "[", "["+putsItems+",", 1)
			})
			w.converges(accounts(body))
			w.equal("the added statement stays", strings.Contains(w.Roles()[role].Inline[webPolicy], "PutItem"), true)
		})
	}
}

func TestAStatementAddedToAPolicyWithAFunctionIsNotLost(t *testing.T) {
	const entry = web + `, attachPolicy: {Version: 2012-10-17, Statement: [{Effect: Allow, Action: ['s3:GetObject'], Resource: {"Fn::Sub": "arn:aws:s3:::${AWS::StackName}"}}]}`
	inWorld(t, func(w *world) {
		w.converges(accounts(entry))
		w.EditRole(w.annotation("apps/web"), func(r *sandbox.Role) {
			r.Inline[webPolicy] = strings.Replace(r.Inline[webPolicy], "[", "["+putsItems+",", 1)
		})
		w.refuses(accounts(strings.Replace(entry, "GetObject", "PutObject", 1)), "added to it by hand: Allow dynamodb:PutItem")
	})
}

func TestNoPolicyIsPutBackWithoutItsBoundary(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.webInFull()
		w.EditRole(role, func(r *sandbox.Role) { r.Managed, r.Boundary = nil, "" })
		w.SetDenied("iam:PutRolePermissionsBoundary")
		w.ends(addon.Failed, accounts(webInFull), "put-role-permissions-boundary", "attach-role-policy")
		w.equal("policies", len(w.Roles()[role].Managed), 0)
	})
}

func TestATrustThatWasNarrowedByHandStaysIfItAdmitsThePods(t *testing.T) {
	for account, want := range map[string][]string{ebsAccount: nil, "misspelled": {"UpdateAssumeRolePolicy"}} {
		inWorld(t, func(w *world) {
			w.allowWarning("has more than its stack declares")
			if want != nil {
				w.expectWarning("with its trust put back, any pod in the cluster can assume")
			}
			role := w.irsaRole(ebs, newEBS)
			w.prod.AddAddon(sandbox.Addon{Name: ebs, IRSARole: role})
			w.EditRole(role, func(r *sandbox.Role) { r.Trust = w.prod.IRSATrust("kube-system", account) })
			w.equal("writes", w.converges("addons: [{name: aws-ebs-csi-driver, attachPolicyARNs: ["+newEBS+"]}]").writes(), want)
		})
	}
}

func TestAnotherRoleOfTheSameNameIsLeftAlone(t *testing.T) {
	inWorld(t, func(w *world) {
		body := accounts(webEntry + ", roleName: web")
		w.converges(body)
		w.DeleteRole(w.annotation("apps/web"))
		w.AddRole(sandbox.Role{Name: "web", Path: "/ci/", Trust: document(deployer)})
		w.refuses(body, "another role has its name now", "role/ci/web")
	})
}

func TestARoleThatIsMadeAgainKeepsItsBoundary(t *testing.T) {
	inWorld(t, func(w *world) {
		w.allowWarning("leaves out its role's boundary")
		w.DeleteRole(w.webInFull())
		w.refuses(accounts(webEntry), "write permissionsBoundary: "+boundary)
		w.converges(webMoved)
		w.equal("the association's boundary", w.Roles()[w.prod.Associations()["apps/web"].RoleARN].Boundary, boundary)
	})
}

func TestRestartReplacesPodsWhoseNamedRoleIsMadeAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		body := accounts(webEntry + ", roleName: web")
		w.converges(body)
		w.prod.AddWorkload(sandbox.Workload{Namespace: "apps", Name: "web"})
		time.Sleep(time.Hour)
		w.DeleteRole(w.annotation("apps/web"))
		w.planning.Restart = true
		w.converges(body)
		w.equal("restarts", w.prod.Workloads()["apps/web"].Restarts, 1)
	})
}

func TestWhatAPlanCannotKeepIsNamed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.expectWarning("the file's boundary replaces "+boundary+"-strict", "its role gets a new ARN")
		body := accounts(webEntry + ", roleOnly: true, permissionsBoundary: " + boundary)
		w.converges(accounts(webEntry + ", roleOnly: true"))
		role := w.Stacks()[webStack].RoleARN
		w.EditRole(role, func(r *sandbox.Role) { r.Boundary = boundary + "-strict" })
		w.converges(body)
		w.DeleteRole(role)
		w.converges(body)
	})
}
