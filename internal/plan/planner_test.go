package plan

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

func dnsWithPolicy(fields, arn string) string {
	return "addons: [{name: external-dns, " + fields + "podIdentityAssociations: [{serviceAccountName: external-dns, permissionPolicyARNs: [" + arn + "]}]}]"
}

func TestBuildFailsOnAFactThatWasNeverRead(t *testing.T) {
	f := newFixture(t)
	_, err := Build(Input{Config: f.config("addons: [{name: external-dns}]")}, f.Snapshot)
	if _, ok := errors.AsType[state.NotReadError](err); !ok {
		t.Errorf("got %v", err)
	}
}

func TestADeniedReadOfAnAddonIsNotAbsence(t *testing.T) {
	f := newFixture(t)
	f.Addons.Set(dns, state.Fact[*state.Addon]{Denied: denial})
	f.equal("denial", Needs(Input{Config: f.config("addons: [{name: external-dns}]")}, f.Snapshot).Denied, denial)
}

func TestAnUnchangedRoleNeedsOnlyItsStacks(t *testing.T) {
	f := newFixture(t)
	f.associate(f.install(dns), f.addStack(policy.PodIdentity).RoleARN)
	in := Input{Config: f.config(dnsWithPolicy("", policyA))}
	for _, need := range f.fill(func() *state.Needs { return Needs(in, f.Snapshot) }) {
		if need.Table != &f.Stacks {
			t.Errorf("it needs a %T for %v", need.Table, need.Key)
		}
	}
}

func TestADroppedPolicyWaitsOnlyForARollout(t *testing.T) {
	conflict := &state.Update{ID: "u-1", Status: types.UpdateStatusFailed}
	for name, c := range map[string]struct {
		fields          string
		status          types.AddonStatus
		last            *state.Update
		granted, revoke string // the policies after each write
	}{
		"no rollout":                      {granted: "B"},
		"a version":                       {fields: "version: latest, ", granted: "AB", revoke: "B"},
		"values":                          {fields: "configurationValues: {a: 1}, ", granted: "AB", revoke: "B"},
		"a retry":                         {status: types.AddonStatusUpdateFailed, granted: "AB", revoke: "B"},
		"a degraded add-on":               {status: types.AddonStatusDegraded, granted: "AB", revoke: "B"},
		"an update that is not shown yet": {last: &state.Update{Status: types.UpdateStatusInProgress}, granted: "AB", revoke: "B"},
		"pods that were never replaced":   {last: conflict, granted: "AB"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			addon := f.install(dns)
			f.associate(addon, f.addStack(policy.PodIdentity).RoleARN)
			addon.Status = cmp.Or(c.status, addon.Status)
			f.LastUpdates.Put(dns, c.last)
			roles := f.plan(dnsWithPolicy(c.fields, policyB)).Changes[0].Roles
			f.equal("policies", []string{policiesIn(roles.Grant), policiesIn(roles.Revoke)}, []string{c.granted, c.revoke})
		})
	}
}

func policiesIn(writes []StackWrite) (names string) {
	for _, write := range writes {
		for _, arn := range []string{policyA, policyB} {
			if strings.Contains(write.Template, arn) {
				names += policy.ShortPolicyARN(arn)
			}
		}
	}
	return names
}

func TestAMoveToPodIdentity(t *testing.T) {
	f := newFixture(t)
	old := f.addStack(policy.IRSA)
	f.install(dns).IRSARole = old.RoleARN
	f.Users.Put("prod", []state.User{{ID: dnsID, Status: types.AddonStatusActive, Roles: policy.KeysOf(old.RoleARN)}})
	plan := f.plan("addons: [{name: external-dns, resolveConflicts: preserve, useDefaultPodIdentityAssociations: true}, {name: eks-pod-identity-agent, version: latest}]")
	change := plan.Changes[0]
	f.equal("calls", change.Steps.(*AddonSteps).Calls, []Call{{Version: oldBuild, Pods: map[string]Binding{dns: {Stack: dnsStack}}}})
	f.equal("order", []any{change.DependsOn, change.Agent}, []any{[]state.ID{agentID}, AgentActive})
	f.equal("diff", change.Diff, []Line{
		{Op: OpAdd, What: "role", Key: dns, To: "stack " + dnsStack},
		{Op: OpAdd, What: "policy", Key: dns, To: "A"},
		{Op: OpRemove, What: "IRSA", From: "role/" + old.Name},
		{Op: OpAdd, What: "association", Key: dns, To: newRoleLabel},
		{Op: OpAdd, What: "resolveConflicts", To: "preserve"},
		{Op: OpRemove, What: "role", Key: "IRSA", From: "stack " + old.Name, Note: "once nothing runs on it", Risk: RoleDeletion},
	})
}

func TestAScopeNeverChangesTheConfig(t *testing.T) {
	const body = "addons: [{name: external-dns, version: latest, tags: {a: b}}]\n" +
		"iam: {podIdentityAssociations: [{namespace: apps, serviceAccountName: api, permissionPolicyARNs: [" + policyA + "]}]}"
	for options, want := range map[*Options][]Action{
		{}:                            {Update, Create},
		{Mode: CreateOnly}:            {None, Create},
		{Only: state.KindAddon}:       {Update},
		{Only: state.KindAssociation}: {Create},
	} {
		f := newFixture(t)
		f.install(dns)
		plan, err := f.build(body, *options)
		f.equal("error", err, nil)
		var actions []Action
		for _, change := range plan.Changes {
			actions = append(actions, change.Action)
		}
		f.equal("actions", actions, want)
		f.equal("config", apis.YAML(plan.Config), apis.YAML(f.config(body)))
	}
}

func TestAnAgentOutsideTheNounIsNotInstalled(t *testing.T) {
	f := newFixture(t)
	f.Addons.Set(apis.PodIdentityAgent, state.Fact[*state.Addon]{})
	_, err := f.build("addons: [{name: eks-pod-identity-agent}]\niam: {podIdentityAssociations: [{namespace: apps, serviceAccountName: api, permissionPolicyARNs: ["+policyA+"]}]}",
		Options{Mode: CreateOnly, Only: state.KindAssociation})
	f.equal("refused", strings.Contains(fmt.Sprint(err), "eks-pod-identity-agent, which is not installed"), true)
}

func TestProgressContinues(t *testing.T) {
	for _, c := range []struct {
		reviewed, now string
		want          bool
	}{
		{"a", "a", true}, {"a", "b", false}, {"a", "a b", false}, {"", "a", true}, {"", "a b", false},
		{"a b c", "a b c", true}, {"a b c", "b c", true}, {"a b c", "c", true}, {"a b c", "x c", false}, {"a b c", "a d", false},
	} {
		if got := (Progress{"field": strings.Fields(c.now)}).changedSince(Progress{"field": strings.Fields(c.reviewed)}); (len(got) == 0) != c.want {
			t.Errorf("%q after %q: got %v", c.now, c.reviewed, got)
		}
	}
}

func TestASavedPlanDoesNotDependOnItsWording(t *testing.T) {
	f := newFixture(t)
	f.associate(f.install(dns), f.addStack(policy.PodIdentity).RoleARN)
	body := dnsWithPolicy("version: latest, ", policyB)
	saved, err := f.plan(body).Save()
	f.equal("error", err, nil)
	saved.Changes[0].Diff = []Line{{What: "something else"}}
	fresh := f.plan(body)
	fresh.Saved = &saved
	f.equal("error", fresh.LimitToSaved(), nil)
}
