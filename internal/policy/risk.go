package policy

import (
	"slices"
	"strings"

	"github.com/addonctl/addonctl/pkg/apis"
)

// IsAdminPolicy reports whether a managed policy is AdministratorAccess.
func IsAdminPolicy(arn string) bool { return ShortPolicyARN(arn) == "AdministratorAccess" }

// IsAWSPolicy reports whether AWS manages a policy.
func IsAWSPolicy(arn string) bool { return ShortPolicyARN(arn) != arn }

// AllowsEverything reports whether a document allows * on *.
func AllowsEverything(document apis.PolicyDocument) bool {
	for key := range permissionsOf(document) {
		if key.allowsEverything() {
			return true
		}
	}
	return false
}

func (p permission) allowsEverything() bool {
	return p.Effect == effectAllow && (p.Action == element{Value: "*"} || p.Action == element{Value: "*:*"}) && p.Resource == element{Value: "*"}
}

// WhyTooWide says who may assume the role, if that is any service account of the cluster or anyone at all.
func (r *Role) WhyTooWide(c Cluster) string {
	for _, s := range statementsOf(r.Trust) {
		others := slices.DeleteFunc(slices.Clone(s.Principal.Federated), func(name string) bool { return name == c.ProviderARN() || name == "*" })
		switch {
		case s.Effect != effectAllow:
		case (slices.Contains(s.Principal.AWS, "*") || s.NotPrincipal.all() != nil) && len(s.Condition) == 0:
			return "anyone at all"
		case len(others) > 0 && s.coversAction(irsaAction) && !s.narrowsTokens():
			return "anyone with a token from " + others[0]
		}
	}
	// A * principal with a condition, such as one on the organization, is not for web identity unless it says so.
	federated := Role{Trust: withStatements(r.Trust, statementsWhere(r.Trust, func(s statement) bool {
		return s.Effect == effectDeny || s.Principal.AWS == nil || len(s.subjects(c)) > 0
	}))}
	if federated.TrustsEveryPod(c) {
		return "any service account of the cluster"
	}
	return ""
}

// narrowsTokens reports whether a condition asks more of a token than its audience, which anyone can choose.
func (s statement) narrowsTokens() bool {
	for _, conditions := range s.Condition {
		for key, wanted := range conditions {
			if !strings.HasSuffix(key, ":aud") && !slices.Contains(wanted, "*") {
				return true
			}
		}
	}
	return false
}
