package policy

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/pkg/apis"
)

const (
	podsService  = "pods.eks.amazonaws.com"
	irsaAction   = "sts:AssumeRoleWithWebIdentity"
	irsaAudience = "sts.amazonaws.com"
	irsaPrefix   = "system:serviceaccount:"
	sessionTag   = "aws:RequestTag/"
)

var podActions = list{"sts:AssumeRole", "sts:TagSession"}

// Method is how pods get the credentials of a role.
type Method string

// The methods.
const (
	IRSA        Method = "IRSA"
	PodIdentity Method = "pod identity"
)

// Pods describes the pods that are to assume a role.
type Pods struct {
	Method    Method
	Namespace string
	// Accounts are their service accounts, or nil if those are not known.
	Accounts []string
	// AccountPattern, if set, matches all their service accounts.
	AccountPattern string
	NoSessionTags  bool
}

// MayInclude reports whether a service account may be one of theirs. An empty Namespace matches any.
func (p Pods) MayInclude(namespace, account string) bool {
	matches, _ := path.Match(p.AccountPattern, account)
	return namespace == cmp.Or(p.Namespace, namespace) && (p.Accounts == nil || matches || slices.Contains(p.Accounts, account))
}

// subjects returns the "sub" claims of the tokens of some service accounts.
func (p Pods) subjects(accounts ...string) (subjects list) {
	for _, account := range accounts {
		subjects = append(subjects, irsaPrefix+p.Namespace+":"+account)
	}
	return subjects
}

// Trust returns the trust policy of a new role for the pods.
func (p Pods) Trust(c Cluster) apis.PolicyDocument {
	if p.Method == PodIdentity {
		return documentOf(statement{Effect: effectAllow, Principal: principal{Service: list{podsService}}, Action: podActions})
	}
	subjects, operator := p.subjects(p.Accounts...), "StringEquals"
	if p.AccountPattern != "" || p.Accounts == nil {
		subjects, operator = p.subjects(cmp.Or(p.AccountPattern, "*")), "StringLike"
	}
	return documentOf(statement{Effect: effectAllow, Principal: principal{Federated: list{c.ProviderARN()}}, Action: list{irsaAction}}.
		when("StringEquals", c.Issuer+":aud", irsaAudience).when(operator, c.Issuer+":sub", subjects...))
}

// WhyNotTrusted says why the pods could not assume the role, or returns "".
// A condition that cannot be evaluated here never counts against them.
func (r *Role) WhyNotTrusted(p Pods, c Cluster) string {
	if p.Method == IRSA {
		return r.whyNotTrustedByIRSA(p, c)
	}
	for _, action := range podActions {
		if !r.admits(podsService, action, nil) {
			return fmt.Sprintf("it does not let %s call both %s", podsService, strings.Join(podActions, " and "))
		}
	}
	keys := requestKeys{}
	for tag, value := range map[string]string{
		"kubernetes-namespace": p.Namespace, "kubernetes-service-account": p.Accounts[0], "eks-cluster-arn": c.ARN, "eks-cluster-name": c.Name,
	} {
		if p.NoSessionTags {
			value = ""
		}
		keys[sessionTag+tag] = value
	}
	switch {
	case r.admits(podsService, podActions[0], keys):
		return ""
	case p.NoSessionTags:
		return "its conditions need the session tags that disableSessionTags removes"
	}
	return fmt.Sprintf("its conditions do not admit %s/%s in this cluster", p.Namespace, p.Accounts[0])
}

func (r *Role) whyNotTrustedByIRSA(p Pods, c Cluster) string {
	subjects := p.subjects(p.Accounts...)
	switch {
	case !r.TrustsIRSA(c):
		return "it does not trust the cluster's OIDC provider, " + c.ProviderARN()
	case subjects == nil && r.admits(c.ProviderARN(), irsaAction, requestKeys{c.Issuer + ":aud": irsaAudience}):
		return ""
	case slices.ContainsFunc(subjects, func(subject string) bool { return r.admitsSubject(subject, c) }):
		return ""
	}
	return fmt.Sprintf("its conditions do not admit %s for %s", cmp.Or(strings.Join(subjects, " or "), "a token"), irsaAudience)
}

func (r *Role) admitsSubject(subject string, c Cluster) bool {
	return r.admits(c.ProviderARN(), irsaAction, requestKeys{c.Issuer + ":aud": irsaAudience, c.Issuer + ":sub": subject})
}

// TrustsAccount reports whether a service account's pods could assume the role through IRSA.
func (r *Role) TrustsAccount(namespace, name string, c Cluster) bool {
	return r.admitsSubject(irsaPrefix+namespace+":"+name, c)
}

// TrustsPodIdentity reports whether pods could assume the role through an association, in any cluster.
func (r *Role) TrustsPodIdentity() bool { return r.admits(podsService, podActions[0], nil) }

// TrustsIRSA reports whether any of the cluster's pods could assume the role through IRSA.
func (r *Role) TrustsIRSA(c Cluster) bool { return r.admits(c.ProviderARN(), irsaAction, nil) }

// TrustsEveryPod reports whether all of the cluster's pods could assume the role through IRSA.
func (r *Role) TrustsEveryPod(c Cluster) bool {
	return r.admitsSubject(irsaPrefix+"any namespace:any account", c)
}

// TrustsIRSAOnlyFor reports whether no service account other than those of the
// pods can assume the role through IRSA. An empty namespace matches any one namespace.
func (r *Role) TrustsIRSAOnlyFor(p Pods, c Cluster) bool {
	isOther := func(subject string) bool {
		namespace, account, _ := strings.Cut(strings.TrimPrefix(subject, irsaPrefix), ":")
		isTheirs := slices.Contains(p.Accounts, account) || account != "" && account == p.AccountPattern
		return !isTheirs || strings.ContainsAny(namespace, "*?$") || namespace != cmp.Or(p.Namespace, namespace)
	}
	return !slices.ContainsFunc(statementsOf(r.Trust), func(s statement) bool {
		if s.Effect != effectAllow || !s.coversPrincipal(c.ProviderARN()) {
			return false
		}
		subjects := s.subjects(c)
		return len(subjects) == 0 || slices.ContainsFunc(subjects, isOther)
	})
}

// OtherPrincipals returns whom the role trusts, besides pod identity and the cluster's OIDC provider.
func (r *Role) OtherPrincipals(c Cluster) []string {
	return slices.DeleteFunc(permissionsOf(r.Trust).allowedPrincipals(), func(name string) bool { return name == podsService || name == c.ProviderARN() })
}

// TrustNotIn returns the principals to whom the role allows something that other does not.
func (r *Role) TrustNotIn(other *Role) []string {
	return permissionsOf(r.Trust).without(permissionsOf(other.Trust)).allowedPrincipals()
}

func (p permissions) allowedPrincipals() (names []string) {
	for key := range p {
		if key.Effect != effectDeny {
			names = append(names, key.Principal.String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
