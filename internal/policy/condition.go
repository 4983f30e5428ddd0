package policy

import (
	"slices"
	"strings"
)

// requestKeys are the condition keys that are known of a request. "" means that the request lacks the key.
type requestKeys map[string]string

// admits reports whether the trust policy might let a principal call an action:
// a statement might allow it, and none is sure to deny it.
func (r *Role) admits(principal, action string, keys requestKeys) bool {
	allowed := false
	for _, s := range statementsOf(r.Trust) {
		if !s.coversPrincipal(principal) || !s.coversAction(action) {
			continue
		}
		possible, certain := s.conditionsHold(keys)
		if s.Effect == effectDeny && certain {
			return false
		}
		allowed = allowed || s.Effect == effectAllow && possible
	}
	return allowed
}

// conditionsHold reports whether the statement's conditions can hold for a request, and whether they must.
func (s statement) conditionsHold(keys requestKeys) (possible, certain bool) {
	certain = true
	for operator, conditions := range s.Condition {
		for key, wanted := range conditions {
			holds, known := evaluateCondition(operator, key, wanted, keys)
			if known && !holds {
				return false, false
			}
			certain = certain && known
		}
	}
	return true, certain
}

func evaluateCondition(operator, key string, wanted list, keys requestKeys) (holds, known bool) {
	var value string
	for name, given := range keys {
		if strings.EqualFold(name, key) {
			value, known = given, true
		}
	}
	if !known || hasVariables(wanted) {
		return false, false
	}
	if value != "" { // on one value that is present, these qualifiers change nothing
		operator = strings.TrimSuffix(operator[strings.Index(operator, ":")+1:], "IfExists")
	}
	negated := strings.Contains(operator, "Not")
	switch strings.TrimPrefix(strings.Replace(operator, "Not", "", 1), "ForAnyValue:") {
	case "StringEquals":
		return slices.Contains(wanted, value) != negated, true
	case "StringEqualsIgnoreCase":
		return slices.ContainsFunc(wanted, func(one string) bool { return strings.EqualFold(one, value) }) != negated, true
	case "StringLike", "ArnEquals", "ArnLike":
		return (value != "" && wanted.matches(value)) != negated, true
	}
	return false, false
}
