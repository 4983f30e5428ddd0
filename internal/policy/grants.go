package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/apis"
)

// defaultPolicyName is eksctl's name for an inline policy that the file does not name.
const defaultPolicyName = "Policy1"

// Grants are the policies of a role.
type Grants struct {
	Managed []string
	Inline  []Inline
}

// Inline is one inline policy.
type Inline struct {
	// Name follows the stack's name in IAM, unless ExactName is set.
	Name      string
	ExactName bool
	Document  apis.PolicyDocument

	logicalID string // set if it was read from a template
}

// GrantsOf expands the policies that a file names.
func GrantsOf(policies apis.Policies, c Cluster) Grants {
	grants := Grants{Managed: policies.ARNs}.Union(wellKnown(policies.WellKnown, c.Partition))
	if policies.Inline != nil {
		document, _ := resolve(map[string]any(policies.Inline), c).(map[string]any)
		grants = grants.Union(Grants{Inline: []Inline{{Name: cmp.Or(policies.InlineName, defaultPolicyName), Document: document}}})
	}
	return grants
}

// AllowActions returns grants that allow some actions on every resource.
func AllowActions(actions []string) Grants {
	return Grants{Inline: []Inline{{Name: defaultPolicyName, Document: documentOf(statement{Effect: effectAllow, Action: actions, Resource: list{"*"}})}}}
}

// Policies is the reverse of GrantsOf. A file has room for one inline policy, so several are merged.
func (g Grants) Policies() apis.Policies {
	policies := apis.Policies{ARNs: slices.Clone(g.Managed)}
	for _, policy := range g.Inline {
		policies.Inline = appendStatements(policies.Inline, policy.Document, policy.Document.Statements())
	}
	if len(g.Inline) == 1 && g.Inline[0].Name != defaultPolicyName {
		policies.InlineName = g.Inline[0].Name
	}
	if !policies.Any() {
		policies.ARNs = []string{}
	}
	return policies
}

// Empty reports whether there is no policy at all.
func (g Grants) Empty() bool { return len(g.Managed)+len(g.Inline) == 0 }

func (g Grants) permissions() permissions {
	documents := make([]apis.PolicyDocument, len(g.Inline))
	for i, policy := range g.Inline {
		documents[i] = policy.Document
	}
	return permissionsOf(documents...)
}

// ManagedNotIn returns the managed policies of g that other lacks.
func (g Grants) ManagedNotIn(other Grants) []string {
	return slices.DeleteFunc(slices.Clone(g.Managed), func(arn string) bool { return slices.Contains(other.Managed, arn) })
}

// NotIn describes what g has and other lacks.
func (g Grants) NotIn(other Grants) (extra []Description) {
	for _, arn := range g.ManagedNotIn(other) {
		extra = append(extra, Description{Text: ShortPolicyARN(arn), ARN: arn})
	}
	return append(extra, g.permissions().without(other.permissions()).describe()...)
}

// Union returns what either has.
func (g Grants) Union(other Grants) Grants {
	union := Grants{Inline: slices.Clone(g.Inline)}
	for _, arn := range slices.Concat(g.Managed, other.Managed) {
		if !slices.Contains(union.Managed, arn) {
			union.Managed = append(union.Managed, arn)
		}
	}
	held := g.permissions()
	for _, policy := range other.Inline {
		missing := statementsWhere(policy.Document, func(s statement) bool { return !held.include(s) })
		if len(missing) > 0 {
			union.addStatements(policy, missing)
		}
	}
	return union
}

// addStatements adds some statements of a policy to the policy of the same name.
func (g *Grants) addStatements(from Inline, statements []any) {
	i := slices.IndexFunc(g.Inline, func(p Inline) bool { return p.Name == from.Name })
	switch {
	case i < 0:
		from.Document = appendStatements(nil, from.Document, statements)
		g.Inline = append(g.Inline, from)
	case g.Inline[i].Document["Version"] != from.Document["Version"] && hasVariables(g.Inline[i].Document, statements):
		// One document has one Version, which would change the meaning of the variables.
		g.addStatements(Inline{Name: from.Name + "Next", Document: from.Document}, statements)
	default:
		g.Inline[i].Document = appendStatements(g.Inline[i].Document, from.Document, statements)
	}
}

func hasVariables(parts ...any) bool { return strings.Contains(values.JSON(parts), "${") }

// appendStatements returns a copy of a document, which may be nil, with some statements of another.
func appendStatements(to, from apis.PolicyDocument, statements []any) apis.PolicyDocument {
	merged := maps.Clone(from)
	if to != nil {
		maps.Copy(merged, to)
		statements = slices.Concat(to.Statements(), withoutSids(statements))
	}
	merged["Statement"] = statements
	return merged
}

// withoutSids prepares statements for another document, where a Sid might repeat.
func withoutSids(statements []any) []any {
	statements = slices.Clone(statements)
	for i, written := range statements {
		if fields, ok := written.(map[string]any); ok {
			fields = maps.Clone(fields)
			delete(fields, "Sid")
			statements[i] = fields
		}
	}
	return statements
}

func statementsWhere(document apis.PolicyDocument, keep func(statement) bool) []any {
	return slices.DeleteFunc(slices.Clone(document.Statements()), func(written any) bool { return !keep(readStatement(document, written)) })
}

// DuringRollout returns grants under which pods that need g and pods that need
// next both work: all that either allows, and only what both deny.
func (g Grants) DuringRollout(next Grants) Grants {
	return g.withDenialsOf(next).Union(next.withDenialsOf(g))
}

// withDenialsOf drops the denials that other does not have too.
func (g Grants) withDenialsOf(other Grants) Grants {
	kept, shared := Grants{Managed: g.Managed}, other.permissions()
	for _, policy := range g.Inline {
		statements := statementsWhere(policy.Document, func(s statement) bool { return s.Effect != effectDeny || shared.include(s) })
		if len(statements) > 0 {
			kept.addStatements(policy, statements)
		}
	}
	return kept
}

// Allows reports whether the inline policies allow an action on some resource, and do not deny it on all.
func (g Grants) Allows(action string) bool {
	allowed := false
	for _, policy := range g.Inline {
		for _, s := range statementsOf(policy.Document) {
			switch {
			case !s.coversAction(action):
			case s.Effect == effectAllow:
				allowed = true
			case s.Effect == effectDeny && s.Condition == nil && slices.Contains(s.Resource, "*"):
				return false
			}
		}
	}
	return allowed
}

// ShortPolicyARN returns the path and name of a policy that AWS manages, and any other ARN as it is.
func ShortPolicyARN(arn string) string {
	if _, name, found := strings.Cut(arn, ":iam::aws:policy/"); found {
		return name
	}
	return arn
}
