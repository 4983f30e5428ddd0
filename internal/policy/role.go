// Package policy holds an IAM role as a value, whether it comes from a file, a
// CloudFormation template or IAM. It compares roles by meaning and writes their templates.
package policy

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Cluster is what policies and templates need to know about a cluster.
type Cluster struct {
	Name, ARN                  string
	Partition, Account, Region string
	// Issuer is the URL of the OIDC issuer, without its scheme.
	Issuer string
}

// ProviderARN returns the ARN that the cluster's OIDC provider has in IAM, if it exists.
func (c Cluster) ProviderARN() string { return c.IAMARN("oidc-provider/" + c.Issuer) }

// IAMARN returns the ARN of an IAM resource in the cluster's account.
func (c Cluster) IAMARN(resource string) string {
	return fmt.Sprintf("arn:%s:iam::%s:%s", c.Partition, c.Account, resource)
}

// Role is an IAM role.
type Role struct {
	// ARN is set only on a role that was read from IAM.
	ARN string
	// Name is "" in a template that lets CloudFormation choose it.
	Name     string
	Boundary string
	Trust    apis.PolicyDocument
	Grants

	// outside are the trust statements that were added by hand, and that the template only carries. Trust leaves them out.
	outside []any
	// The rest of the template is carried through an update unchanged.
	template   template
	resource   resource
	properties roleProperties
}

// Hash returns a digest of what the role means, however it is written. It is "" for nil.
func (r *Role) Hash() string {
	if r == nil {
		return ""
	}
	return values.Hash(r.Name, r.Boundary, permissionsOf(r.Trust).sorted(), slices.Sorted(slices.Values(r.Managed)), r.permissions().sorted())
}

// Same reports whether two roles have one Hash. It is quick for roles that are written alike.
func (r *Role) Same(other *Role) bool {
	if r == nil || other == nil {
		return r == other
	}
	writtenAlike := r.Name == other.Name && r.Boundary == other.Boundary && slices.Equal(r.Managed, other.Managed) &&
		reflect.DeepEqual(r.Trust, other.Trust) && reflect.DeepEqual(r.Inline, other.Inline)
	return writtenAlike || r.Hash() == other.Hash()
}

// WithBoundary returns a copy of the role that has another boundary, or none.
func (r Role) WithBoundary(arn string) *Role {
	r.Boundary = arn
	return &r
}

// WithGrants returns a copy of the role that has other policies. An inline policy that stays keeps its logical ID, or
// CloudFormation would create it again and then delete it. One that means the same keeps its text, or CloudFormation would write it.
func (r Role) WithGrants(grants Grants) *Role {
	old := r.Inline
	if r.permissions().same(grants.permissions()) {
		grants.Inline = old
	}
	r.Grants = Grants{Managed: grants.Managed, Inline: slices.Clone(grants.Inline)}
	for i, policy := range r.Inline {
		if j := slices.IndexFunc(old, func(p Inline) bool { return p.Name == policy.Name }); j >= 0 {
			r.Inline[i].logicalID = old[j].logicalID
			if permissionsOf(policy.Document).same(permissionsOf(old[j].Document)) {
				r.Inline[i].Document = old[j].Document
			}
			// A policy inside the role's properties moves out under a new name, so that the two cannot clash.
			r.Inline[i].ExactName = old[j].ExactName && old[j].logicalID != ""
		}
	}
	return &r
}

// RoleName returns the name in a role's ARN.
func RoleName(arn string) string { return arn[strings.LastIndex(arn, "/")+1:] }

// ShortARN returns a role's ARN from "role/" on.
func ShortARN(arn string) string { return arn[strings.Index(arn, ":role/")+1:] }

// Key identifies a role however its ARN is spelled. IAM ignores the path and the letter case.
type Key string

// KeyOf returns the key of a role's ARN.
func KeyOf(arn string) Key {
	account, _, _ := strings.Cut(arn, ":role/")
	return Key(strings.ToLower(account + "/" + RoleName(arn)))
}

// KeysOf returns the keys of the ARNs that are not empty.
func KeysOf(arns ...string) (keys []Key) {
	for _, arn := range arns {
		if arn != "" {
			keys = append(keys, KeyOf(arn))
		}
	}
	return keys
}
