package sandbox

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	statusActive       = "ACTIVE"
	statusCreating     = "CREATING"
	statusCreateFailed = "CREATE_FAILED"
	statusUpdating     = "UPDATING"
	statusUpdateFailed = "UPDATE_FAILED"
	statusDegraded     = "DEGRADED"
	statusDeleting     = "DELETING"
	statusDeleteFailed = "DELETE_FAILED"
)

// Addon is an installed add-on. To add one, only Name is needed.
type Addon struct {
	Name    string
	Version string // the default one if empty; it need not be on offer
	// Status is ACTIVE if empty. Setting CREATING, UPDATING or DELETING starts
	// that work, which ends in its time. UPDATE_FAILED records a failed update.
	Status       string
	Namespace    string // the catalogue's if empty
	Values       string
	IRSARole     string            // an ARN
	Associations map[string]string // the ones it owns: role ARNs by service account
	Tags         map[string]string
	Issues       []Issue
	Outcomes     []Outcome // of the coming rollouts, in order; after them, OK
	// HandEdited makes a change of version fail unless it resolves conflicts.
	HandEdited bool
	// LingeringIRSARole is shown as its IRSA role while it has none, as EKS has been seen to do after a migration.
	LingeringIRSARole string
	// PastUpdates is how many successful updates it had long ago. It is read only when adding.
	PastUpdates int
	// OldPodRole is the role that an update has left its pods on. It is read only when adding.
	OldPodRole string
	ARN        string // set by the account
}

// Issue is a problem with an add-on's health.
type Issue struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

type addon struct {
	Addon
	operations
	cluster               *Cluster
	owned                 map[string]*association // by service account; stands for Addon.Associations
	updates               []*update               // oldest first
	madeWorkloads         []*workload
	stale                 staleView[addonView]
	createdAt, modifiedAt time.Time
}

// AddAddon installs an add-on.
func (c *Cluster) AddAddon(spec Addon) {
	c.account.lock()
	defer c.account.unlock()
	if spec.Name == "" || c.addons[spec.Name] != nil {
		misuse("an add-on needs a name of its own, not %q", spec.Name)
	}
	if spec.Version = cmp.Or(spec.Version, DefaultVersion(spec.Name, c.spec.Version)); spec.Version == "" {
		misuse("add-on %s has no default version", spec.Name)
	}
	added := c.install(spec.Name, spec.Namespace)
	added.assign(spec)
	for _, owned := range added.owned {
		owned.backdate()
	}
	if spec.Status != statusCreating && spec.Status != statusCreateFailed {
		added.arrangePods(spec.OldPodRole)
	}
	for range spec.PastUpdates {
		past := added.recordUpdate(nil)
		past.Status, past.CreatedAt = updateSuccessful, epoch(time.Time(past.CreatedAt).AddDate(0, -1, 0))
	}
	added.enter(cmp.Or(spec.Status, statusActive))
}

// EditAddon changes an add-on as somebody else might have. Its name, namespace and ARN stay.
func (c *Cluster) EditAddon(name string, edit func(*Addon)) {
	spec, ok := c.Addons()[name]
	if !ok {
		misuse("no add-on %s in cluster %s", name, c.name)
	}
	status := spec.Status
	edit(&spec)
	c.account.lock()
	defer c.account.unlock()
	if edited := c.addons[name]; edited != nil {
		if spec.IRSARole != edited.IRSARole {
			edited.annotate(spec.IRSARole)
		}
		edited.assign(spec)
		if spec.Status != status {
			edited.enter(spec.Status)
		}
	}
}

// Addons returns the cluster's add-ons by name.
func (c *Cluster) Addons() map[string]Addon {
	c.account.lock()
	defer c.account.unlock()
	all := make(map[string]Addon, len(c.addons))
	for name, installed := range c.addons {
		all[name] = installed.snapshot()
	}
	return all
}

func (c *Cluster) install(name, namespace string) *addon {
	a := c.account
	path := "addon/" + c.name + "/" + name
	now := a.clock.stamp()
	installed := &addon{cluster: c, owned: map[string]*association{}, createdAt: now, modifiedAt: now, Addon: Addon{
		Name:      name,
		Namespace: cmp.Or(namespace, defaultNamespace(name)),
		Tags:      map[string]string{},
		ARN:       a.arn(serviceEKS, path+"/"+a.newID(path).String()),
	}}
	c.addons[name], c.namespaces[installed.Namespace] = installed, true
	a.tagsByARN[installed.ARN] = installed.Tags
	return installed
}

func (ad *addon) assign(spec Addon) {
	ad.Version, ad.Values, ad.IRSARole, ad.HandEdited = spec.Version, spec.Values, spec.IRSARole, spec.HandEdited
	ad.Issues, ad.Outcomes = slices.Clone(spec.Issues), slices.Clone(spec.Outcomes)
	ad.LingeringIRSARole = spec.LingeringIRSARole
	clear(ad.Tags)
	maps.Copy(ad.Tags, spec.Tags)
	ad.setAssociations(spec.Associations)
}

// enter puts the add-on in a status, with the work or the history that the status implies.
func (ad *addon) enter(status string) {
	ad.interrupt()
	ad.Status = status
	duration := ad.cluster.account.opts.Timing.rollout(ad.Name)
	switch status {
	case statusCreating:
		ad.rollOut(rollout{duration: duration})
	case statusUpdating:
		ad.rollOut(rollout{duration: duration, update: ad.recordUpdate(nil)})
	case statusDeleting:
		ad.startDeleting(false)
	case statusUpdateFailed:
		ad.recordUpdate(nil).fail(ad.Issues...)
	}
}

func (ad *addon) snapshot() Addon {
	s := ad.Addon
	s.Tags, s.Associations = maps.Clone(s.Tags), ad.associationRoles()
	s.Issues, s.Outcomes = slices.Clone(s.Issues), slices.Clone(s.Outcomes)
	return s
}

func (ad *addon) associationRoles() map[string]string {
	roles := make(map[string]string, len(ad.owned))
	for serviceAccount, owned := range ad.owned {
		roles[serviceAccount] = owned.RoleARN
	}
	return roles
}

// setAssociations replaces the whole set that the add-on owns.
func (ad *addon) setAssociations(roles map[string]string) {
	for serviceAccount, owned := range ad.owned {
		if _, kept := roles[serviceAccount]; !kept {
			owned.leaveRole(0)
			owned.remove()
		}
	}
	for _, serviceAccount := range sortedKeys(roles) {
		owned := ad.owned[serviceAccount]
		if owned == nil {
			owned = ad.cluster.associate(Association{Namespace: ad.Namespace, ServiceAccount: serviceAccount, RoleARN: roles[serviceAccount], OwnerARN: ad.ARN})
			owned.owner, ad.owned[serviceAccount] = ad, owned
		}
		if owned.RoleARN != roles[serviceAccount] {
			owned.leaveRole(0)
			owned.RoleARN, owned.modifiedAt = roles[serviceAccount], ad.cluster.account.clock.stamp()
		}
	}
}
