package integration

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/internal/testenv"
)

// tenant is one test's namespace on the control plane, with a simulated AWS account of its own.
type tenant struct {
	*testing.T
	*sandbox.Account
	control   *controlPlane
	prod      *sandbox.Cluster
	namespace string
	env       []string
	header    string
}

func newTenant(t *testing.T, control *controlPlane, namespace string, authority []byte) *tenant {
	n := &tenant{T: t, Account: sandbox.New(sandbox.Options{LogCalls: true}), control: control, namespace: namespace, header: header}
	n.prod = n.AddCluster(sandbox.ClusterSpec{Name: "prod", Endpoint: control.url, Authority: base64.StdEncoding.EncodeToString(authority)})
	n.prod.AddAddon(sandbox.Addon{Name: "eks-pod-identity-agent"})
	server := must(n.Listen("127.0.0.1:0"))
	t.Cleanup(func() { _ = server.Close() })
	n.env = slices.Concat(testenv.Vars, server.Env, instrumentationEnv())
	control.clusters.Store(namespace, n.prod)
	control.apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: "+namespace+"}}")
	return n
}

func (n *tenant) addAccount(name, irsaRole string) {
	n.control.apply(n.T, fmt.Sprintf("{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: %s, name: %s, annotations: {eks.amazonaws.com/role-arn: %q}}}", n.namespace, name, irsaRole))
}

// addWorkload adds one that runs as the account api. container has the fields of its only container.
func (n *tenant) addWorkload(kind, name, container string) {
	pod, version := "serviceAccountName: api, containers: [{name: main, "+container+"}]", "apps/v1"
	spec := fmt.Sprintf("selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {%s}}", name, pod)
	switch kind {
	case "Pod":
		version, spec = "v1", pod
	case "Job":
		version, spec = "batch/v1", "template: {spec: {restartPolicy: Never, "+pod+"}}"
	case "Deployment", "StatefulSet":
		spec += ", replicas: 2"
	}
	n.control.apply(n.T, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s}, spec: {%s}}", version, kind, n.namespace, name, spec))
}

func (n *tenant) pods() []corev1.Pod {
	var pods corev1.PodList
	if err := n.control.send("GET", "/api/v1/namespaces/"+n.namespace+"/pods", "", &pods); err != nil {
		n.Fatal(err)
	}
	return pods.Items
}

func (n *tenant) waitForPods(count int) {
	eventually(n.T, "the pods to start", func() bool {
		pods := n.pods()
		return len(pods) == count && !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Status.Phase == corev1.PodPending })
	})
}

// update runs the binary as a caller of accessEntries, and wants an exit code and some words in the output.
func (n *tenant) update(caller, body, flags string, code int, words ...string) {
	n.Helper()
	command := exec.CommandContext(n.Context(), binary(), append([]string{"update", "-f", "-"}, strings.Fields(flags)...)...)
	command.Env, command.Stdin = append(slices.Clip(n.env), "AWS_ACCESS_KEY_ID="+caller), strings.NewReader(n.header+body)
	output, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != code || slices.ContainsFunc(words, func(word string) bool { return !bytes.Contains(output, []byte(word)) }) {
		n.Fatalf("want exit code %d and %q, got %d:\n%s", code, words, command.ProcessState.ExitCode(), output)
	}
}

func (n *tenant) association(fields string) string {
	return fmt.Sprintf("iam: {podIdentityAssociations: [{namespace: %s, serviceAccountName: api, %s}]}", n.namespace, fields)
}

// onOurRole gives the account api a role of ours, and returns another role and a file that swaps them.
func (n *tenant) onOurRole() (next, swap string) {
	old := n.AddStack(n.prod.StandaloneStack(n.namespace, "api", n.ManagedPolicy("ReadOnlyAccess"))).RoleARN
	n.prod.AddAssociation(sandbox.Association{Namespace: n.namespace, ServiceAccount: "api", RoleARN: old})
	n.addAccount("api", "")
	next = n.AddRole(sandbox.Role{Name: "own"})
	return next, n.association("roleARN: " + next)
}

