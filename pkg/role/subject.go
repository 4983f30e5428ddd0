// Package role treats an IAM role as a value: whom it trusts, what it grants,
// the stack that holds it, whose that stack is, and who still uses the role.
package role

import (
	"regexp"
	"strings"

	"github.com/addonctl/addonctl/pkg/diff"
)

// eksctl's stack tags.
const (
	tagCluster          = "alpha.eksctl.io/cluster-name"
	tagClusterOld       = "eksctl.cluster.k8s.io/v1alpha1/cluster-name"
	tagVersion          = "alpha.eksctl.io/eksctl-version"
	tagAddon            = "alpha.eksctl.io/addon-name"
	tagAddonAssociation = "alpha.eksctl.io/addon-podidentityassociation-name"
	tagAssociation      = "alpha.eksctl.io/podidentityassociation-name"

	// formatVersion is the eksctl release whose stack format is written.
	formatVersion = "0.231.0+addonctl"
)

const (
	maxStackName = 128
	hashLength   = 8
)

// Subject is whom a role is for.
//
//	Addon  ServiceAccount
//	set    empty           the add-on, through IRSA
//	set    set             one of the add-on's associations
//	empty  set             a standalone association
type Subject struct {
	Addon, Namespace, ServiceAccount string
}

// IRSA reports whether the role is assumed through the cluster's OIDC provider.
func (s Subject) IRSA() bool { return s.ServiceAccount == "" }

// Owner is the add-on's name, or the standalone association's key.
func (s Subject) Owner() string {
	if s.Addon != "" {
		return s.Addon
	}
	return s.Namespace + "/" + s.ServiceAccount
}

// label tells apart an add-on's roles in a plan.
func (s Subject) label() string {
	switch {
	case s.IRSA():
		return "IRSA"
	case s.Addon == "":
		return ""
	}
	return s.ServiceAccount
}

// StackNames lists where the subject's stack may be, best name first.
func (s Subject) StackNames(cluster string) []string {
	wanted := "eksctl-" + cluster + "-addon-" + s.Addon
	if s.Addon == "" {
		wanted = "eksctl-" + cluster + "-podidentityrole-" + s.Namespace + "-" + s.ServiceAccount
	} else if !s.IRSA() {
		wanted += "-podidentityrole-" + s.ServiceAccount
	}
	clean := cleaned(wanted)
	hashed := clean[:min(len(clean), maxStackName-hashLength-1)] + "-" + diff.Digest(cluster, s.Owner(), s.ServiceAccount)[:hashLength]
	switch {
	case clean != wanted || len(wanted) > maxStackName:
		return []string{hashed}
	case s.Addon == "" && strings.Contains(s.Namespace+s.ServiceAccount, "-"):
		// a-b/c and a/b-c want the same name, and only one can have it.
		return []string{wanted, hashed}
	}
	return []string{wanted}
}

var unfitForStackName = regexp.MustCompile(`[^A-Za-z0-9-]`)

func cleaned(name string) string { return unfitForStackName.ReplaceAllString(name, "-") }

// mayBeOfCluster reports whether a stack's name is one that StackNames could give.
func mayBeOfCluster(stack, cluster string) bool {
	rest, found := strings.CutPrefix(stack, cleaned("eksctl-"+cluster+"-"))
	return found && (strings.HasPrefix(rest, "addon-") || strings.HasPrefix(rest, "podidentity"))
}

func (s Subject) tags(cluster string) map[string]string {
	tags := map[string]string{tagCluster: cluster, tagClusterOld: cluster, tagVersion: formatVersion}
	if s.Addon == "" {
		tags[tagAssociation] = s.Owner()
		return tags
	}
	tags[tagAddon] = s.Addon
	if !s.IRSA() {
		tags[tagAddonAssociation] = s.Namespace + "/" + s.ServiceAccount
	}
	return tags
}

// subjectOf reads a stack's tags. It returns nil unless they are this cluster's and name a subject.
func subjectOf(tags map[string]string, cluster string) *Subject {
	if tags[tagCluster] != cluster && (tags[tagCluster] != "" || tags[tagClusterOld] != cluster) {
		return nil
	}
	subject, key := Subject{Addon: strings.ToLower(tags[tagAddon])}, tags[tagAddonAssociation]
	if subject.Addon == "" {
		key = tags[tagAssociation]
	}
	slash := strings.Index(key, "/")
	subject.Namespace, subject.ServiceAccount = key[:max(slash, 0)], key[slash+1:]
	if subject == (Subject{}) {
		return nil
	}
	return &subject
}

// Name returns the name in a role's ARN.
func Name(arn string) string { return arn[strings.LastIndex(arn, "/")+1:] }

// Key identifies a role however its ARN is spelled: IAM goes by name alone, in any letter case.
func Key(arn string) string {
	account, _, _ := strings.Cut(arn, ":role/")
	return strings.ToLower(account + "/" + Name(arn))
}
