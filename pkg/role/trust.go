package role

import (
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

// irsaSubjects are the tokens' "sub" claims that the role is for.
func (r Request) irsaSubjects() (subjects list) {
	for _, account := range r.Accounts {
		subjects = append(subjects, "system:serviceaccount:"+r.Namespace+":"+account)
	}
	if subjects == nil {
		return list{"system:serviceaccount:" + r.Namespace + ":*"}
	}
	return subjects
}

// newTrust admits the subject and no one else that could be told apart.
func (r Request) newTrust(c *cluster.Cluster) apis.PolicyDocument {
	if !r.IRSA() {
		return documentOf(statement{Effect: "Allow", Principal: principal{Service: list{podsService}}, Action: podActions})
	}
	subjects, operator := r.irsaSubjects(), "StringEquals"
	if strings.Contains(strings.Join(subjects, ""), "*") {
		operator = "StringLike"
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
			if wanted := s.required(sessionTag + key); wanted != nil && (r.NoSessionTags || !wanted.matches(value)) {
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
		audiences, wanted := s.required(c.Issuer+":aud"), s.required(c.Issuer+":sub")
		if audiences != nil && !audiences.matches(irsaAudience) {
			return false
		}
		return wanted == nil || r.Accounts == nil ||
			slices.ContainsFunc(r.irsaSubjects(), wanted.matches) || slices.ContainsFunc(wanted, r.irsaSubjects().matches)
	})
	if admitted {
		return ""
	}
	return fmt.Sprintf("its conditions do not admit %s for %s", strings.Join(r.irsaSubjects(), " or "), irsaAudience)
}

func throughProvider(statements []statement, c *cluster.Cluster) []statement {
	return slices.DeleteFunc(statements, func(s statement) bool {
		return !s.allows(irsaAction) || !s.Principal.Federated.matches(providerARN(c))
	})
}

// required returns the values of which a key must have one, or nil.
func (s statement) required(key string) (wanted list) {
	for operator, conditions := range s.Condition {
		operator = operator[strings.Index(operator, ":")+1:] // drops ForAnyValue: and the like
		for name, anyOf := range conditions {
			if (operator == "StringEquals" || operator == "StringLike") && strings.EqualFold(name, key) && !strings.Contains(strings.Join(anyOf, ""), "${") {
				wanted = append(wanted, anyOf...)
			}
		}
	}
	return wanted
}

// admitsWholeCluster reports whether any pod in the cluster can assume the role.
func admitsWholeCluster(trust apis.PolicyDocument, c *cluster.Cluster) bool {
	return slices.ContainsFunc(throughProvider(statementsOf(trust), c), func(s statement) bool {
		wanted := s.required(c.Issuer + ":sub")
		return wanted == nil || wanted.matches("system:serviceaccount:any namespace:any account")
	})
}
