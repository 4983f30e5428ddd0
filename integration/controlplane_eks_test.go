package integration

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/addonctl/addonctl/internal/sandbox"
)

// What EKS adds to a control plane: an authenticator, the identity webhook, and nodes.

func (c *controlPlane) eksHooks() http.Handler {
	hooks := http.NewServeMux()
	hooks.Handle("/authenticate", review(c.authenticate))
	hooks.Handle("/admit", review(c.admit))
	return hooks
}

func review[T any](answer func(*T)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var asked T
		if json.NewDecoder(r.Body).Decode(&asked) == nil {
			answer(&asked)
			_ = json.NewEncoder(w).Encode(asked) // the API server reports a broken answer
		}
	}
}

// accessEntries holds the groups of each caller, by access key.
var accessEntries = map[string][]string{
	"reader":    {"addonctl-read"},
	"restarter": {"addonctl-read", "addonctl-restart"},
	"creator":   {"addonctl-read", "addonctl-service-accounts"},
	"mover":     {"addonctl-read", "addonctl-restart", "addonctl-service-accounts"},
}

func (c *controlPlane) authenticate(review *authenticationv1.TokenReview) {
	signed, _ := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(review.Spec.Token, "k8s-aws-v1."))
	for key, groups := range accessEntries {
		if strings.Contains(string(signed), "X-Amz-Credential="+key+"%2F") {
			review.Status.User = authenticationv1.UserInfo{Username: key, Groups: groups}
		}
	}
	for _, cluster := range c.clusters.Range {
		review.Status.Authenticated = review.Status.User.Username != "" && cluster.(*sandbox.Cluster).AcceptsToken(review.Spec.Token)
	}
}

func (c *controlPlane) addWebhook(t *testing.T, url string) {
	c.apply(t, fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: identity}
webhooks:
  - {name: identity.eks.invalid, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: %q, caBundle: %s},
     rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]}`, url, base64.StdEncoding.EncodeToString(c.authority)))
}

// admit gives a new pod its account's identity. An association wins over the annotation.
func (c *controlPlane) admit(review *admissionv1.AdmissionReview) {
	var pod corev1.Pod
	var account corev1.ServiceAccount
	namespace := review.Request.Namespace
	err := json.Unmarshal(review.Request.Object.Raw, &pod)
	err = errors.Join(err, c.send("GET", "/api/v1/namespaces/"+namespace+"/serviceaccounts/"+pod.Spec.ServiceAccountName, "", &account))
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: err == nil}

	var env []corev1.EnvVar
	cluster, _ := c.clusters.Load(namespace)
	if role := cluster.(*sandbox.Cluster).Associations()[namespace+"/"+account.Name].RoleARN; role != "" {
		env = []corev1.EnvVar{
			{Name: "AWS_CONTAINER_CREDENTIALS_FULL_URI", Value: "http://agent.invalid"}, {Name: "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", Value: "/token"},
			{Name: cachedRoleVariable, Value: role},
		}
	} else if role := account.Annotations["eks.amazonaws.com/role-arn"]; role != "" {
		env = []corev1.EnvVar{{Name: "AWS_ROLE_ARN", Value: role}, {Name: "AWS_WEB_IDENTITY_TOKEN_FILE", Value: "/token"}}
	}
	if env != nil {
		review.Response.PatchType = new(admissionv1.PatchTypeJSONPatch)
		review.Response.Patch = fmt.Appendf(nil, `[{"op": "add", "path": "/spec/containers/0/env", "value": %s}]`, must(json.Marshal(env)))
	}
}

// cachedRoleVariable tells the test, and not addonctl, which role a pod got from pod identity.
const cachedRoleVariable = "CACHED_ROLE"

// runNodes adds two nodes, and plays their kubelets until the test ends.
func (c *controlPlane) runNodes(t *testing.T) {
	for _, name := range []string{"a", "b"} {
		node := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": %q}, "status": {"allocatable": {"cpu": "2", "pods": "100"}}}`, name)
		if err := c.send("POST", "/api/v1/nodes", node, nil); err != nil {
			t.Fatal(err)
		}
	}
	var kubelet sync.WaitGroup
	t.Cleanup(kubelet.Wait)
	kubelet.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(200 * time.Millisecond) {
			var pods corev1.PodList
			_ = c.send("GET", "/api/v1/pods", "", &pods) // whatever fails is done in the next round
			for i := range pods.Items {
				_ = c.runPod(&pods.Items[i])
			}
		}
	})
}

// runPod starts or ends a pod. One of the image "finishes" succeeds at once, and one of "needs-irsa" crashes on pod identity.
func (c *controlPlane) runPod(pod *corev1.Pod) error {
	path, main := "/api/v1/namespaces/"+pod.Namespace+"/pods/"+pod.Name, pod.Spec.Containers[0]
	switch {
	case pod.DeletionTimestamp != nil:
		return c.send("DELETE", path+"?gracePeriodSeconds=0", "", nil)
	case pod.Spec.NodeName == "" || pod.Status.Phase != corev1.PodPending:
		return nil
	}
	pod.Status.Phase = corev1.PodRunning
	switch {
	case main.Image == "finishes":
		pod.Status.Phase = corev1.PodSucceeded
	case main.Image == "needs-irsa" && roleOf(pod) != "":
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: main.Name, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
			LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 3, Reason: "Error"}},
		}}
	default:
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue})
	}
	return c.send("PUT", path+"/status", string(must(json.Marshal(pod))), nil)
}

// roleOf returns the role that a pod got from pod identity, or "".
func roleOf(pod *corev1.Pod) string {
	for _, variable := range pod.Spec.Containers[0].Env {
		if variable.Name == cachedRoleVariable {
			return variable.Value
		}
	}
	return ""
}
