package addon_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/testenv"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	debug.SetGCPercent(800) // the SDK's short-lived garbage is most of the property tests' time
	flag.Parse()
	if testing.Short() {
		*cases /= 10
	}
	m.Run()
}

const (
	cni, cniAccount = "vpc-cni", "aws-node"
	ebs, ebsAccount = "aws-ebs-csi-driver", "ebs-csi-controller-sa"
	dns, dnsAccount = "external-dns", "external-dns"
	agent           = "eks-pod-identity-agent"
	metrics, traces = "adot-col-prom-metrics", "adot-col-otlp-ingest"
	policy          = "arn:aws:iam::aws:policy/"
	cniPolicy       = policy + "AmazonEKS_CNI_Policy"
	readOnly        = policy + "ReadOnlyAccess"
	route53         = policy + "AmazonRoute53FullAccess"
	oldEBS, newEBS  = policy + "service-role/AmazonEBSCSIDriverPolicy", policy + "AmazonEBSCSIDriverPolicyV2"
	roleAnnotation  = "eks.amazonaws.com/role-arn"
	dnsStack        = "eksctl-prod-addon-external-dns-podidentityrole-external-dns"
	dnsDefaults     = "addons: [{name: external-dns, useDefaultPodIdentityAssociations: true}]"
	dnsWithoutPods  = "addons: [{name: external-dns, podIdentityAssociations: []}]"
	ownedByPlatform = "  annotations: {addonctl.io/owner: platform}\n"
)

func dnsWith(fields string) string {
	return "addons: [{name: external-dns, podIdentityAssociations: [{serviceAccountName: external-dns, " + fields + "}]}]"
}

// world is a simulated account with cluster prod, on a fake clock.
type world struct {
	*testing.T
	*sandbox.Account
	prod     *sandbox.Cluster
	planning addon.Options
	applying addon.ApplyOptions
	// saved, if set, is applied in place of any config.
	saved    *addon.SavedPlan
	warnings warnings
}

func realistic() sandbox.Options {
	return sandbox.Options{Timing: sandbox.RealisticTiming(), LogCalls: true}
}

// inWorld runs a test with realistic durations, and fails it if a role in use was lost or a warning was not expected.
func inWorld(t *testing.T, test func(w *world)) {
	inWorldOf(t, realistic(), sandbox.ClusterSpec{Name: "prod"}, test)
}

func inWorldOf(t *testing.T, options sandbox.Options, spec sandbox.ClusterSpec, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, Account: sandbox.New(options)}
		w.prod = w.AddCluster(spec)
		if !spec.AutoMode {
			w.prod.AddAddon(sandbox.Addon{Name: agent})
		}
		test(w)
		w.Settle()
		w.equal("violations", w.Violations(), []string(nil))
		w.checkWarnings()
	})
}

func (w *world) config(body string) *apis.ClusterConfig {
	w.Helper()
	if strings.Contains(body, "podIdentityAssociations: []") || strings.Contains(body, "serviceAccountRoleARN: none") {
		w.allowWarning("is left with no role")
	}
	return w.load(fmt.Sprintf("apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata:\n  name: %s\n%s\n", w.prod.Name(), body))
}

func (w *world) load(text string) *apis.ClusterConfig {
	w.Helper()
	configs, err := apis.Load("prod.yaml", []byte(text))
	if err != nil {
		w.Fatalf("%v\nin:\n%s", err, text)
	}
	return configs[0]
}

// withoutKubernetes makes every call to the cluster's own API fail, as for a caller with no access entry.
func (w *world) withoutKubernetes() {
	w.SetDenied("kubernetes")
	w.allowWarning("did not check which identity the running pods have")
}

func (w *world) client() *addon.Client { return addon.NewClient(w.Config()) }

// run is what one plan and apply did.
type run struct {
	plan   *addon.Plan
	result *addon.Result
	err    error
	calls  []sandbox.Call
	took   time.Duration
}

func (w *world) attempt(ctx context.Context, config *apis.ClusterConfig) (r run) {
	first, start, client := len(w.Calls()), time.Now(), w.client()
	r.plan, r.err = w.plan(ctx, client, config)
	if r.err == nil {
		r.result, r.err = client.Apply(ctx, r.plan, w.applying)
	}
	r.calls, r.took = w.Calls()[first:], time.Since(start)
	w.warnings.record(r)
	return r
}

func (w *world) plan(ctx context.Context, client *addon.Client, config *apis.ClusterConfig) (*addon.Plan, error) {
	if w.saved == nil {
		return client.Plan(ctx, config, w.planning)
	}
	config, err := w.saved.LoadConfig("plan.json")
	if err != nil {
		return nil, err
	}
	return client.Resume(ctx, config, *w.saved)
}

func (w *world) update(body string) run { return w.attempt(w.Context(), w.config(body)) }

func (r run) ok() bool { return r.err == nil && r.result.OK() }

func (r run) refused() bool {
	_, refused := errors.AsType[apis.Problems](r.err)
	return refused
}

// suggested is the YAML that a refusal printed.
func (r run) suggested() (text string) {
	problems, _ := errors.AsType[apis.Problems](r.err)
	for _, problem := range problems {
		text += problem.Example
	}
	return text
}

func writesIn(calls []sandbox.Call) (actions []string) {
	for _, call := range calls {
		if call.Write {
			actions = append(actions, call.Action)
		}
	}
	return actions
}

func (r run) writes() []string { return writesIn(r.calls) }

