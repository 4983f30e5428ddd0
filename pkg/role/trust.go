package role

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
)

const (
	podsService  = "pods.eks.amazonaws.com"
	irsaAction   = "sts:AssumeRoleWithWebIdentity"
	irsaAudience = "sts.amazonaws.com"
	sessionTag   = "aws:RequestTag/"
)

var podActions = list{"sts:AssumeRole", "sts:TagSession"}

func providerARN(c *cluster.Cluster) string {
	return fmt.Sprintf("arn:%s:iam::%s:oidc-provider/%s", c.Partition, c.Account, c.Issuer)
}

// irsaSubjects are the "sub" claims of some service accounts' tokens.
func (r Request) irsaSubjects(accounts []string) (subjects list) {
	for _, account := range accounts {
		subjects = append(subjects, "system:serviceaccount:"+r.Namespace+":"+account)
	}
	return subjects
}

// newTrust admits the subject and no one else that could be told apart.
func (r Request) newTrust(c *cluster.Cluster) apis.PolicyDocument {
	if !r.IRSA() {
		return documentOf(statement{Effect: "Allow", Principal: principal{Service: list{podsService}}, Action: podActions})
	}
	subjects, operator := r.irsaSubjects(r.Accounts), "StringEquals"
	if r.AccountPattern != "" || r.Accounts == nil {
		subjects, operator = r.irsaSubjects([]string{cmp.Or(r.AccountPattern, "*")}), "StringLike"
	}
	return documentOf(statement{Effect: "Allow", Principal: principal{Federated: list{providerARN(c)}}, Action: list{irsaAction}}.
		when("StringEquals", c.Issuer+":aud", irsaAudience).when(operator, c.Issuer+":sub", subjects...))
}

// trustFault says why the subject's pods could not assume a role, or "".
// It errs towards "": a condition that it cannot judge counts as met.
func (r Request) trustFault(trust apis.PolicyDocument, c *cluster.Cluster) string {
	statements := statementsOf(trust)
	if r.IRSA() {
		return r.irsaFault(statements, c)
	}
	statements = slices.DeleteFunc(statements, func(s statement) bool { return !s.Principal.Service.matches(podsService) })
	for _, action := range podActions {
		if !slices.ContainsFunc(statements, func(s statement) bool { return s.allows(action) }) {
			return fmt.Sprintf("it does not let %s call both %s", podsService, strings.Join(podActions, " and "))
		}
	}
	tags := map[string]string{
		"kubernetes-namespace": r.Namespace, "kubernetes-service-account": r.ServiceAccount, "eks-cluster-arn": c.ARN, "eks-cluster-name": c.Name,
	}
	admitted := slices.ContainsFunc(statements, func(s statement) bool {
		for key, value := range tags {
			if met, isRestricted := s.admits(sessionTag+key, value); !met || isRestricted && r.NoSessionTags {
				return false
			}
		}
		return s.allows(podActions[0])
	})
	switch {
	case admitted:
		return ""
	case r.NoSessionTags:
		return "its conditions need the session tags that disableSessionTags removes"
	}
	return fmt.Sprintf("its conditions do not admit %s/%s in this cluster", r.Namespace, r.ServiceAccount)
}

func (r Request) irsaFault(statements []statement, c *cluster.Cluster) string {
	if statements = throughProvider(statements, c); len(statements) == 0 {
		return "it does not trust the cluster's OIDC provider, " + providerARN(c)
	}
	admitted := slices.ContainsFunc(statements, func(s statement) bool {
		forSTS, _ := s.admits(c.Issuer+":aud", irsaAudience)
		return forSTS && (r.Accounts == nil || slices.ContainsFunc(r.irsaSubjects(r.Accounts), func(subject string) bool {
			met, _ := s.admits(c.Issuer+":sub", subject)
			return met
		}))
	})
	if admitted {
		return ""
	}
	return fmt.Sprintf("its conditions do not admit %s for %s", strings.Join(r.irsaSubjects(r.Accounts), " or "), irsaAudience)
}

func throughProvider(statements []statement, c *cluster.Cluster) []statement {
	return slices.DeleteFunc(statements, func(s statement) bool {
		return !s.allows(irsaAction) || !s.Principal.Federated.matches(providerARN(c))
	})
}

// admits reports whether a key's value meets the statement's conditions, and whether there are any on that key.
func (s statement) admits(key, value string) (met, isRestricted bool) {
	met = true
	for operator, conditions := range s.Condition {
		operator = operator[strings.Index(operator, ":")+1:] // drops ForAnyValue: and the like
		for name, anyOf := range conditions {
			if operator != "StringEquals" && operator != "StringLike" || !strings.EqualFold(name, key) {
				continue
			}
			isRestricted = true
			matches := slices.Contains(anyOf, value) || operator == "StringLike" && anyOf.like(value)
			met = met && (matches || strings.Contains(strings.Join(anyOf, ""), "${"))
		}
	}
	return met, isRestricted
}

// admitsWholeCluster reports whether any pod in the cluster can assume the role.
func admitsWholeCluster(trust apis.PolicyDocument, c *cluster.Cluster) bool {
	return slices.ContainsFunc(throughProvider(statementsOf(trust), c), func(s statement) bool {
		met, _ := s.admits(c.Issuer+":sub", "system:serviceaccount:any namespace:any account")
		return met
	})
}
