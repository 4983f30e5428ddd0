package kube

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/addonctl/addonctl/internal/state"
)

// firstAnswerTimeout is how long it takes to find out that a private endpoint does not answer.
const firstAnswerTimeout = 4 * time.Second

// transport signs each request with a new EKS token. A token lasts at most 15 minutes, and a wait can be longer.
type transport struct {
	cluster string
	signer  *sts.PresignClient
	send    func(*http.Request) (*http.Response, error)
	// hasAnswered is set once the API has sent any response.
	hasAnswered atomic.Bool
}

// newTransport keeps an HTTP client of the caller's own as it is. It must then trust the cluster itself.
func newTransport(config aws.Config, cluster *state.Cluster) (*transport, error) {
	t := &transport{cluster: cluster.Name, signer: sts.NewPresignClient(sts.NewFromConfig(config))}
	buildable, isDefault := cmp.Or[aws.HTTPClient](config.HTTPClient, awshttp.NewBuildableClient()).(*awshttp.BuildableClient)
	if !isDefault {
		t.send = config.HTTPClient.Do
		return t, nil
	}
	certificates, err := base64.StdEncoding.DecodeString(cluster.Authority)
	roots := x509.NewCertPool()
	if err != nil || !roots.AppendCertsFromPEM(certificates) {
		return nil, errors.New("EKS gives no valid certificate authority for the cluster's Kubernetes API")
	}
	network := buildable.GetTransport()
	network.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	t.send = network.RoundTrip
	return t, nil
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	// The token is a presigned GetCallerIdentity call, which EKS makes to learn who is asking.
	signed, err := t.signer.PresignGetCallerIdentity(request.Context(), &sts.GetCallerIdentityInput{}, sts.WithPresignClientFromClientOptions(
		sts.WithAPIOptions(smithyhttp.SetHeaderValue("x-k8s-aws-id", t.cluster), smithyhttp.SetHeaderValue("X-Amz-Expires", "60"))))
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer k8s-aws-v1."+base64.RawURLEncoding.EncodeToString([]byte(signed.URL)))
	request.Header.Set("User-Agent", "addonctl")
	response, err := t.send(request)
	if err == nil {
		t.hasAnswered.Store(true)
	}
	return response, err
}
