package policy

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/apis"
)

// TrustingAlso returns a copy of the role that trusts some pods too.
func (r Role) TrustingAlso(p Pods, c Cluster) *Role {
	added := p.Trust(c)
	r.Trust = appendStatements(r.Trust, added, added.Statements())
	return &r
}

// IRSASubjects returns the names and patterns, each as "namespace:name", that the role's IRSA statements list.
func (r *Role) IRSASubjects(c Cluster) (subjects []string) {
	for _, s := range statementsOf(r.Trust) {
		if s.isIRSA(c) {
			for _, subject := range s.subjects(c) {
				subjects = append(subjects, strings.TrimPrefix(subject, irsaPrefix))
			}
		}
	}
	return subjects
}

// WithoutIRSA returns a copy of the role without its IRSA statements, but for any that lists just the subject keep.
func (r Role) WithoutIRSA(c Cluster, keep string) *Role {
	r.Trust = withStatements(r.Trust, statementsWhere(r.Trust, func(s statement) bool {
		return !s.isIRSA(c) || slices.Equal(s.subjects(c), list{irsaPrefix + keep})
	}))
	return &r
}

// isIRSA reports whether the statement admits the cluster's OIDC provider, and no one else.
func (s statement) isIRSA(c Cluster) bool {
	return s.Effect == effectAllow && slices.Equal(s.Principal.all(), list{c.ProviderARN()})
}

func (s statement) subjects(c Cluster) list {
	return slices.Concat(s.Condition["StringEquals"][c.Issuer+":sub"], s.Condition["StringLike"][c.Issuer+":sub"])
}

func withStatements(document apis.PolicyDocument, statements []any) apis.PolicyDocument {
	changed := apis.PolicyDocument{}
	maps.Copy(changed, document)
	changed["Statement"] = statements
	return changed
}

// SameTrust reports whether two roles trust the same.
func (r *Role) SameTrust(other *Role) bool {
	return reflect.DeepEqual(r.Trust, other.Trust) || slices.Equal(permissionsOf(r.Trust).sorted(), permissionsOf(other.Trust).sorted())
}

// CloudFormation writes a trust policy whole if its template changes. So the template
// then carries the statements that were added by hand, and lists them under this key of its Metadata.
const outsideTrustKey = "addonctl.io/trust-from-outside"

// Replacing returns the role as it has to be written over the one that a stack declares, so that no trust is lost
// that was added by hand. live is that role as IAM has it. It may be nil if the two have the same trust.
func (r Role) Replacing(declared, live *Role) *Role {
	if r.SameTrust(declared) {
		r.Trust, r.outside = declared.Trust, declared.outside
		return &r
	}
	ours := permissionsOf(declared.Trust, r.Trust)
	r.outside = statementsWhere(live.Trust, func(s statement) bool { return !ours.include(s) })
	return &r
}

func (r *Role) wholeTrust() apis.PolicyDocument {
	if len(r.outside) == 0 {
		return r.Trust
	}
	return withStatements(r.Trust, slices.Concat(withoutSids(r.Trust.Statements()), r.outside))
}

func (r *Role) metadata() map[string]json.RawMessage {
	metadata := map[string]json.RawMessage{}
	maps.Copy(metadata, r.template.Metadata)
	delete(metadata, outsideTrustKey)
	if len(r.outside) > 0 {
		metadata[outsideTrustKey] = json.RawMessage(values.JSON(r.outside))
	}
	return metadata
}

// setOutsideTrustApart takes the statements that the template only carries out of the role's own.
func (r *Role) setOutsideTrustApart() error {
	listed := r.template.Metadata[outsideTrustKey]
	if listed == nil {
		return nil
	}
	if err := decodeStrictly(listed, &r.outside); err != nil {
		return err
	}
	outside := permissionsOf(withStatements(r.Trust, r.outside))
	r.Trust = withStatements(r.Trust, statementsWhere(r.Trust, func(s statement) bool { return !outside.include(s) }))
	return nil
}