func (n *tenant) wantStacks(count int) {
	n.Helper()
	if stacks := n.Stacks(); len(stacks) != count {
		n.Fatalf("there are %d stacks, want %d", len(stacks), count)
	}
}

// The callers have just the rights in deploy/access, so these tests check those too.
var controlPlaneTests = map[string]func(*tenant){
	"restart": func(n *tenant) {
		next, swap := n.onOurRole()
		for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
			n.addWorkload(kind, strings.ToLower(kind), "image: app")
		}
		n.waitForPods(6)
		n.update("reader", swap, "--restart", 3, "--restart has to patch", "is forbidden")
		if slices.ContainsFunc(n.Calls(), func(call sandbox.Call) bool { return call.Write }) {
			n.Fatal("a refused run wrote")
		}
		n.update("restarter", swap, "--restart", 0, "restart: DaemonSet restart/daemonset")
		n.wantStacks(0)
		for _, pod := range n.pods() {
			if roleOf(&pod) != next {
				n.Errorf("pod %s has %s", pod.Name, roleOf(&pod))
			}
		}
		n.update("restarter", swap, "--restart", 0, "nothing to change")
	},
	"left": func(n *tenant) {
		_, swap := n.onOurRole()
		n.addWorkload("Deployment", "checkout", "image: app")
		n.addWorkload("Job", "nightly", "image: app")
		n.addWorkload("Pod", "debugger", "image: app")
		n.waitForPods(4)
		n.update("reader", swap, "", 0, "the pods of Deployment left/checkout keep their old identity", "Job left/nightly", "Pod left/debugger")
		n.wantStacks(1)
	},
	"crash": func(n *tenant) {
		n.addAccount("api", "")
		n.addWorkload("Deployment", "checkout", "image: needs-irsa")
		n.waitForPods(2)
		n.update("restarter", n.association("roleARN: "+n.AddRole(sandbox.Role{Name: "own"})), "--restart --timeout 5s", 1, "CrashLoopBackOff, last exit code 3", "kubectl logs")
	},
	"external-dns": func(n *tenant) {
		n.addAccount("api", "")
		n.addWorkload("Deployment", "external-dns", "image: app, resources: {requests: {cpu: 64}}")
		eventually(n.T, "the scheduler", func() bool { return len(n.pods()) > 0 && len(n.pods()[0].Status.Conditions) > 0 })
		n.prod.AddAddon(sandbox.Addon{Name: "external-dns", Outcomes: []sandbox.Outcome{sandbox.Degraded}})
		n.update("reader", "addons: [{name: external-dns, version: latest}]", "--timeout 2s", 1, "0/2 nodes are available: 2 Insufficient cpu", "kubectl describe pod")
	},
	"irsa": func(n *tenant) {
		const move = "addons: [{name: aws-ebs-csi-driver, useDefaultPodIdentityAssociations: true}]"
		role := n.AddStack(n.prod.IRSAStack("aws-ebs-csi-driver", n.ManagedPolicy("AmazonEBSCSIDriverPolicyV2"))).RoleARN
		n.prod.AddAddon(sandbox.Addon{Name: "aws-ebs-csi-driver", IRSARole: role})
		for i := range 500 { // so that the borrower is not on the first page
			n.addAccount(fmt.Sprint("a", i), "")
		}
		n.addAccount("api", role)
		n.addWorkload("Pod", "borrower", "image: app")
		n.addWorkload("Pod", "finished", "image: finishes")
		n.waitForPods(2)
		n.update("stranger", move, "", 0, "does not know the caller", "AmazonEKSViewPolicy", "it trusts service accounts other than")
		n.update("reader", move, "", 0, "service account irsa/api names it")
		n.addAccount("api", "")
		n.update("reader", move, "", 0, "pods of Pod irsa/borrower run on it")
		n.wantStacks(2)
		if err := n.control.send("DELETE", "/api/v1/namespaces/irsa/pods/borrower", "", nil); err != nil {
			n.Fatal(err)
		}
		n.control.apply(n.T, `{apiVersion: batch/v1, kind: CronJob, metadata: {namespace: irsa, name: yearly}, spec: {schedule: "@yearly", jobTemplate: {spec: {template: {spec:
  {restartPolicy: Never, containers: [{name: main, image: app, env: [{name: AWS_ROLE_ARN, value: "`+role+`"}]}]}}}}}}`)
		n.update("reader", move, "", 0, "the pod template of CronJob irsa/yearly")
		if err := n.control.send("DELETE", "/apis/batch/v1/namespaces/irsa/cronjobs/yearly", "", nil); err != nil {
			n.Fatal(err)
		}
		n.update("reader", move, "", 0)
		n.wantStacks(1)
	},
	"move": func(n *tenant) {
		entry := "iam: {serviceAccounts: [{metadata: {namespace: move, name: api}, attachPolicyARNs: [" + n.ManagedPolicy("ReadOnlyAccess") + "]}]}"
		moved := n.association("permissionPolicyARNs: [" + n.ManagedPolicy("ReadOnlyAccess") + "]")
		n.update("restarter", entry, "", 3, "has to be written", "is forbidden")
		n.wantStacks(0)
		n.update("creator", entry, "", 0)
		n.addWorkload("Deployment", "checkout", "image: app")
		n.waitForPods(2)
		n.update("restarter", moved, "--restart", 0, "the annotation of service account move/api has to go first")
		n.update("mover", moved, "--restart", 0, "- trust: IRSA for move/api")
		n.update("mover", moved, "--restart", 0, "nothing to change")
		n.wantStacks(1)
	},
	"chart": func(n *tenant) {
		const owner = "metadata: {name: prod, annotations: {addonctl.io/owner: us}}\n"
		role := n.AddRole(sandbox.Role{Name: "own", Trust: n.prod.IRSATrust("", "")})
		n.control.apply(n.T, "{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: chart, name: api, labels: {chart: a}}}")
		n.header = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\n" + owner
		n.update("creator", "iam: {serviceAccounts: [{metadata: {namespace: chart, name: api, labels: {team: b}}, attachRoleARN: "+role+"},"+
			"{metadata: {namespace: chart-made, name: api}, attachRoleARN: "+role+"}]}", "", 0)
		n.update("creator", "iam: {serviceAccounts: []}", "--prune", 0, "- label team", "- service account: chart-made/api")
		var account corev1.ServiceAccount
		err := n.control.send("GET", "/api/v1/namespaces/chart/serviceaccounts/api", "", &account)
		if err != nil || len(account.Annotations) > 0 || !maps.Equal(account.Labels, map[string]string{"chart": "a"}) {
			n.Errorf("it is left with %v and %v: %v", account.Labels, account.Annotations, err)
		}
		if n.control.send("GET", "/api/v1/namespaces/chart-made/serviceaccounts/api", "", nil) == nil {
			n.Error("the service account that it made is still there")
		}
	},
	"create": func(n *tenant) {
		own := n.AddRole(sandbox.Role{Name: "own"})
		n.update("creator", "iam: {podIdentityAssociations: [{namespace: new, serviceAccountName: api, createServiceAccount: true, roleARN: "+own+"}]}", "", 0)
		if err := n.control.send("GET", "/api/v1/namespaces/new/serviceaccounts/api", "", nil); err != nil {
			n.Error(err)
		}
	},
}

func TestAgainstARealControlPlane(t *testing.T) {
	control := startControlPlane(t)
	// Most of their time is waiting, so they all run at once, whatever -parallel says.
	var tests sync.WaitGroup
	defer tests.Wait()
	for namespace, test := range controlPlaneTests {
		tests.Go(func() {
			t.Run(namespace, func(t *testing.T) { test(newTenant(t, control, namespace, control.authority)) })
		})
	}
	t.Run("another certificate", func(t *testing.T) {
		other, _, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		n := newTenant(t, control, "certificate", other)
		_, swap := n.onOurRole()
		n.update("restarter", swap, "--restart", 3, "certificate is not the one that EKS gives")
	})
}
