package state

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/cfn"
)

// eksctl's stack tags.
const (
	tagCluster          = "alpha.eksctl.io/cluster-name"
	tagClusterOld       = "eksctl.cluster.k8s.io/v1alpha1/cluster-name"
	tagVersion          = "alpha.eksctl.io/eksctl-version"
	tagAddon            = "alpha.eksctl.io/addon-name"
	tagAddonAssociation = "alpha.eksctl.io/addon-podidentityassociation-name"
	tagAssociation      = "alpha.eksctl.io/podidentityassociation-name"
	tagServiceAccount   = "alpha.eksctl.io/iamserviceaccount-name"

	// ourVersion names the eksctl release whose stack format addonctl writes.
	ourVersion = "0.231.0+addonctl"
)

const (
	maxStackName = 128
	hashLength   = 8
)

// Subject says whom a role is for, and how their pods get it.
//
//	Owner                   Method        ServiceAccount
//	an add-on               IRSA          "", as one role serves all its accounts
//	an add-on               pod identity  one of its accounts
//	standalone association  pod identity  the association's
//	a service account       IRSA          its own
type Subject struct {
	Owner          ID
	Method         policy.Method
	ServiceAccount string
}

// IRSASubject returns the subject of an add-on's IRSA role.
func IRSASubject(addon string) Subject { return Subject{AddonID(addon), policy.IRSA, ""} }

// AccountSubject returns the subject of an entry under iam.serviceAccounts.
func AccountSubject(account Account) Subject { return Subject{account.ID(), policy.IRSA, account.Name} }

// PodSubject returns the subject of one association of an add-on, or of a standalone one.
func PodSubject(owner ID, serviceAccount string) Subject {
	return Subject{owner, policy.PodIdentity, serviceAccount}
}

// StackNames lists the names that the subject's stack can be given, best first.
func (s Subject) StackNames(cluster string) []string {
	wanted := "eksctl-" + cluster + "-addon-" + s.Owner.Name
	switch {
	case s.Owner.Kind == KindAssociation:
		wanted = "eksctl-" + cluster + "-podidentityrole-" + s.Owner.Namespace + "-" + s.Owner.Name
	case s.Owner.Kind == KindServiceAccount:
		wanted = "eksctl-" + cluster + "-addon-iamserviceaccount-" + s.Owner.Namespace + "-" + s.Owner.Name
	case s.Method == policy.PodIdentity:
		wanted += "-podidentityrole-" + s.ServiceAccount
	}
	legal := strings.Map(legalInStackName, wanted)
	hashed := func() string {
		return legal[:min(len(legal), maxStackName-hashLength-1)] + "-" + values.Hash(cluster, s.Owner.String(), s.ServiceAccount)[:hashLength]
	}
	switch {
	case legal != wanted || len(wanted) > maxStackName:
		return []string{hashed()}
	case s.Owner.Kind != KindAddon && strings.Contains(s.Owner.String(), "-"):
		// a-b/c and a/b-c want the same name, and only one can have it.
		return []string{wanted, hashed()}
	}
	return []string{wanted}
}

func legalInStackName(r rune) rune {
	if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
		return '-'
	}
	return r
}

// StackTags returns the tags that mark a new stack as the subject's. namespace is that of its pods.
func (s Subject) StackTags(cluster, namespace string) map[string]string {
	tags := map[string]string{tagCluster: cluster, tagClusterOld: cluster, tagVersion: ourVersion}
	if s.Owner.Kind != KindAddon {
		tags[NameTag(s.Owner.Kind)] = s.Owner.String()
		return tags
	}
	tags[tagAddon] = s.Owner.Name
	if s.Method == policy.PodIdentity {
		tags[tagAddonAssociation] = namespace + "/" + s.ServiceAccount
	}
	return tags
}

// NameTag is the key of the stack tag that names a standalone association or a service account.
func NameTag(kind Kind) string {
	if kind == KindServiceAccount {
		return tagServiceAccount
	}
	return tagAssociation
}

// IsEksctlTag reports whether a stack tag is one of those that say whose the stack is.
func IsEksctlTag(key string) bool {
	return strings.HasPrefix(key, "alpha.eksctl.io/") || key == tagClusterOld
}

// Description returns that of the subject's stack, as eksctl words it.
func (s Subject) Description() string {
	switch {
	case s.Owner.Kind == KindServiceAccount:
		return fmt.Sprintf("IAM role for serviceaccount %q", s.Owner)
	case s.Method == policy.IRSA:
		return fmt.Sprintf("IAM role for %q", s.Owner.Name)
	}
	return "IAM role for pod identity association"
}

// SubjectOf returns nil unless a stack's tags are this cluster's and name a subject.
func SubjectOf(stack *cfn.Stack, cluster string) *Subject {
	tags := stack.Tags
	if tags[tagCluster] != cluster && (tags[tagCluster] != "" || tags[tagClusterOld] != cluster) {
		return nil
	}
	addon := strings.ToLower(tags[tagAddon])
	if _, account := splitName(tags[tagAddonAssociation]); addon != "" && account != "" {
		return new(PodSubject(AddonID(addon), account))
	}
	if addon != "" {
		return new(IRSASubject(addon))
	}
	if namespace, name := splitName(tags[tagServiceAccount]); name != "" {
		return new(AccountSubject(Account{namespace, name}))
	}
	namespace, name := splitName(tags[tagAssociation])
	if name == "" {
		return nil
	}
	// eksctl's migration can take a service account's tag off its stack, and gets the new
	// tag wrong if the namespace has a hyphen. The stack keeps its name and its description.
	_, described, _ := strings.Cut(stack.Description, `"`)
	described, _, _ = strings.Cut(described, `"`)
	for _, text := range []string{described, tags[tagAssociation]} {
		namespace, name := splitName(text)
		if subject := AccountSubject(Account{namespace, name}); slices.Contains(subject.StackNames(cluster), stack.Name) {
			return &subject
		}
	}
	return new(PodSubject(AssociationID(namespace, name), name))
}

// splitName reads "namespace/name", "/name" or "name". eksctl writes all three.
func splitName(text string) (namespace, name string) {
	slash := strings.Index(text, "/")
	return text[:max(slash, 0)], text[slash+1:]
}
