// Package state holds what was read from AWS, as plain data, and who uses which role.
package state

import "cmp"

// Kind is a kind of thing that a file lists.
type Kind string

// The kinds, spelled as eksctl's nouns.
const (
	KindAddon          Kind = "addon"
	KindAssociation    Kind = "podidentityassociation"
	KindServiceAccount Kind = "iamserviceaccount"
)

// ID identifies an add-on, a standalone association or an IRSA service account within a cluster. An add-on has no namespace.
type ID struct {
	Kind      Kind   `json:"kind"`
	Namespace string `json:"namespace,omitzero"`
	Name      string `json:"name"`
}

// AddonID returns the ID of an add-on.
func AddonID(name string) ID { return ID{Kind: KindAddon, Name: name} }

// AssociationID returns the ID of a service account's association.
func AssociationID(namespace, serviceAccount string) ID {
	return ID{Kind: KindAssociation, Namespace: namespace, Name: serviceAccount}
}

// Label is String, with the kind for a service account, as an association can have the same name.
func (id ID) Label() string {
	if id.Kind == KindServiceAccount {
		return string(id.Kind) + " " + id.String()
	}
	return id.String()
}

// String returns "name" or "namespace/name".
func (id ID) String() string {
	if id.Kind == KindAddon {
		return id.Name
	}
	return id.Namespace + "/" + id.Name
}

// Account returns the service account of anything but an add-on.
func (id ID) Account() Account { return Account{id.Namespace, id.Name} }

// Compare orders IDs by kind and then by name.
func Compare(a, b ID) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.String(), b.String()))
}
