package kube

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	parsed := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestPodOf(t *testing.T) {
	const role = "arn:aws:iam::111122223333:role/api"
	const irsa = "{name: AWS_ROLE_ARN, value: '" + role + "'}, {name: AWS_WEB_IDENTITY_TOKEN_FILE, value: /t}"
	const agent = "{name: AWS_CONTAINER_CREDENTIALS_FULL_URI, value: u}"
	owned := func(version, kind, name string) string {
		return "metadata: {labels: {pod-template-hash: 5d8}, ownerReferences: [{controller: true, apiVersion: " + version + ", kind: " + kind + ", name: " + name + "}]}"
	}
	bare, roles := state.WorkloadName{Kind: "Pod"}, policy.KeysOf(role)
	for text, want := range map[string]state.Pod{
		"spec: {initContainers: [{env: [" + irsa + "]}], containers: [{}]}":                                       {Workload: bare, Roles: roles, OnIRSA: true},
		"spec: {containers: [{env: [{name: AWS_ROLE_ARN, value: '" + role + "'}]}]}":                              {Workload: bare, Roles: roles},
		"spec: {containers: [{env: [" + agent + "]}]}":                                                            {Workload: bare},
		"spec: {containers: [{env: [" + agent + ", {name: AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE, value: /t}]}]}": {Workload: bare, OnPodIdentity: true},

		"spec: {containers: [{env: [{name: AWS_ROLE_ARN, valueFrom: {}}]}]}": {Workload: bare, HasHiddenRole: true},

		"spec: {schedulerName: fargate-scheduler}":          {Workload: bare, Platform: "Fargate"},
		"spec: {nodeSelector: {kubernetes.io/os: windows}}": {Workload: bare, Platform: "Windows"},

		owned("apps/v1", "ReplicaSet", "web-api-5d8"):        {Workload: state.WorkloadName{Kind: "Deployment", Name: "web-api"}},
		owned("apps/v1", "ReplicaSet", "by-hand"):            {Workload: state.WorkloadName{Kind: "ReplicaSet", Name: "by-hand"}},
		owned("apps.kruise.io/v1beta1", "StatefulSet", "db"): {Workload: state.WorkloadName{Kind: "StatefulSet.apps.kruise.io", Name: "db"}},

		"status: {containerStatuses: [{name: a, state: {waiting: {reason: ContainerCreating}}}]}": {Workload: bare},
		"status: {initContainerStatuses: [{name: a, state: {waiting: {reason: ImagePullBackOff, message: no such tag}}}]}": {
			Workload: bare, Problem: "container a: ImagePullBackOff: no such tag",
		},
		"status: {containerStatuses: [{name: a, lastState: {terminated: {exitCode: 137, reason: OOMKilled, message: password=x}}}]}": {
			Workload: bare, Problem: "container a: last exit code 137 (OOMKilled)", Crashed: true,
		},
	} {
		if difference := cmp.Diff(want, podOf(parse[corev1.Pod](t, text))); difference != "" {
			t.Errorf("%s (-want +got):\n%s", text, difference)
		}
	}
}

func TestSummarize(t *testing.T) {
	const template = "template: {spec: {containers: [{name: a}]}}"
	deployment := func(generation, spec, status string) object {
		return parse[appsv1.Deployment](t, "{metadata: {generation: "+generation+"}, spec: {replicas: 2, "+spec+"}, status: {observedGeneration: 1, "+status+"}}")
	}
	const done, stalled = "replicas: 2, updatedReplicas: 2, availableReplicas: 2", ", conditions: [{reason: ProgressDeadlineExceeded, message: late}]"
	for name, c := range map[string]struct {
		workload object
		want     state.Workload
	}{
		"rolled out":         {deployment("1", template, done), state.Workload{Available: true}},
		"not yet observed":   {deployment("2", template, done+stalled), state.Workload{Available: true, Rolling: true}},
		"an old pod is left": {deployment("1", template, "replicas: 3, updatedReplicas: 2, availableReplicas: 2"), state.Workload{Available: true, Rolling: true}},
		"past its deadline":  {deployment("1", template, "replicas: 2, updatedReplicas: 2"+stalled), state.Workload{Stalled: "late"}},
		"the webhook is kept away": {
			deployment("1", "template: {metadata: {annotations: {eks.amazonaws.com/skip-containers: 'a, b'}}, spec: {containers: [{name: a}]}}", done),
			state.Workload{Available: true, SetsOwnIdentity: true},
		},
		"access keys": {
			deployment("1", "template: {spec: {containers: [{env: [{name: AWS_ACCESS_KEY_ID, valueFrom: {}}]}]}}", done), state.Workload{Available: true, SetsOwnIdentity: true},
		},
		"a role from a ConfigMap": {
			deployment("1", "template: {spec: {containers: [{}, {env: [{name: AWS_ROLE_ARN, valueFrom: {}}]}]}}", done), state.Workload{Available: true, SetsOwnIdentity: true},
		},
		"partitioned": {
			parse[appsv1.StatefulSet](t, "spec: {updateStrategy: {rollingUpdate: {partition: 1}}, "+template+"}"), state.Workload{OnDelete: true, Ordered: true},
		},
	} {
		if difference := cmp.Diff(c.want, *summarize(c.workload), cmpopts.IgnoreFields(state.Workload{}, "Template", "Updated")); difference != "" {
			t.Errorf("%s (-want +got):\n%s", name, difference)
		}
	}
}
