package sandbox

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

const (
	clusterHeader = "x-k8s-aws-id"
	tokenLifetime = 15 * time.Minute
)

func authenticated(handle func(*Cluster, *request) (any, error)) handler {
	return func(a *Account, r *request) (any, error) {
		c := a.clusters[r.Cluster]
		if c == nil || !c.AcceptsToken(strings.TrimPrefix(r.header.Get("Authorization"), "Bearer ")) {
			return nil, kubernetesUnauthorized.with("Unauthorized")
		}
		return handle(c, r)
	}
}

// AcceptsToken checks a bearer token: a recent, presigned GetCallerIdentity that
// signs this cluster's name. The URL in it is only read, never fetched.
func (c *Cluster) AcceptsToken(token string) bool {
	encoded, ok := strings.CutPrefix(token, "k8s-aws-v1.")
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	if !ok || err != nil {
		return false
	}
	presigned, err := url.Parse(string(text))
	if err != nil {
		return false
	}
	query := presigned.Query()
	signedAt, err := time.Parse("20060102T150405Z", query.Get("X-Amz-Date"))
	if err != nil || time.Since(signedAt) > tokenLifetime ||
		query.Get("Action") != "GetCallerIdentity" || query.Get("X-Amz-SignedHeaders") != "host;"+clusterHeader {
		return false
	}
	// Of other keys the secret is unknown, so their signatures must be taken on trust.
	return !strings.HasPrefix(query.Get("X-Amz-Credential"), accessKeyID+"/") ||
		query.Get("X-Amz-Signature") == c.signature(*presigned, signedAt)
}

// signature returns what the account's own key would sign the URL with, for this cluster.
func (c *Cluster) signature(presigned url.URL, at time.Time) string {
	query := presigned.Query()
	query.Del("X-Amz-Signature")
	presigned.RawQuery = query.Encode()
	unsigned := &http.Request{Method: http.MethodGet, URL: &presigned, Header: http.Header{}}
	unsigned.Header.Set(clusterHeader, c.name)
	keys := aws.Credentials{AccessKeyID: accessKeyID, SecretAccessKey: secretAccessKey}
	region, service := credentialScope(query.Get("X-Amz-Credential"))
	noBody := fmt.Sprintf("%x", sha256.Sum256(nil))
	signed, _, err := v4.NewSigner().PresignHTTP(context.Background(), keys, unsigned, noBody, service, region, at)
	if err != nil {
		return err.Error() // which matches no signature
	}
	_, signature, _ := strings.Cut(signed, "X-Amz-Signature=")
	return signature
}
