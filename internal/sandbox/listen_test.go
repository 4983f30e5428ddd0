package sandbox_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/addonctl/addonctl/internal/sandbox"
)

func TestListenRefusesOtherThanLoopback(t *testing.T) {
	for _, addr := range []string{":0", "0.0.0.0:0"} {
		if _, err := sandbox.New(sandbox.Options{}).Listen(addr); err == nil || !strings.Contains(err.Error(), "not a loopback") {
			t.Errorf("%s: got error %v, want a refusal", addr, err)
		}
	}
}

func TestKubernetesInProcess(t *testing.T) {
	inWorld(t, func(w *world) {
		config := w.account.Config()
		endpoint := must(w.eks.DescribeCluster(w.ctx, &eks.DescribeClusterInput{Name: demo})).Cluster.Endpoint
		exerciseKubernetes(w.T, config, config.HTTPClient, *endpoint)
		w.equal("service account", w.cluster.ServiceAccounts()["apps/web"], sandbox.ServiceAccount{Namespace: "apps", Name: "web"})
	})
}

func TestKubernetesOverTLS(t *testing.T) {
	account := sandbox.New(sandbox.Options{})
	account.AddSampleCluster("")
	server := must(account.Listen("127.0.0.1:0"))
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	if !slices.Contains(server.Env, "AWS_ENDPOINT_URL="+server.URL) {
		t.Errorf("the environment %q does not point at %s", server.Env, server.URL)
	}
	config := account.Config()
	config.BaseEndpoint, config.HTTPClient = &server.URL, &http.Client{}
	cluster := must(eks.NewFromConfig(config).DescribeCluster(t.Context(), &eks.DescribeClusterInput{Name: demo})).Cluster
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(base64.StdEncoding.DecodeString(*cluster.CertificateAuthority.Data)))
	exerciseKubernetes(t, config, &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}, *cluster.Endpoint)
}

func exerciseKubernetes(t *testing.T, config aws.Config, client aws.HTTPClient, endpoint string) {
	t.Helper()
	const named = `{"metadata": {"name": "web"}}`
	for _, step := range []struct {
		cluster, method, path, body string
		want                        int
	}{
		{"other", "GET", "/apps/serviceaccounts/web", "", http.StatusUnauthorized},
		{"demo", "GET", "/apps/serviceaccounts/web", "", http.StatusNotFound},
		{"demo", "POST", "/apps/serviceaccounts", named, http.StatusNotFound},
		{"demo", "POST", "", `{"metadata": {"name": "apps"}}`, http.StatusCreated},
		{"demo", "POST", "/apps/serviceaccounts", named, http.StatusCreated},
		{"demo", "POST", "/apps/serviceaccounts", named, http.StatusConflict},
		{"demo", "GET", "/apps/serviceaccounts/web", "", http.StatusOK},
		{"demo", "POST", "", "k8s\x00\x12\x0a\x0a\x08\x38\x00\x0a\x04jobs", http.StatusCreated}, // as client-go sends it
		{"demo", "GET", "/jobs", "", http.StatusOK},
	} {
		presigned := must(sts.NewPresignClient(sts.NewFromConfig(config)).PresignGetCallerIdentity(t.Context(), nil,
			sts.WithPresignClientFromClientOptions(sts.WithAPIOptions(smithyhttp.SetHeaderValue("x-k8s-aws-id", step.cluster)))))
		request := must(http.NewRequestWithContext(t.Context(), step.method, endpoint+"/api/v1/namespaces"+step.path, strings.NewReader(step.body)))
		request.Header.Set("Authorization", "Bearer k8s-aws-v1."+base64.RawURLEncoding.EncodeToString([]byte(presigned.URL)))
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if err := response.Body.Close(); err != nil || response.StatusCode != step.want {
			t.Errorf("%+v: got status %d and error %v", step, response.StatusCode, err)
		}
	}
}
