package policy

import (
	"encoding/json"
	"testing"
)

func roleThatTrusts(t *testing.T, statement string) *Role {
	t.Helper()
	role := &Role{}
	if err := json.Unmarshal([]byte(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow",`+statement+`}]}`), &role.Trust); err != nil {
		t.Fatal(err)
	}
	return role
}

func TestOnlyAConditionOnTheCallerNarrowsATrust(t *testing.T) {
	c := Cluster{Partition: "aws", Account: "111122223333", Issuer: "oidc.example"}
	const token, anyone = `"Action":"sts:AssumeRoleWithWebIdentity","Principal":{"Federated":`, `"Action":"sts:AssumeRole","Principal":{"AWS":"*"},`
	for statement, isTooWide := range map[string]bool{
		token + `"` + c.ProviderARN() + `"},"Condition":{"StringEqualsIgnoreCase":{"oidc.example:sub":"system:serviceaccount:a:b"}}`: false,
		token + `"accounts.google.com"},"Condition":{"StringEquals":{"accounts.google.com:aud":"123"}}`:                              false,
		token + `"github"},"Condition":{"StringLike":{"github:sub":"repo:*"}}`:                                                       true,
		token + `"github"},"Condition":{"StringLike":{"github:sub":"repo:ours/*"}}`:                                                  false,
		anyone + `"Condition":{"Bool":{"aws:SecureTransport":"true"}}`:                                                               true,
		anyone + `"Condition":{"StringLike":{"aws:PrincipalArn":"*"}}`:                                                               true,
		anyone + `"Condition":{"StringEquals":{"aws:PrincipalOrgID":"o-1"}}`:                                                         false,
		`"Action":"sts:TagSession","Principal":{"AWS":"*"}`:                                                                          false,
	} {
		if why := roleThatTrusts(t, statement).WhyTooWide(c); (why != "") != isTooWide {
			t.Errorf("%s: got %q", statement, why)
		}
	}
}

func TestAnAccountIsTheSamePrincipalAsItsRoot(t *testing.T) {
	const assume = `"Action":"sts:AssumeRole","Principal":{"AWS":`
	if !roleThatTrusts(t, assume+`"444455556666"}`).SameTrust(roleThatTrusts(t, assume+`"arn:aws:iam::444455556666:root"}`)) {
		t.Error("the two differ")
	}
}
