package state

import (
	"slices"
	"strings"
	"time"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/pkg/apis"
)

const (
	// CredentialLifetime is how long a pod keeps the credentials that pod identity gave it.
	CredentialLifetime = 6 * time.Hour
	// WebhookLag is how long after an association's change a new pod can still miss it.
	WebhookLag = 10 * time.Second
)

// Identity is what a service account gives its new pods. The zero Identity is none.
type Identity struct {
	IRSARole      policy.Key
	OnPodIdentity bool
	// Changed is when the association was created or modified. A pod from before NewFrom may have cached another role.
	Changed, NewFrom time.Time
}

// Identity returns what the association gives new pods.
func (a *Association) Identity() Identity {
	if a.Modified.IsZero() {
		return Identity{OnPodIdentity: true, Changed: a.Created, NewFrom: a.Created.Truncate(time.Second)}
	}
	if a.OwnerARN != "" { // EKS replaces the pods at once
		return Identity{OnPodIdentity: true, Changed: a.Modified, NewFrom: a.Modified.Truncate(time.Second)}
	}
	return ChangedAt(a.Modified)
}

// ChangedAt returns the identity of a standalone association that changes at some time.
func ChangedAt(at time.Time) Identity {
	return Identity{OnPodIdentity: true, Changed: at, NewFrom: at.Add(WebhookLag)}
}

// IRSAIdentity returns what an annotation, which may be "", gives new pods.
func IRSAIdentity(roleARN string) Identity {
	if roleARN == "" {
		return Identity{}
	}
	return Identity{IRSARole: policy.KeyOf(roleARN)}
}

// MayHaveCachedOther reports whether the pod may still hold credentials from before its association last changed.
func (p Pod) MayHaveCachedOther(identity Identity, now time.Time) bool {
	isOld := p.Created.Before(identity.NewFrom) || p.Terminating() && p.Created.Equal(identity.NewFrom)
	return p.OnPodIdentity && isOld && now.Sub(identity.Changed) < CredentialLifetime
}

// Has reports whether the pod runs on an identity.
func (p Pod) Has(identity Identity, now time.Time) bool {
	switch {
	case identity.OnPodIdentity:
		return p.OnPodIdentity && !p.OnIRSA && !p.MayHaveCachedOther(identity, now)
	case identity.IRSARole != "":
		return !p.OnPodIdentity && slices.Contains(p.Roles, identity.IRSARole)
	}
	return !p.OnPodIdentity && !p.OnIRSA
}

// KubeSystem is the namespace that most add-ons share.
const KubeSystem = "kube-system"

// accountPrefixes begin the service accounts and workloads of the add-ons in kube-system that are not named after them.
var accountPrefixes = map[string]string{
	apis.VPCCNI:                    "aws-node",
	"aws-ebs-csi-driver":           "ebs-csi-",
	"aws-efs-csi-driver":           "efs-csi-",
	"aws-fsx-csi-driver":           "fsx-csi-",
	"aws-mountpoint-s3-csi-driver": "s3-csi-",
}

// MayBeOfAddon reports whether a service account or workload, in the namespace of an add-on, may be that add-on's.
// Nothing marks an add-on's objects, so outside kube-system any may be.
func MayBeOfAddon(addon, namespace, name string) bool {
	prefix := accountPrefixes[addon]
	isFamily := strings.HasSuffix(prefix, "-") && strings.HasPrefix(name, prefix)
	return namespace != KubeSystem || name == addon || name == prefix || isFamily
}
