package sandbox

import (
	"slices"
	"time"
)

const (
	serviceEKS            = "eks"
	serviceCloudFormation = "cloudformation"
	serviceIAM            = "iam"
	serviceSTS            = "sts"
	serviceKubernetes     = "kubernetes"
)

// Call is one request to the account.
type Call struct {
	At       time.Time
	Service  string // eks, cloudformation, iam, sts or kubernetes
	Action   string // such as UpdateAddon or CreateServiceAccount
	Write    bool
	Cluster  string // for EKS and Kubernetes
	Resource string // the add-on, association, stack, change set or role, as the request names it
	Body     string // as sent: JSON, or a URL-encoded form
	Error    string // the error code, if it was refused
}

// Fault is a way for a request to go wrong.
type Fault int

// The faults. Only DropReply lets the request take effect.
const (
	NoFault      Fault = iota
	Throttle           // the service's throttling error
	ServerError        // a 500
	ExpiredToken       // the credentials have expired
	Deny               // the caller lacks the right
	Reject             // a 400 that no retry mends
	Hang               // no answer until the request's context ends
	DropReply          // the request is carried out, and the connection breaks
)

// Calls returns the calls so far, oldest first, if [Options.LogCalls] is set.
func (a *Account) Calls() []Call {
	a.lock()
	defer a.unlock()
	return slices.Clone(a.calls)
}

// SetFaults has choose decide the fate of each request, or removes it if nil.
// It runs on the request's goroutine, so possibly several times at once, before
// the request takes effect. It may sleep and it may use the account.
func (a *Account) SetFaults(choose func(Call) Fault) {
	a.lock()
	defer a.unlock()
	a.faults = choose
}

// SetDenied replaces the list of what the caller may not use: whole services
// ("iam") or single actions ("eks:UpdateAddon").
func (a *Account) SetDenied(names ...string) {
	a.lock()
	defer a.unlock()
	a.denied = slices.Clone(names)
}

func (a *Account) chooseFault(call Call) Fault {
	a.lock()
	choose := a.faults
	a.unlock()
	if choose == nil {
		return NoFault
	}
	return choose(call)
}

func (a *Account) isDenied(call Call) bool {
	return slices.ContainsFunc(a.denied, func(name string) bool {
		return name == call.Service || name == call.Service+":"+call.Action
	})
}

func (a *Account) log(call Call) {
	if a.opts.LogCalls {
		a.calls = append(a.calls, call)
	}
}
