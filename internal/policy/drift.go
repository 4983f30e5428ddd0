package policy

import (
	"reflect"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Drift is how a role in IAM differs from what its stack declares.
type Drift struct {
	Missing Missing
	// These were added by hand. An inline policy that the stack declares has only the statements that were added to it.
	AddedGrants   Grants
	AddedBoundary string
	// AddedTrust describes trust statements, by their principals.
	AddedTrust []string
	// TrustWasNarrowed says that the stack lets any pod assume the role, and IAM only some.
	TrustWasNarrowed bool
}

// Missing is what a stack declares and its role lacks, in the form in which IAM takes it back.
type Missing struct {
	Managed []string
	// Inline policies have their names in IAM. They, and Trust, also hold the statements that were added by hand.
	Inline   []Inline
	Boundary string
	// Trust is nil unless the trust policy lacks a statement for some of Principals.
	Trust      apis.PolicyDocument
	Principals []string
}

// Empty reports whether nothing is missing.
func (m Missing) Empty() bool {
	return len(m.Managed)+len(m.Inline) == 0 && m.Boundary == "" && m.Trust == nil
}

// Describe names each thing that is missing.
func (m Missing) Describe() []string {
	return describeParts(Grants{Managed: m.Managed, Inline: m.Inline}, m.Boundary, m.Principals)
}

// DescribeAdded names each thing that was added by hand.
func (d Drift) DescribeAdded() []string {
	return describeParts(d.AddedGrants, d.AddedBoundary, d.AddedTrust)
}

func describeParts(grants Grants, boundary string, principals []string) (parts []string) {
	for _, arn := range grants.Managed {
		parts = append(parts, "policy "+ShortPolicyARN(arn))
	}
	for _, inline := range grants.Inline {
		parts = append(parts, "statements of inline policy "+inline.Name)
	}
	if boundary != "" {
		parts = append(parts, "boundary "+ShortPolicyARN(boundary))
	}
	for _, principal := range principals {
		parts = append(parts, "a trust statement for "+principal)
	}
	return parts
}

// DriftOf compares what a stack declares with its role in IAM, by meaning.
func (r *Role) DriftOf(live *Role, stack string, c Cluster) (d Drift) {
	d.Missing.Managed, d.AddedGrants.Managed = r.ManagedNotIn(live.Grants), live.ManagedNotIn(r.Grants)
	if r.Boundary == "" {
		d.AddedBoundary = live.Boundary
	} else if live.Boundary != r.Boundary {
		d.Missing.Boundary = r.Boundary
	}
	if lacking := statementsNotIn(r.Trust, live.Trust); len(lacking) > 0 && !HasFunctions(r.Trust) {
		d.Missing.Trust, d.Missing.Principals = appendStatements(live.Trust, r.Trust, lacking), principalsOf(r.Trust, lacking)
		d.TrustWasNarrowed = r.TrustsEveryPod(c) && !live.TrustsEveryPod(c) && live.TrustsIRSA(c)
	}
	if !HasFunctions(r.Trust) {
		d.AddedTrust = principalsOf(live.Trust, statementsNotIn(live.Trust, r.Trust))
	}

	undeclared := slices.Clone(live.Inline)
	for _, declared := range r.Inline {
		whole := Inline{Name: declared.NameIn(stack), ExactName: true, Document: declared.Document}
		i := slices.IndexFunc(undeclared, func(found Inline) bool { return found.Name == whole.Name })
		if i < 0 {
			d.Missing.Inline = append(d.Missing.Inline, whole)
			continue
		}
		found := undeclared[i].Document
		undeclared = slices.Delete(undeclared, i, i+1)
		if added := addedStatements(found, declared.Document); len(added) > 0 {
			d.AddedGrants.Inline = append(d.AddedGrants.Inline, Inline{Name: whole.Name, ExactName: true, Document: withStatements(found, added)})
			whole.Document = appendStatements(declared.Document, declared.Document, added)
		}
		if len(statementsNotIn(declared.Document, found)) > 0 && !HasFunctions(declared.Document) {
			d.Missing.Inline = append(d.Missing.Inline, whole)
		}
	}
	d.AddedGrants.Inline = append(d.AddedGrants.Inline, undeclared...)
	return d
}

// addedStatements returns those that a policy in IAM has gained. Where functions hide the rest, it goes by their count and actions.
func addedStatements(live, declared apis.PolicyDocument) []any {
	added := statementsNotIn(live, declared)
	if len(added) == 0 || !HasFunctions(declared) {
		return added
	}
	if len(live.Statements()) <= len(declared.Statements()) {
		return nil
	}
	return statementsWhere(withStatements(live, added), func(s statement) bool {
		return !slices.ContainsFunc(statementsOf(declared), func(d statement) bool { return d.Effect == s.Effect && slices.Equal(d.Action, s.Action) })
	})
}

// WithoutTrust leaves the trust policy as IAM has it.
func (m Missing) WithoutTrust() Missing {
	m.Trust, m.Principals = nil, nil
	return m
}

// StillWantedBy leaves out what an update of the stack from declared to next writes in any case, and the policies that final drops.
func (m Missing) StillWantedBy(declared, next, final *Role, stack string) Missing {
	m.Managed = slices.DeleteFunc(slices.Clone(m.Managed), func(arn string) bool { return !slices.Contains(final.Managed, arn) })
	m.Inline = slices.DeleteFunc(slices.Clone(m.Inline), func(inline Inline) bool {
		return declared.Rewrites(inline.Name, next, stack) || final.inlineNamed(inline.Name, stack) == nil
	})
	if next.Boundary != declared.Boundary {
		m.Boundary = ""
	}
	if !next.SameTrust(declared) {
		return m.WithoutTrust()
	}
	return m
}

// Rewrites reports whether an update of the role's stack to next writes or deletes the inline policy that has a name in IAM.
func (r *Role) Rewrites(name string, next *Role, stack string) bool {
	return values.JSON(r.inlineNamed(name, stack)) != values.JSON(next.inlineNamed(name, stack))
}

// inlineNamed returns the inline policy that has a name in IAM, or nil.
func (r *Role) inlineNamed(name, stack string) apis.PolicyDocument {
	if i := slices.IndexFunc(r.Inline, func(p Inline) bool { return p.NameIn(stack) == name }); i >= 0 {
		return r.Inline[i].Document
	}
	return nil
}

func statementsNotIn(document, other apis.PolicyDocument) []any {
	if reflect.DeepEqual(document, other) {
		return nil
	}
	held := permissionsOf(other)
	return statementsWhere(document, func(s statement) bool { return !held.include(s) })
}

func principalsOf(document apis.PolicyDocument, statements []any) (names []string) {
	for key := range permissionsOf(withStatements(document, statements)) {
		names = append(names, key.Principal.String())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// HasFunctions reports whether a document holds a function that only CloudFormation can evaluate.
func HasFunctions(document apis.PolicyDocument) bool {
	text := values.JSON(document)
	return strings.Contains(text, `{"Fn::`) || strings.Contains(text, `{"Ref":`)
}
