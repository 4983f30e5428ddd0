package integration

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/util/cert"

	"github.com/addonctl/addonctl/internal/testenv"
)

const adminToken = "admin"

// controlPlane is a real etcd, API server, controller manager and scheduler, on loopback.
// The test stands in for what EKS adds: its authenticator, its webhook and two nodes.
type controlPlane struct {
	url       string
	authority []byte
	client    *http.Client
	// clusters holds the simulated cluster that gives each namespace its associations.
	clusters sync.Map
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	return listener.Addr().String()
}

func startControlPlane(t *testing.T) *controlPlane {
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		testenv.Tool(t, name)
	}
	folder, api, etcd, peers := t.TempDir(), freeAddress(), "http://"+freeAddress(), "http://"+freeAddress()
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	roots := must(cert.NewPoolFromBytes(certificate))
	c := &controlPlane{url: "https://" + api, authority: certificate, client: &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}}
	hooks := httptest.NewUnstartedServer(c.eksHooks())
	hooks.TLS = &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(certificate, key))}}
	hooks.StartTLS()
	t.Cleanup(hooks.Close)

	for name, text := range map[string]string{
		"tls.crt": string(certificate), "tls.key": string(key), "tokens": adminToken + ",admin,admin,system:masters\n",
		"admin.yaml": kubeconfig(c.url), "authenticator.yaml": kubeconfig(hooks.URL + "/authenticate"),
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	_, port, _ := net.SplitHostPort(api)
	start(t, folder, "etcd --data-dir data --unsafe-no-fsync --listen-client-urls "+etcd+" --advertise-client-urls "+etcd+
		" --listen-peer-urls "+peers+" --initial-advertise-peer-urls "+peers+" --initial-cluster default="+peers)
	start(t, folder, "kube-apiserver --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port "+port+" --etcd-servers "+etcd+
		" --tls-cert-file tls.crt --tls-private-key-file tls.key --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24"+
		" --service-account-key-file tls.key --service-account-signing-key-file tls.key --service-account-issuer "+c.url+
		" --token-auth-file tokens --authentication-token-webhook-config-file authenticator.yaml --authentication-token-webhook-version v1"+
		" --authorization-mode RBAC --disable-admission-plugins TaintNodesByCondition")
	eventually(t, "the API server", func() bool { return c.send("GET", "/readyz", "", nil) == nil })
	const client = " --kubeconfig admin.yaml --leader-elect=false --secure-port 0 --kube-api-qps 200 --kube-api-burst 200"
	start(t, folder, "kube-controller-manager --controllers deployment,replicaset,statefulset,daemonset,job"+client)
	start(t, folder, "kube-scheduler"+client)

	c.apply(t, string(must(os.ReadFile("../deploy/access/rbac.yaml"))))
	c.addWebhook(t, hooks.URL+"/admit")
	c.runNodes(t)
	return c
}

func kubeconfig(server string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
  clusters: [{name: c, cluster: {server: %q, certificate-authority: tls.crt}}], users: [{name: u, user: {token: %s}}]}`, server, adminToken)
}

// start runs a program until the test ends, and shows the end of its log if the test has failed.
func start(t *testing.T, folder, line string) {
	var log bytes.Buffer
	words := strings.Fields(line)
	command := exec.Command(words[0], words[1:]...)
	command.Dir, command.Stdout, command.Stderr = folder, &log, &log
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_, _ = command.Process.Kill(), command.Wait()
		if t.Failed() {
			t.Logf("%s: ...%s", words[0], log.Bytes()[max(0, log.Len()-1000):])
		}
	})
}

func eventually(t *testing.T, what string, isDone func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !isDone(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// send makes a call as an administrator. A PATCH is a server-side apply.
func (c *controlPlane) send(method, path, body string, into any) error {
	request := must(http.NewRequest(method, c.url+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+adminToken)
	if method == "PATCH" {
		request.Header.Set("Content-Type", "application/apply-patch+yaml")
		request.URL.RawQuery = "fieldManager=test&force=true"
	}
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	answer, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil || response.StatusCode >= 300 {
		return errors.Join(err, fmt.Errorf("%s %s: %s", method, path, answer))
	}
	if into == nil {
		return nil
	}
	return json.Unmarshal(answer, into)
}

// apply is kubectl apply for documents in YAML.
func (c *controlPlane) apply(t *testing.T, documents string) {
	t.Helper()
	for document := range strings.SplitSeq(documents, "\n---\n") {
		var object metav1.PartialObjectMetadata
		if err := yaml.Unmarshal([]byte(document), &object); err != nil {
			t.Fatal(err)
		}
		path := "/apis/" + object.APIVersion
		if object.APIVersion == "v1" {
			path = "/api/v1"
		}
		if object.Namespace != "" {
			path += "/namespaces/" + object.Namespace
		}
		if err := c.send("PATCH", path+"/"+strings.ToLower(object.Kind)+"s/"+object.Name, document, nil); err != nil {
			t.Fatal(err)
		}
	}
}
