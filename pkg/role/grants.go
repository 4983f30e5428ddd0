package role

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/diff"
)

// defaultPolicyName is eksctl's name for an inline policy that the file does not name.
const defaultPolicyName = "Policy1"

// Grants is what a role may do.
type Grants struct {
	Managed []string
	Inline  []Inline
}

// Inline is one inline policy. Its name in IAM is Name after the stack's, unless Bare.
type Inline struct {
	Name     string
	Bare     bool
	Document apis.PolicyDocument

	logicalID string // set if it was read from a template
}

// GrantsOf spells out the policies of a file.
func GrantsOf(policies apis.Policies, c *cluster.Cluster) Grants {
	grants := wellKnown(policies.WellKnown, c.Partition)
	grants.Managed = withoutRepeats(slices.Concat(policies.ARNs, grants.Managed))
	if policies.Inline != nil {
		document, _ := resolve(map[string]any(policies.Inline), c).(map[string]any)
		grants = grants.With(Grants{Inline: []Inline{{Name: cmp.Or(policies.InlineName, defaultPolicyName), Document: document}}})
	}
	return grants
}

func withoutRepeats(arns []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(arns, func(arn string) bool {
		repeated := seen[arn]
		seen[arn] = true
		return repeated
	})
}

// Policies is the reverse of GrantsOf. A file has room for one inline policy, so several are merged.
func (g Grants) Policies() apis.Policies {
	policies := apis.Policies{ARNs: slices.Clone(g.Managed)}
	var merged Grants
	for _, policy := range g.Inline {
		merged = merged.With(Grants{Inline: []Inline{{Document: policy.Document}}})
	}
	if len(merged.Inline) > 0 {
		policies.Inline = merged.Inline[0].Document
	}
	if len(g.Inline) == 1 && g.Inline[0].Name != defaultPolicyName {
		policies.InlineName = g.Inline[0].Name
	}
	if !policies.Any() {
		policies.ARNs = []string{}
	}
	return policies
}

func (g Grants) empty() bool { return len(g.Managed)+len(g.Inline) == 0 }

func (g Grants) permissions() permissions {
	all := permissions{}
	for _, policy := range g.Inline {
		for _, s := range statementsOf(policy.Document) {
			all.add(s)
		}
	}
	return all
}

func (g Grants) managedBeyond(other Grants) []string {
	return slices.DeleteFunc(slices.Clone(g.Managed), func(arn string) bool { return slices.Contains(other.Managed, arn) })
}

// Beyond names what g grants and other does not.
func (g Grants) Beyond(other Grants) []string {
	var names []string
	for _, arn := range g.managedBeyond(other) {
		names = append(names, policyLabel(arn))
	}
	return append(names, g.permissions().without(other.permissions()).sentences()...)
}

// Same compares what is granted, not how it is written.
func (g Grants) Same(other Grants) bool { return len(g.Beyond(other))+len(other.Beyond(g)) == 0 }

// With returns what either grants.
func (g Grants) With(other Grants) Grants {
	union := Grants{Managed: slices.Concat(g.Managed, other.managedBeyond(g)), Inline: slices.Clone(g.Inline)}
	held := g.permissions()
	for _, policy := range other.Inline {
		lacking := slices.DeleteFunc(slices.Clone(policy.Document.Statements()), held.cover)
		i := slices.IndexFunc(union.Inline, func(p Inline) bool { return p.Name == policy.Name })
		switch {
		case len(lacking) == 0:
		case i < 0:
			policy.Document = withStatements(policy.Document, lacking)
			union.Inline = append(union.Inline, policy)
		default:
			document := union.Inline[i].Document
			union.Inline[i].Document = withStatements(document, slices.Concat(document.Statements(), withoutSids(lacking)))
		}
	}
	return union
}

// alongside returns what lets the pods of both g and next work: all that either allows, and only what both deny.
func (g Grants) alongside(next Grants) Grants {
	return g.denyingNoMoreThan(next).With(next.denyingNoMoreThan(g))
}

func (g Grants) denyingNoMoreThan(other Grants) Grants {
	lenient, shared := Grants{Managed: g.Managed}, other.permissions()
	for _, policy := range g.Inline {
		kept := slices.DeleteFunc(slices.Clone(policy.Document.Statements()), func(written any) bool {
			return readStatement(written).Effect == "Deny" && !shared.cover(written)
		})
		if policy.Document = withStatements(policy.Document, kept); len(kept) > 0 {
			lenient.Inline = append(lenient.Inline, policy)
		}
	}
	return lenient
}

func withStatements(document apis.PolicyDocument, statements []any) apis.PolicyDocument {
	document = maps.Clone(document)
	document["Statement"] = statements
	return document
}

// withoutSids readies statements for another document, where a Sid might repeat.
func withoutSids(statements []any) []any {
	for i, written := range statements {
		if fields, ok := written.(map[string]any); ok {
			fields = maps.Clone(fields)
			delete(fields, "Sid")
			statements[i] = fields
		}
	}
	return statements
}

func (g Grants) allows(action string) bool {
	return slices.ContainsFunc(g.Inline, func(policy Inline) bool {
		return slices.ContainsFunc(statementsOf(policy.Document), func(s statement) bool { return s.allows(action) })
	})
}

// policyLabel shortens the ARN of one of AWS's own policies.
func policyLabel(arn string) string {
	if _, name, isAWSs := strings.Cut(arn, ":iam::aws:policy/"); isAWSs {
		return name
	}
	return arn
}

// tell adds a line for each thing that g gains and loses on its way to next.
func (g Grants) tell(notes *diff.Notes, next Grants, holder, removalNote string) {
	for _, gained := range next.Beyond(g) {
		notes.Add(diff.Line{Op: diff.Add, What: "policy", Key: holder, To: gained})
	}
	for _, lost := range g.Beyond(next) {
		notes.Add(diff.Line{Op: diff.Remove, What: "policy", Key: holder, From: lost, Note: removalNote})
	}
}
