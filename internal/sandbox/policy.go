package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// PodTrust is the trust policy that pod identity needs.
const PodTrust = `{"Statement":[{"Action":["sts:AssumeRole","sts:TagSession"],"Effect":"Allow",` +
	`"Principal":{"Service":"pods.eks.amazonaws.com"}}],"Version":"2012-10-17"}`

// IRSATrust returns a trust policy that admits one of the cluster's service
// accounts, or all of them if serviceAccount is empty.
func (c *Cluster) IRSATrust(namespace, serviceAccount string) string {
	claims := map[string]string{c.issuer + ":aud": "sts.amazonaws.com"}
	if serviceAccount != "" {
		claims[c.issuer+":sub"] = "system:serviceaccount:" + namespace + ":" + serviceAccount
	}
	return fmt.Sprintf(`{"Statement":[{"Action":["sts:AssumeRoleWithWebIdentity"],"Condition":{"StringEquals":%s},`+
		`"Effect":"Allow","Principal":{"Federated":%q}}],"Version":"2012-10-17"}`, mustJSON(claims), c.oidcProviderARN())
}

type policyDocument struct {
	Version   *string
	Statement oneOrMany[statement]
}

type statement struct {
	Effect                string
	Action, NotAction     oneOrMany[string]
	Resource, NotResource oneOrMany[string]
	Principal             json.RawMessage
}

// oneOrMany is a list that IAM also accepts as its only element.
type oneOrMany[T any] []T

func (l *oneOrMany[T]) UnmarshalJSON(text []byte) error {
	if text[0] == '[' {
		return json.Unmarshal(text, (*[]T)(l))
	}
	*l = make([]T, 1)
	return json.Unmarshal(text, &(*l)[0])
}

func trustsPods(trust string) bool {
	var document policyDocument
	if json.Unmarshal([]byte(trust), &document) != nil {
		return false
	}
	var allowed []string
	for _, s := range document.Statement {
		if s.Effect == "Allow" && strings.Contains(string(s.Principal), `"pods.eks.amazonaws.com"`) {
			allowed = append(allowed, s.Action...)
		}
	}
	return slices.Contains(allowed, "sts:*") || slices.Contains(allowed, "sts:AssumeRole") && slices.Contains(allowed, "sts:TagSession")
}

// checkPolicy returns why IAM would call a document malformed. A trust policy
// names principals where any other names resources.
func checkPolicy(text string, isTrust bool) error {
	var document policyDocument
	if json.Unmarshal([]byte(text), &document) != nil || len(document.Statement) == 0 ||
		strings.ContainsFunc(text, func(r rune) bool { return r > 0xFF }) {
		return errors.New("syntax errors in policy")
	}
	if version := valueOr(document.Version, "2008-10-17"); version != "2008-10-17" && version != "2012-10-17" {
		return errors.New("the policy must contain a valid version string")
	}
	for _, s := range document.Statement {
		switch {
		case s.Effect != "Allow" && s.Effect != "Deny":
			return errors.New("syntax errors in policy")
		case len(s.Action)+len(s.NotAction) == 0:
			return errors.New("policy statement must contain actions")
		case isTrust && s.Principal == nil:
			return errors.New("missing required field Principal")
		case !isTrust && len(s.Resource)+len(s.NotResource) == 0:
			return errors.New("policy statement must contain resources")
		}
	}
	return nil
}
