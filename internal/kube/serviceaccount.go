// Package kube creates service accounts through a cluster's own API.
package kube

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/addonctl/addonctl/internal/poll"
)

const (
	requestTimeout = 15 * time.Second
	patience       = 10 * time.Second
	maxReplyBytes  = 1 << 20
)

// Client talks to one cluster as the caller's AWS identity.
type Client struct {
	cluster, endpoint string
	http              aws.HTTPClient
	signer            *sts.PresignClient
}

// New returns a client that trusts only the cluster's certificate authority, given in base64.
func New(config aws.Config, cluster, endpoint, authority string) (*Client, error) {
	certificates, err := base64.StdEncoding.DecodeString(authority)
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's certificate authority: %w", err)
	}
	client := config.HTTPClient
	if client == nil {
		client = awshttp.NewBuildableClient()
	}
	if buildable, ok := client.(*awshttp.BuildableClient); ok {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(certificates)
		client = buildable.WithTransportOptions(func(t *http.Transport) {
			t.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
		})
	}
	return &Client{cluster: cluster, endpoint: endpoint, http: client, signer: sts.NewPresignClient(sts.NewFromConfig(config))}, nil
}

type object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name string `json:"name"`
	} `json:"metadata"`
}

// statusError is an answer other than success.
type statusError struct {
	Code    int    `json:"-"`
	Message string `json:"message"`
}

func (e *statusError) Error() string { return fmt.Sprintf("HTTP %d: %s", e.Code, e.Message) }

func statusOf(err error) int {
	if answer, ok := errors.AsType[*statusError](err); ok {
		return answer.Code
	}
	return 0
}

func serviceAccounts(namespace string) string {
	return "/api/v1/namespaces/" + namespace + "/serviceaccounts"
}

// HasServiceAccount reports whether a service account exists.
func (c *Client) HasServiceAccount(ctx context.Context, namespace, name string) (bool, error) {
	err := c.call(ctx, http.MethodGet, serviceAccounts(namespace)+"/"+name, nil)
	if statusOf(err) == http.StatusNotFound {
		return false, nil
	}
	return err == nil, err
}

// EnsureServiceAccount creates a service account, and its namespace, if absent.
func (c *Client) EnsureServiceAccount(ctx context.Context, namespace, name string) error {
	if exists, err := c.HasServiceAccount(ctx, namespace, name); exists || err != nil {
		return err
	}
	err := c.create(ctx, serviceAccounts(namespace), "ServiceAccount", name)
	if statusOf(err) != http.StatusNotFound {
		return err
	}
	if err := c.create(ctx, "/api/v1/namespaces", "Namespace", namespace); err != nil {
		return err
	}
	return c.create(ctx, serviceAccounts(namespace), "ServiceAccount", name)
}

func (c *Client) create(ctx context.Context, path, kind, name string) error {
	created := object{APIVersion: "v1", Kind: kind}
	created.Metadata.Name = name
	body, err := json.Marshal(created)
	if err == nil {
		err = c.call(ctx, http.MethodPost, path, body)
	}
	if statusOf(err) == http.StatusConflict {
		return nil
	}
	return err
}

func (c *Client) call(ctx context.Context, method, path string, body []byte) error {
	token, err := c.token(ctx)
	if err != nil {
		return err
	}
	transient := func(err error) bool {
		return statusOf(err) == 0 || statusOf(err) == http.StatusTooManyRequests || statusOf(err) >= http.StatusInternalServerError
	}
	if err := poll.Retry(ctx, poll.Rollout, patience, transient, func() error { return c.send(ctx, token, method, path, body) }); err != nil {
		return fmt.Errorf("the cluster's Kubernetes API: %s %s: %w", method, path, err)
	}
	return nil
}

func (c *Client) send(ctx context.Context, token, method, path string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.endpoint+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	answer := &statusError{Code: response.StatusCode, Message: http.StatusText(response.StatusCode)}
	_ = json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(answer) // the status stands without a message
	return answer
}

// token is a presigned GetCallerIdentity call, which EKS makes to learn who is asking.
func (c *Client) token(ctx context.Context) (string, error) {
	signed, err := c.signer.PresignGetCallerIdentity(ctx, &sts.GetCallerIdentityInput{}, sts.WithPresignClientFromClientOptions(
		sts.WithAPIOptions(smithyhttp.SetHeaderValue("x-k8s-aws-id", c.cluster), smithyhttp.SetHeaderValue("X-Amz-Expires", "60"))))
	if err != nil {
		return "", err
	}
	return "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(signed.URL)), nil
}
