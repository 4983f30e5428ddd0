// Package kube reads pods, restarts workloads and writes service accounts through a cluster's own API.
//
// It uses client-go's REST client with only the core, apps and batch groups, which keeps the binary small.
// It never reads a Secret or deletes a pod.
package kube

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/go-logr/logr"
	"golang.org/x/sync/semaphore"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/internal/state"
)

const (
	requestTimeout = 30 * time.Second
	// retryLimit is how long a call is tried again after a server error or a broken connection.
	retryLimit = 10 * time.Second
	pageSize   = 500
	// maxInFlight keeps a large run from crowding out the API's other clients.
	maxInFlight = 16
)

// Client talks to one cluster as the caller's AWS identity. It is safe for concurrent use.
type Client struct {
	core, apps, batch *rest.RESTClient
	slots             *semaphore.Weighted
	// unreachable is set if the API has never answered, so that no later call waits for it again.
	unreachable atomic.Pointer[Error]
	transport   *transport
}

var codecs = sync.OnceValues(func() (runtime.NegotiatedSerializer, error) {
	scheme := runtime.NewScheme()
	err := errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme), batchv1.AddToScheme(scheme))
	return serializer.NewCodecFactory(scheme).WithoutConversion(), err
})

// New returns a client that trusts only the cluster's certificate authority.
func New(config aws.Config, cluster *state.Cluster) (*Client, error) {
	negotiated, err := codecs()
	if err != nil {
		return nil, err
	}
	transport, err := newTransport(config, cluster)
	if err != nil {
		return nil, err
	}
	newGroup := func(path string, version schema.GroupVersion) (*rest.RESTClient, error) {
		return rest.RESTClientForConfigAndClient(&rest.Config{
			Host: cluster.Endpoint, APIPath: path, QPS: -1, WarningHandler: rest.NoWarnings{},
			ContentConfig: rest.ContentConfig{
				GroupVersion: &version, NegotiatedSerializer: negotiated,
				ContentType: runtime.ContentTypeProtobuf, AcceptContentTypes: runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON,
			},
		}, &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }})
	}
	core, coreErr := newGroup("/api", corev1.SchemeGroupVersion)
	apps, appsErr := newGroup("/apis", appsv1.SchemeGroupVersion)
	batch, batchErr := newGroup("/apis", batchv1.SchemeGroupVersion)
	return &Client{core: core, apps: apps, batch: batch, transport: transport, slots: semaphore.NewWeighted(maxInFlight)}, cmp.Or(coreErr, appsErr, batchErr)
}

// do sends a request, and retries it while that may help. action is for the error, as in "list pods".
func (c *Client) do(ctx context.Context, action string, request *rest.Request, into runtime.Object) error {
	if err := c.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.slots.Release(1)
	if known := c.unreachable.Load(); known != nil {
		return known
	}
	mayHelp := func(err error) bool {
		return isTemporary(err) || c.transport.hasAnswered.Load() && isUnreachable(err) && !isBadCertificate(err)
	}
	try := func() error {
		return poll.Retry(ctx, poll.Rollout, retryLimit, mayHelp, func() error { return c.attempt(ctx, request, into) })
	}
	err := try()
	if errors.Is(err, context.DeadlineExceeded) && mayHelp(err) && ctx.Err() == nil { // one lost request takes longer than retryLimit
		err = try()
	}
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	failed := &Error{Action: action, Err: err}
	if isUnreachable(err) && !c.transport.hasAnswered.Load() {
		c.unreachable.Store(failed)
	}
	return failed
}

// attempt gives up early while the API has never answered, wherever on the way the request is lost.
func (c *Client) attempt(ctx context.Context, request *rest.Request, into runtime.Object) error {
	ctx, cancel := context.WithTimeout(silenced(ctx), requestTimeout)
	defer cancel()
	var gaveUp atomic.Bool
	timer := time.AfterFunc(firstAnswerTimeout, func() {
		if !c.transport.hasAnswered.Load() {
			gaveUp.Store(true)
			cancel()
		}
	})
	defer timer.Stop()
	err := request.MaxRetries(0).Do(ctx).Into(into)
	if err != nil && gaveUp.Load() {
		return errNoAnswer
	}
	return err
}

// silenced keeps client-go from logging to stderr.
func silenced(ctx context.Context) context.Context { return logr.NewContext(ctx, logr.Discard()) }

// list is one of the API's list types.
type list[L any] interface {
	*L
	runtime.Object
	GetContinue() string
}

// eachPage lists a resource in one namespace or in all for "". Only one page is in memory at a time.
func eachPage[L any, P list[L]](ctx context.Context, c *Client, group *rest.RESTClient, resource, namespace, fields string, take func(P)) error {
	for next := ""; ; {
		page := P(new(L))
		request := group.Get().NamespaceIfScoped(namespace, namespace != "").Resource(resource).
			SpecificallyVersionedParams(&metav1.ListOptions{Limit: pageSize, Continue: next, FieldSelector: fields}, metav1.ParameterCodec, metav1.SchemeGroupVersion)
		if err := c.do(ctx, "list "+resource, request, page); err != nil {
			return err
		}
		take(page)
		next = page.GetContinue()
		if next == "" {
			return nil
		}
	}
}
