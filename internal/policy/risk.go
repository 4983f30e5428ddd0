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
		case (slices.Contains(s.Principal.AWS, "*") || s.NotPrincipal.all() != nil) && (s.coversAction(podActions[0]) || s.coversAction(irsaAction)) && !s.namesCallers():
			return "anyone at all"
		case len(others) > 0 && s.coversAction(irsaAction) && !s.namesCallers():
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

// anyCaller are the condition keys, in lower case, that any caller can meet.
var anyCaller = []string{"aws:securetransport", "aws:requestedregion", "aws:currenttime", "aws:epochtime", "sts:rolesessionname"}

// namesCallers reports whether a condition limits who calls. Anyone can choose a token's audience, but at Google, where it is the caller's ID.
func (s statement) namesCallers() bool {
	for _, conditions := range s.Condition {
		for key, wanted := range conditions {
			isAudience := strings.HasSuffix(key, ":aud") && key != "accounts.google.com:aud"
			matchesAll := slices.Contains(wanted, "*") || slices.Contains(wanted, "repo:*")
			if !isAudience && !matchesAll && !slices.Contains(anyCaller, strings.ToLower(key)) {
				return true
			}
		}
	}
	return false
}
