package sandbox

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// A client may write to a role directly only to put back what its stack declares.

// declared returns all that stacks give a role.
func (a *Account) declared(ro *role) grant {
	all := grant{inline: map[string]string{}}
	s := a.stacks[ro.Stack]
	if s == nil {
		return all
	}
	for id, g := range s.deployed.grants {
		if !slices.Contains(g.roleNames, ro.Name) {
			continue
		}
		all.managed = append(all.managed, g.managed...)
		maps.Copy(all.inline, g.inline)
		if s.deployed.roles[id] == ro {
			all.trust, all.boundary = g.trust, g.boundary
		}
	}
	return all
}

func (a *Account) auditRepair(ro *role, r *request, isRepair bool) {
	if !isRepair {
		a.violation("role %s was written directly with %s, and not to put back what its stack declares", ro.Name, r.Action)
	}
}

func attachRolePolicy(a *Account, ro *role, r *request) (any, error) {
	arn := r.params.Get("PolicyArn")
	if !a.policyExists(arn) {
		return nil, noSuchEntity.with("Policy %s does not exist or is not attachable.", arn)
	}
	a.auditRepair(ro, r, slices.Contains(a.declared(ro).managed, arn))
	if !slices.Contains(ro.Managed, arn) {
		ro.Managed = append(ro.Managed, arn)
	}
	return noResult{}, nil
}

func putRolePolicy(a *Account, ro *role, r *request) (any, error) {
	name, document := r.params.Get("PolicyName"), r.params.Get("PolicyDocument")
	if err := checkPolicy(document, false); err != nil {
		return nil, malformedPolicy.with("%v", err)
	}
	a.auditRepair(ro, r, isJustBoth(document, ro.Inline[name], a.declared(ro).inline[name]))
	ro.Inline[name] = document
	return noResult{}, nil
}

func putRoleBoundary(a *Account, ro *role, r *request) (any, error) {
	ro.Boundary = r.params.Get("PermissionsBoundary")
	a.auditRepair(ro, r, ro.Boundary == a.declared(ro).boundary)
	return noResult{}, nil
}

func updateTrust(a *Account, ro *role, r *request) (any, error) {
	document := r.params.Get("PolicyDocument")
	if err := checkPolicy(document, true); err != nil {
		return nil, malformedPolicy.with("%v", err)
	}
	a.auditRepair(ro, r, isJustBoth(document, ro.Trust, a.declared(ro).trust))
	a.auditTrust(ro, document)
	ro.Trust = document
	return noResult{}, nil
}

// isJustBoth reports whether a document keeps every live statement, and adds only declared ones.
func isJustBoth(document, live, declared string) bool {
	written, kept, wanted := statementsIn(document), statementsIn(live), statementsIn(declared)
	return declared != "" && !slices.ContainsFunc(kept, func(s string) bool { return !slices.Contains(written, s) }) &&
		!slices.ContainsFunc(written, func(s string) bool { return !slices.Contains(kept, s) && !slices.Contains(wanted, s) })
}

func statementsIn(document string) (statements []string) {
	var parsed struct{ Statement oneOrMany[map[string]any] }
	_ = json.Unmarshal([]byte(document), &parsed) // one that is absent has none
	for _, s := range parsed.Statement {
		delete(s, "Sid")
		statements = append(statements, mustJSON(withoutListsOfOne(s)))
	}
	return statements
}

// asIAMReturnsIt orders a document's keys anew, and writes each list of one string as that string.
func asIAMReturnsIt(document string) string {
	var parsed any
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	if decoder.Decode(&parsed) != nil {
		return document
	}
	return mustJSON(withoutListsOfOne(parsed))
}

func withoutListsOfOne(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			value[key] = withoutListsOfOne(child)
		}
	case []any:
		for i, item := range value {
			value[i] = withoutListsOfOne(item)
			if text, isText := item.(string); isText && len(value) == 1 {
				return text
			}
		}
	}
	return value
}

func deleteRolePolicy(a *Account, ro *role, r *request) (any, error) {
	name := r.params.Get("PolicyName")
	if ro.Inline[name] == "" {
		return nil, noSuchEntity.with("The role policy with name %s cannot be found.", name)
	}
	a.violation("inline policy %s of role %s was deleted directly", name, ro.Name) // addonctl only ever adds
	delete(ro.Inline, name)
	return noResult{}, nil
}
