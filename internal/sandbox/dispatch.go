package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// request is a call with all that its handler needs.
type request struct {
	Call
	protocol *protocol
	handle   handler // nil if the action is not simulated
	region   string
	params   url.Values // from the path, the query and a form
	header   http.Header
}

// handler carries out one action, with the account locked.
type handler func(*Account, *request) (any, error)

type reply struct {
	status int
	header http.Header
	body   []byte
}

// protocol is how a family of services words its answers.
type protocol struct {
	encode      func(r *request, result any) (reply, error)
	encodeError func(*apiError) reply

	throttled, denied, expired, internal errorKind
}

var errReplyDropped = errors.New("read: connection reset by peer")

// serve answers one HTTP request. An error means that no reply is sent.
func (a *Account) serve(httpRequest *http.Request) (reply, error) {
	ctx := httpRequest.Context()
	r, err := readRequest(httpRequest)
	if err != nil {
		return reply{}, err
	}
	oneWay := cmp.Or(a.opts.Timing.CallOf[r.Action], a.opts.Timing.Call) / 2
	if err := sleep(ctx, oneWay); err != nil {
		return reply{}, err
	}
	r.At = time.Now()
	fault := a.chooseFault(r.Call)
	if strings.HasPrefix(r.Action, watchVerb) && fault == NoFault {
		if err := a.waitForChange(ctx, r); err != nil {
			return reply{}, err
		}
	}
	answer := a.answer(r, fault)
	switch fault {
	case Hang:
		<-ctx.Done()
		return reply{}, ctx.Err()
	case DropReply:
		return reply{}, errReplyDropped
	default:
		return answer, sleep(ctx, oneWay)
	}
}

func (a *Account) answer(r *request, fault Fault) reply {
	a.lock()
	defer a.unlock()
	answer, err := a.perform(r, fault)
	if err != nil {
		refusal, ok := errors.AsType[*apiError](err)
		if !ok {
			refusal = &apiError{r.protocol.internal.status, r.protocol.internal.code, err.Error()}
		}
		r.Error, answer = refusal.code, r.protocol.encodeError(refusal)
	}
	a.log(r.Call)
	return answer
}

func (a *Account) perform(r *request, fault Fault) (reply, error) {
	a.auditCall(r)
	if err := a.admit(r, fault); err != nil {
		return reply{}, err
	}
	result, err := r.handle(a, r)
	if err != nil {
		return reply{}, err
	}
	return r.protocol.encode(r, result)
}

// admit returns why a request never reaches its handler, if it does not.
func (a *Account) admit(r *request, fault Fault) error {
	limiter := a.limiters[r.Service]
	switch {
	case fault == Hang:
		return errorKind{http.StatusRequestTimeout, "RequestTimeout"}.with("The request was never answered")
	case fault == ServerError:
		return r.protocol.internal.with("An internal error occurred")
	case fault == ExpiredToken:
		return r.protocol.expired.with("The security token included in the request is expired")
	case fault == Throttle, limiter != nil && !limiter.AllowN(a.clock.now, 1):
		return r.protocol.throttled.with("Rate exceeded")
	case fault == Reject:
		return eksInvalidRequest.with("The request cannot be served")
	case fault == Deny, a.isDenied(r.Call):
		return r.protocol.denied.with("User: %s is not authorized to perform: %s:%s", a.callerARN(), r.Service, r.Action)
	case r.handle == nil:
		return invalidAction.with("The sandbox does not simulate %s:%s", r.Service, r.Action)
	}
	return a.checkRights(r)
}

func readRequest(httpRequest *http.Request) (*request, error) {
	r := &request{params: httpRequest.URL.Query(), header: httpRequest.Header}
	if httpRequest.Body != nil {
		body, err := io.ReadAll(httpRequest.Body)
		if err := errors.Join(err, httpRequest.Body.Close()); err != nil {
			return nil, err
		}
		r.Body = string(body)
	}
	path := httpRequest.URL.EscapedPath()
	r.region, r.Service = credentialScope(httpRequest.Header.Get("Authorization"))
	switch {
	case strings.HasPrefix(path, kubernetesPrefix):
		r.Service, r.protocol = serviceKubernetes, &kubernetesProtocol
		r.route(kubernetesRoutes, httpRequest.Method, path)
	case r.Service == serviceEKS:
		r.protocol = &restProtocol
		r.route(eksRoutes, httpRequest.Method, path)
	default:
		r.protocol = &queryProtocol
		r.readForm()
	}
	r.Write = isWrite(r.Action) && !r.params.Has("dryRun")
	return r, nil
}

// credentialScope reads "Credential=KEY/DATE/REGION/SERVICE/aws4_request", which
// is all that tells the services apart when they share an address.
func credentialScope(credential string) (region, service string) {
	scope, _, _ := strings.Cut(credential, "/aws4_request")
	parts := strings.Split(scope, "/")
	if len(parts) < 4 {
		return "", "unsigned"
	}
	return parts[len(parts)-2], parts[len(parts)-1]
}

func isWrite(action string) bool {
	for _, verb := range []string{"Describe", "List", "Get", watchVerb, "Assume", http.MethodGet} {
		if strings.HasPrefix(action, verb) {
			return false
		}
	}
	return true
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return ctx.Err()
}
