package sandbox

import (
	"cmp"
	"slices"
	"time"
)

// Fate is what becomes of a new pod.
type Fate int

// The fates.
const (
	Starts Fate = iota
	Crashes
	Unschedulable
	// Refused pods are never created, as an admission rule forbids them.
	Refused
	// NeedsIRSA pods have an old SDK, and crash on pod identity.
	NeedsIRSA
)

const (
	kindDeployment  = "Deployment"
	kindStatefulSet = "StatefulSet"
	kindDaemonSet   = "DaemonSet"
	kindCronJob     = "CronJob"
	kindPod         = "Pod"
)

// Workload is something that runs pods. To add one, only Namespace and Name are needed.
type Workload struct {
	Kind            string // Deployment if empty; or StatefulSet, DaemonSet, CronJob, Job or Pod
	Namespace, Name string
	ServiceAccount  string // its own name if empty
	Replicas        int    // 2 if zero, but 1 for a Job or Pod, and none for a CronJob
	Paused          bool
	OnDelete        bool
	Operator        string // the kind of object that owns it, if one does
	Fargate         bool
	// OwnRole is a role that its pod template puts in AWS_ROLE_ARN itself.
	OwnRole string
	// NewPods is the fate of the pods that a restart makes.
	NewPods Fate
	// Warning is the message of a FailedCreate event that keeps coming once it has been restarted.
	Warning string
	// Restarts is how often it was restarted. It is set by the account.
	Restarts int
}

type workload struct {
	Workload
	operations
	cluster     *Cluster
	pods        []*pod
	revision    int
	restartedAt string
	podsMade    int
	// version counts the changes of its status.
	version int
	// isDeleted says that it went with its add-on, so that its pods are meant to lose their role.
	isDeleted bool
}

// AddWorkload adds a workload, and its service account if need be. Its pods have been running for an hour, or since
// the association of that account was last written.
func (c *Cluster) AddWorkload(spec Workload) {
	c.account.lock()
	defer c.account.unlock()
	c.addWorkload(spec).startLongAgo()
}

// EditWorkload changes a workload, and replaces no pod.
func (c *Cluster) EditWorkload(namespace, name string, edit func(*Workload)) {
	c.account.lock()
	defer c.account.unlock()
	edit(&c.workloads[qualified(namespace, name)].Workload)
}

// CrashPods makes a workload's running pods crash from now on.
func (c *Cluster) CrashPods(namespace, name string) {
	c.account.lock()
	defer c.account.unlock()
	w := c.workloads[qualified(namespace, name)]
	w.version++
	for _, p := range w.running() {
		p.ready, p.fate = false, Crashes
	}
}

// RestartWorkload starts a rollout, as somebody else might have.
func (c *Cluster) RestartWorkload(namespace, name string) {
	c.account.lock()
	defer c.account.unlock()
	c.workloads[qualified(namespace, name)].restart(time.Now().UTC().Format(time.RFC3339))
}

// Workloads returns the cluster's workloads, add-ons' too, by "namespace/name".
func (c *Cluster) Workloads() map[string]Workload {
	c.account.lock()
	defer c.account.unlock()
	all := make(map[string]Workload, len(c.workloads))
	for key, w := range c.workloads {
		all[key] = w.Workload
	}
	return all
}

func (c *Cluster) addWorkload(spec Workload) *workload {
	key := qualified(spec.Namespace, spec.Name)
	if c.workloads[key] != nil {
		misuse("there is a workload %s already", key)
	}
	spec.Kind, spec.ServiceAccount = cmp.Or(spec.Kind, kindDeployment), cmp.Or(spec.ServiceAccount, spec.Name)
	if spec.Kind == kindPod || spec.Kind == "Job" {
		spec.Replicas = cmp.Or(spec.Replicas, 1)
	}
	if spec.Kind != kindCronJob {
		spec.Replicas = cmp.Or(spec.Replicas, 2)
	}
	w := &workload{Workload: spec, cluster: c}
	c.workloads[key], c.namespaces[spec.Namespace] = w, true
	if _, exists := c.serviceAccounts[w.accountKey()]; !exists {
		c.putServiceAccount(ServiceAccount{Namespace: spec.Namespace, Name: spec.ServiceAccount})
	}
	return w
}

func (w *workload) accountKey() string { return qualified(w.Namespace, w.ServiceAccount) }

func (w *workload) startLongAgo() {
	at := w.cluster.account.clock.now.Add(-time.Hour)
	if bound := w.cluster.associations[w.accountKey()]; bound != nil && bound.modifiedAt.After(at) {
		at = bound.modifiedAt.Add(w.cluster.account.opts.Timing.WebhookLag)
	}
	for range w.Replicas {
		w.admit(at, Starts).ready = true
	}
}

func (w *workload) restart(stamp string) {
	if stamp == w.restartedAt {
		return // the template is the same
	}
	w.restartedAt, w.revision, w.Restarts = stamp, w.revision+1, w.Restarts+1
	w.version++
	if w.Paused || w.OnDelete {
		return
	}
	for _, p := range w.running() {
		if !p.ready && w.Kind == kindStatefulSet {
			return // it waits for every pod to be ready before it replaces one
		}
		if !p.ready {
			p.terminate()
		}
	}
	w.rollNext()
}

// rollNext replaces one old pod, and goes on once the new one is ready. Only a Deployment starts the new pod first.
func (w *workload) rollNext() {
	a := w.cluster.account
	running := w.running()
	i := slices.IndexFunc(running, func(p *pod) bool { return p.revision != w.revision })
	if i < 0 && len(running) >= w.Replicas {
		return
	}
	start := func() {
		if w.NewPods == Refused || w.cluster.serviceAccounts[w.accountKey()] == nil {
			w.cancel()
			return
		}
		created := w.admit(a.clock.now, w.NewPods)
		if created.fate != Starts {
			w.cancel()
			return
		}
		w.schedule(&a.clock, a.opts.Timing.PodStart, func() {
			created.ready = true
			w.version++
			if i >= 0 && len(w.running()) > w.Replicas {
				running[i].terminate()
			}
			w.rollNext()
		})
	}
	if w.Kind == kindDeployment || len(running) < w.Replicas {
		start()
		return
	}
	running[i].terminate()
	w.schedule(&a.clock, a.opts.Timing.PodStop, start)
}

// replaceAll ends a rollout at once, as the last step of an add-on's own.
func (w *workload) replaceAll() {
	w.stop()
	w.revision++
	for range w.Replicas {
		w.admit(w.cluster.account.clock.now, Starts).ready = true
	}
}

func (w *workload) stop() {
	w.cancel()
	for _, p := range w.running() {
		p.terminate()
	}
}

// running returns the pods that are not terminating.
func (w *workload) running() []*pod {
	return slices.DeleteFunc(slices.Clone(w.pods), func(p *pod) bool { return !p.deadline.IsZero() })
}
