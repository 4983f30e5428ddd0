package plan

import (
	"reflect"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/version"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cfn"
)

const (
	dns       = "external-dns"
	dnsStack  = "eksctl-prod-addon-external-dns-podidentityrole-external-dns"
	rolePath  = "arn:aws:iam::111122223333:role/"
	policyA   = "arn:aws:iam::aws:policy/A"
	policyB   = "arn:aws:iam::aws:policy/B"
	oldBuild  = "v1.1.0-eksbuild.1"
	nextBuild = "v1.2.0-eksbuild.1"
)

var (
	now    = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)
	dnsID  = state.AddonID(dns)
	denial = &state.Denial{Message: "iam:GetRole was denied"}
)

// fixture is a snapshot of cluster prod, which has the pod identity agent. What a test does not put there is absent.
type fixture struct {
	*testing.T
	*state.Snapshot
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t, &state.Snapshot{Name: "prod", Time: now}}
	f.Clusters.Put("prod", &state.Cluster{
		Cluster: policy.Cluster{Name: "prod", Partition: "aws", Account: "111122223333", Region: "us-west-2", Issuer: "oidc.example/id/1"},
		Target:  state.Target{Kubernetes: "1.34"}, Status: types.ClusterStatusActive,
	})
	f.Providers.Put(f.Cluster().ProviderARN(), struct{}{})
	f.Policies.Put(policyA, "v1")
	f.Policies.Put(policyB, "v1")
	f.offer(dns, dns)
	f.offer(apis.PodIdentityAgent)
	f.install(apis.PodIdentityAgent)
	return f
}

// offer puts an add-on in the catalogue, with two versions. Each of its service accounts has policyA recommended.
func (f *fixture) offer(name string, accounts ...string) {
	f.Listings.Put(state.ListingKey{Addon: name, Target: f.Cluster().Target},
		&state.Listing{Offer: version.NewOffer([]version.Version{oldBuild, nextBuild}, oldBuild), Namespace: name})
	release := &state.Release{}
	for _, account := range accounts {
		release.Accounts = append(release.Accounts, types.AddonPodIdentityConfiguration{ServiceAccount: &account, RecommendedManagedPolicies: []string{policyA}})
	}
	f.Releases.Put(state.ReleaseKey{Addon: name, Version: oldBuild}, release)
	f.Releases.Put(state.ReleaseKey{Addon: name, Version: nextBuild}, release)
}

func (f *fixture) install(name string) *state.Addon {
	addon := &state.Addon{Name: name, ARN: "addon/prod/" + name + "/1", Version: oldBuild, Status: types.AddonStatusActive, Namespace: name}
	f.Addons.Put(name, addon)
	return addon
}

func (f *fixture) associate(addon *state.Addon, roleARN string) {
	addon.AssociationIDs = []string{"a-1"}
	addon.Associations = []*state.Association{{EKSID: "a-1", Namespace: addon.Namespace, ServiceAccount: addon.Name, OwnerARN: addon.ARN, RoleARN: roleARN}}
}

func dnsPods(method policy.Method) policy.Pods {
	return policy.Pods{Method: method, Namespace: dns, Accounts: []string{dns}}
}

// addStack adds a stack of external-dns, whose role has policyA and is the same in IAM.
func (f *fixture) addStack(method policy.Method) *state.Stack {
	subject := state.PodSubject(dnsID, dns)
	if method == policy.IRSA {
		subject = state.IRSASubject(dns)
	}
	name := subject.StackNames("prod")[0]
	role := policy.NewRole("", "", dnsPods(method).Trust(f.Cluster().Cluster)).WithGrants(policy.Grants{Managed: []string{policyA}})
	stack := &state.Stack{
		Stack:   cfn.Stack{Name: name, ID: name, Status: "CREATE_COMPLETE", Protected: true, Tags: map[string]string{}},
		Subject: &subject, RoleARN: rolePath + name, Role: role,
	}
	f.Stacks.Put(name, stack)
	f.Roles.Put(name, &policy.Role{ARN: stack.RoleARN, Trust: role.Trust})
	f.Grants.Put(name, role.Grants)
	return stack
}

// fill answers "absent" to every need, and returns the needs.
func (f *fixture) fill(needs func() *state.Needs) (asked []state.Need) {
	for missing := needs().Missing; len(missing) > 0; missing = needs().Missing {
		for _, need := range missing {
			set := reflect.ValueOf(need.Table).MethodByName("Set")
			set.Call([]reflect.Value{reflect.ValueOf(need.Key), reflect.Zero(set.Type().In(1))})
		}
		asked = append(asked, missing...)
	}
	return asked
}

func (f *fixture) config(body string) *apis.ClusterConfig {
	f.Helper()
	configs, err := apis.Load("prod.yaml", []byte("apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: prod}\n"+body))
	if err != nil {
		f.Fatal(err)
	}
	return configs[0]
}

func (f *fixture) build(body string, options Options) (*Plan, error) {
	f.Helper()
	in := Input{Config: f.config(body), Options: options}
	f.fill(func() *state.Needs { return Needs(in, f.Snapshot) })
	return Build(in, f.Snapshot)
}

func (f *fixture) plan(body string) *Plan {
	f.Helper()
	plan, err := f.build(body, Options{})
	if err != nil {
		f.Fatal(err)
	}
	return plan
}

func (f *fixture) equal(what string, got, want any) {
	f.Helper()
	if difference := cmp.Diff(want, got, cmpopts.EquateEmpty()); difference != "" {
		f.Errorf("%s (-want +got):\n%s", what, difference)
	}
}