func (r run) sent(action string) (bodies []string) {
	for _, call := range r.calls {
		if call.Action == action && call.Error == "" {
			bodies = append(bodies, call.Body)
		}
	}
	return bodies
}

// String is all that a user would be told.
func (r run) String() string {
	var told strings.Builder
	if problems, ok := errors.AsType[apis.Problems](r.err); ok {
		for _, problem := range problems {
			fmt.Fprintln(&told, problem.Headline(), problem.Remedy, problem.Example)
		}
	} else if r.err != nil {
		fmt.Fprintln(&told, r.err)
	}
	if r.plan != nil {
		fmt.Fprintln(&told, r.plan.Warnings)
		for _, change := range r.plan.Changes {
			fmt.Fprintln(&told, change.ID, change.Action, change.Diff, change.Warnings)
		}
	}
	if r.result != nil {
		fmt.Fprintf(&told, "%+v\n", r.result.Outcomes)
	}
	return told.String()
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if difference := cmp.Diff(want, got, cmpopts.EquateEmpty()); difference != "" {
		w.Errorf("%s (-want +got):\n%s", what, difference)
	}
}

// says wants each of the words in what a user is told. A warning that holds one is thereby expected.
func (w *world) says(r run, words ...string) {
	w.Helper()
	w.allowWarning(words...)
	for _, word := range words {
		if !strings.Contains(r.String(), word) {
			w.Errorf("%q is not in:\n%s", word, r)
		}
	}
}

func (w *world) succeeds(body string) run {
	w.Helper()
	r := w.update(body)
	if !r.ok() {
		w.Fatalf("the update did not succeed:\n%s", r)
	}
	return r
}

// converges also wants a second plan to be empty.
func (w *world) converges(body string) run {
	w.Helper()
	r := w.succeeds(body)
	w.findsNothing(w.config(body))
	return r
}

func (w *world) findsNothing(config *apis.ClusterConfig) {
	w.Helper()
	first := len(w.Calls())
	plan, err := w.client().Plan(w.Context(), config, w.planning)
	w.warnings.record(run{plan: plan})
	if err != nil || plan.Pending() {
		w.Errorf("a plan of what should match is not empty:\n%s\nfor:\n%s", run{plan: plan, err: err}, apis.YAML(config))
	}
	w.equal("writes by a plan", writesIn(w.Calls()[first:]), []string(nil))
}

func (w *world) refuses(body string, words ...string) run {
	w.Helper()
	r := w.update(body)
	if !r.refused() {
		w.Fatalf("it was not refused:\n%s", r)
	}
	w.equal("writes", r.writes(), []string(nil))
	w.says(r, words...)
	return r
}

// ends wants the first change to end with a status.
func (w *world) ends(status addon.Status, body string, words ...string) run {
	w.Helper()
	r := w.update(body)
	if r.err != nil || r.result.Outcomes[0].Status != status {
		w.Fatalf("it did not end %s:\n%s", status, r)
	}
	w.says(r, words...)
	return r
}

// killedAfter runs an update that dies just after a call of some action takes effect.
func (w *world) killedAfter(action, body string) {
	w.Helper()
	ctx, kill := context.WithCancel(w.Context())
	defer kill()
	w.SetFaults(func(call sandbox.Call) sandbox.Fault {
		if ctx.Err() != nil {
			return sandbox.ExpiredToken
		}
		if call.Action == action {
			time.AfterFunc(sandbox.RealisticTiming().Call, kill)
			return sandbox.DropReply
		}
		return sandbox.NoFault
	})
	if r := w.attempt(ctx, w.config(body)); ctx.Err() == nil {
		w.Fatalf("it never called %s:\n%s", action, r)
	}
	w.SetFaults(nil)
}

func (w *world) addon(name string) sandbox.Addon { return w.prod.Addons()[name] }

// stackFor is an add-on's stack as eksctl makes it, or with our name where eksctl's would be refused.
func (w *world) stackFor(name, account string, policies ...string) sandbox.Stack {
	stack, subject := w.prod.IRSAStack(name, policies...), state.IRSASubject(name)
	if account != "" {
		stack, subject = w.prod.PodIdentityStack(name, account, policies...), state.PodSubject(state.AddonID(name), account)
	}
	if strings.Contains(name, "_") {
		stack.Name = subject.StackNames(w.prod.Name())[0]
	}
	return stack
}

// irsaRole is as eksctl makes it: any pod may assume it, except for vpc-cni's.
func (w *world) irsaRole(name string, policies ...string) string {
	w.allowWarning("any pod in the cluster can assume")
	return w.podRole(name, "", policies...)
}

func (w *world) podRole(name, account string, policies ...string) string {
	return w.AddStack(w.stackFor(name, account, policies...)).RoleARN
}

// dnsOnOurRole installs an old external-dns on a role that eksctl made, and returns the role.
func (w *world) dnsOnOurRole(outcomes ...sandbox.Outcome) string {
	role := w.podRole(dns, dnsAccount, route53)
	w.prod.AddAddon(sandbox.Addon{Name: dns, Version: "v0.20.0-eksbuild.2", Associations: map[string]string{dnsAccount: role}, Outcomes: outcomes})
	return role
}

func (w *world) policies(role string) []string {
	return slices.Sorted(slices.Values(w.Roles()[role].Managed))
}

func (w *world) stackNames() []string { return slices.Sorted(maps.Keys(w.Stacks())) }

func (w *world) exists(role string) bool { return w.Roles()[role].ARN != "" }

func (w *world) neverSays(text string, words ...string) {
	w.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			w.Errorf("%q is in:\n%s", word, text)
		}
	}
}
