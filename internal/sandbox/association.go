package sandbox

import (
	"encoding/hex"
	"maps"
	"time"
)

// Association is a pod identity association.
type Association struct {
	Namespace          string
	ServiceAccount     string
	RoleARN            string
	TargetRoleARN      string
	DisableSessionTags bool
	Policy             string
	Tags               map[string]string
	OwnerARN           string // of the add-on that made it, which may be gone
	ID                 string // set by the account
	ARN                string // set by the account
}

type association struct {
	Association
	cluster               *Cluster
	owner                 *addon
	deleted               bool
	createdAt, modifiedAt time.Time
}

// AddAssociation adds a standalone association. An add-on's own go in [Addon.Associations].
func (c *Cluster) AddAssociation(spec Association) {
	c.account.lock()
	defer c.account.unlock()
	c.associate(spec).backdate()
}

// backdate makes an association that was arranged look a day old.
func (as *association) backdate() {
	as.createdAt = as.createdAt.AddDate(0, 0, -1)
	as.modifiedAt = as.createdAt
}

// TagAssociation sets a tag as somebody else might have.
func (c *Cluster) TagAssociation(namespace, serviceAccount, key, value string) {
	c.account.lock()
	defer c.account.unlock()
	c.associations[qualified(namespace, serviceAccount)].Tags[key] = value
}

// Associations returns all associations, add-ons' too, by "namespace/serviceAccount".
func (c *Cluster) Associations() map[string]Association {
	c.account.lock()
	defer c.account.unlock()
	all := make(map[string]Association, len(c.associations))
	for key, bound := range c.associations {
		snapshot := bound.Association
		snapshot.Tags = maps.Clone(snapshot.Tags)
		all[key] = snapshot
	}
	return all
}

func qualified(namespace, name string) string { return namespace + "/" + name }

func (s Association) key() string { return qualified(s.Namespace, s.ServiceAccount) }

func (c *Cluster) associate(spec Association) *association {
	a := c.account
	if c.associations[spec.key()] != nil {
		misuse("%s already has an association", spec.key())
	}
	id := a.newID("association/" + c.name + "/" + spec.key())
	spec.ID = "a-" + hex.EncodeToString(id[:])[:17]
	spec.ARN = a.arn(serviceEKS, "podidentityassociation/"+c.name+"/"+spec.ID)
	spec.Tags = cloneTags(spec.Tags)
	now := a.clock.stamp()
	added := &association{Association: spec, cluster: c, createdAt: now, modifiedAt: now}
	c.associations[spec.key()], c.associationsByID[spec.ID] = added, added
	c.associationOrder = append(c.associationOrder, added)
	a.tagsByARN[spec.ARN] = spec.Tags
	return added
}

func (as *association) remove() {
	as.deleted = true
	delete(as.cluster.associations, as.key())
	delete(as.cluster.associationsByID, as.ID)
	delete(as.cluster.account.tagsByARN, as.ARN)
	if as.owner != nil {
		delete(as.owner.owned, as.ServiceAccount)
	}
}
