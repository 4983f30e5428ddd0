// Package sandbox simulates one region of an AWS account behind the real wire
// protocols: EKS, CloudFormation, IAM, STS and the pods and workloads of Kubernetes.
//
// It means to be no kinder than AWS. Writes are asynchronous, reads can be
// stale, and nothing stops a client from deleting a role that pods still use,
// except that [Account.Violations] tells.
//
// State is arranged with the Add and Edit methods, which take effect at once
// and panic on a mistake, and read back as maps of plain values. Clients reach
// it through [Account.Config] or [Account.Listen].
//
// An account starts no goroutine: pending work is caught up with whenever
// somebody looks. So it runs on the fake clock of a testing/synctest bubble.
package sandbox

import (
	"cmp"
	"fmt"
	"strconv"
	"sync"

	"github.com/google/uuid"
	"golang.org/x/time/rate"
)

// AccountID is the number of every simulated account.
const AccountID = "111122223333"

const defaultPageSize = 100

// Options describes an account. With the zero value everything takes no time.
type Options struct {
	Region    string // us-west-2 if empty; clients of other regions see no clusters
	Partition string // aws if empty
	Timing    Timing
	PageSize  int // the most items in one page of any listing; as in AWS if zero
	// RateLimits holds the calls a second that a service ("eks",
	// "cloudformation", "iam", "sts") admits, after a burst of twice as many.
	RateLimits map[string]float64
	LogCalls   bool // keep every call for [Account.Calls]
}

// Account is a simulated AWS account. It is safe for concurrent use.
type Account struct {
	opts           Options
	callerPolicies []callerPolicy
	limiters       map[string]*rate.Limiter

	mu            sync.Mutex
	clock         clock
	serials       map[string]int
	calls         []Call
	violations    []string
	denied        []string
	faults        func(Call) Fault
	unsubscribed  bool
	kubernetesURL string

	clusters        map[string]*Cluster
	clusterOrder    []*Cluster
	tagsByARN       map[string]map[string]string
	replies         map[string][]byte // by action and idempotency token
	stacks          map[string]*stack // by ID, and by name until deleted
	stackOrder      []*stack
	changeSets      map[string]*changeSet // by ID
	roles           map[string]*role      // by lower-case name
	deletedRoles    map[string]bool       // by ARN
	profiles        map[string]*InstanceProfile
	policyDocuments map[string]string // by ARN
	oidcProviders   map[string]string // issuers by ARN
}

// New returns an empty account.
func New(opts Options) *Account {
	opts.Region = cmp.Or(opts.Region, "us-west-2")
	opts.Partition = cmp.Or(opts.Partition, "aws")
	opts.PageSize = cmp.Or(opts.PageSize, defaultPageSize)
	limiters := map[string]*rate.Limiter{}
	for service, limit := range opts.RateLimits {
		limiters[service] = rate.NewLimiter(rate.Limit(limit), max(1, int(2*limit)))
	}
	return &Account{
		opts:          opts,
		limiters:      limiters,
		serials:       map[string]int{},
		kubernetesURL: "https://" + inProcessHost,
		clusters:      map[string]*Cluster{},
		tagsByARN:     map[string]map[string]string{},
		replies:       map[string][]byte{},
		stacks:        map[string]*stack{},
		changeSets:    map[string]*changeSet{},
		roles:         map[string]*role{},
		deletedRoles:  map[string]bool{},
		profiles:      map[string]*InstanceProfile{},
		oidcProviders: map[string]string{},
	}
}

// Settle runs all pending work to its end, without waiting. What is stuck stays so.
func (a *Account) Settle() {
	a.lock()
	defer a.unlock()
	a.clock.runAll()
}

// SetSubscribed grants or withholds the Marketplace subscription that
// example_agent needs. A new account has it.
func (a *Account) SetSubscribed(subscribed bool) {
	a.lock()
	defer a.unlock()
	a.unsubscribed = !subscribed
}

// ManagedPolicy returns the ARN of a policy that AWS manages.
func (a *Account) ManagedPolicy(name string) string {
	return "arn:" + a.opts.Partition + ":iam::aws:policy/" + name
}

// lock takes the account and brings it up to the present.
func (a *Account) lock() {
	a.mu.Lock()
	a.clock.catchUp()
}

func (a *Account) unlock() { a.mu.Unlock() }

func (a *Account) arn(service, resource string) string {
	region := a.opts.Region
	if service == serviceIAM || service == serviceSTS {
		region = ""
	}
	return "arn:" + a.opts.Partition + ":" + service + ":" + region + ":" + AccountID + ":" + resource
}

// newID returns the next ID within a scope. IDs look random, but are the same
// on every run, however work in different scopes interleaves.
func (a *Account) newID(scope string) uuid.UUID {
	a.serials[scope]++
	return uuid.NewSHA1(uuid.Nil, []byte(scope+"#"+strconv.Itoa(a.serials[scope])))
}

// misuse reports a mistake in the code that arranges an account.
func misuse(format string, args ...any) {
	panic("sandbox: " + fmt.Sprintf(format, args...))
}
