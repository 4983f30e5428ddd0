package sandbox

import (
	"bytes"
	"io"
	"net/http"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

const (
	// inProcessHost is never dialled. Should a client try, nothing leaves the machine.
	inProcessHost = "127.0.0.1:1"

	accessKeyID     = "sandbox"
	secretAccessKey = "sandbox"
)

// Config returns an SDK configuration that reaches the account without a socket.
// Its HTTPClient also serves the Kubernetes endpoints that DescribeCluster reports.
func (a *Account) Config() aws.Config {
	return aws.Config{
		Region:       a.opts.Region,
		Credentials:  credentials.NewStaticCredentialsProvider(accessKeyID, secretAccessKey, ""),
		BaseEndpoint: aws.String("http://" + inProcessHost),
		HTTPClient:   inProcessClient{a},
	}
}

type inProcessClient struct{ account *Account }

func (c inProcessClient) Do(r *http.Request) (*http.Response, error) {
	answer, err := c.account.serve(r)
	if err != nil {
		return nil, err
	}
	return &http.Response{
		Status:        strconv.Itoa(answer.status) + " " + http.StatusText(answer.status),
		StatusCode:    answer.status,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        answer.header,
		Body:          io.NopCloser(bytes.NewReader(answer.body)),
		ContentLength: int64(len(answer.body)),
		Request:       r,
	}, nil
}
