package role

import (
	"context"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/values"
)

// Fact is one answer from IAM. Neither Found nor Denied means absent.
type Fact[T any] struct {
	Value  T
	Found  bool
	Denied bool
}

// Absent is true only on IAM's own word.
func (f Fact[T]) Absent() bool { return !f.Found && !f.Denied }

func isNoSuchEntity(err error) bool { return awsx.Is(err, "NoSuchEntity") }

func unlessNoSuchEntity(err error) error {
	if isNoSuchEntity(err) {
		return nil
	}
	return err
}

// factOf turns the two errors that are answers into a Fact.
func factOf[T any](value T, err error) (Fact[T], error) {
	if awsx.IsDenied(err) {
		return Fact[T]{Denied: true}, nil
	}
	return Fact[T]{Value: value, Found: err == nil}, unlessNoSuchEntity(err)
}

// Live is a role as IAM has it.
type Live struct {
	ARN   string
	Trust apis.PolicyDocument
}

func decodeDocument(encoded *string) (apis.PolicyDocument, error) {
	text, err := url.PathUnescape(aws.ToString(encoded))
	if err != nil {
		return nil, err
	}
	tree, err := values.Parse(text)
	return apis.PolicyDocument(tree), err
}

func (c Client) liveRole(ctx context.Context, name string) (Live, error) {
	out, err := c.IAM.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
	if err != nil || out.Role == nil {
		return Live{}, err
	}
	trust, err := decodeDocument(out.Role.AssumeRolePolicyDocument)
	return Live{ARN: aws.ToString(out.Role.Arn), Trust: trust}, err
}

// attached lists a role's policies. The inline ones come without their documents.
func (c Client) attached(ctx context.Context, name string) (grants Grants, err error) {
	err = parallel.Do(ctx, func(ctx context.Context) (err error) {
		grants.Managed, err = awsx.All(ctx, iam.NewListAttachedRolePoliciesPaginator(c.IAM, &iam.ListAttachedRolePoliciesInput{RoleName: &name}),
			func(page *iam.ListAttachedRolePoliciesOutput) (arns []string) {
				for _, policy := range page.AttachedPolicies {
					arns = append(arns, aws.ToString(policy.PolicyArn))
				}
				return arns
			})
		return err
	}, func(ctx context.Context) (err error) {
		grants.Inline, err = awsx.All(ctx, iam.NewListRolePoliciesPaginator(c.IAM, &iam.ListRolePoliciesInput{RoleName: &name}),
			func(page *iam.ListRolePoliciesOutput) (policies []Inline) {
				for _, policy := range page.PolicyNames {
					policies = append(policies, Inline{Name: policy, Bare: true})
				}
				return policies
			})
		return err
	})
	return grants, err
}

func (c Client) liveGrants(ctx context.Context, name string) (Grants, error) {
	grants, err := c.attached(ctx, name)
	if err != nil {
		return Grants{}, err
	}
	grants.Inline, err = parallel.Map(ctx, grants.Inline, func(ctx context.Context, policy Inline) (Inline, error) {
		out, err := c.IAM.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: &name, PolicyName: &policy.Name})
		if err != nil {
			return policy, err
		}
		document, err := decodeDocument(out.PolicyDocument)
		return Inline{Name: defaultPolicyName, Document: document}, err
	})
	return grants, err
}

// policyVersion returns the ID of a managed policy's default version.
func (c Client) policyVersion(ctx context.Context, arn string) (string, error) {
	out, err := c.IAM.GetPolicy(ctx, &iam.GetPolicyInput{PolicyArn: &arn})
	if err != nil || out.Policy == nil {
		return "", err
	}
	return aws.ToString(out.Policy.DefaultVersionId), nil
}

func (c Client) policyDocument(ctx context.Context, arn string) (apis.PolicyDocument, error) {
	id, err := c.policyVersion(ctx, arn)
	if err != nil {
		return nil, err
	}
	out, err := c.IAM.GetPolicyVersion(ctx, &iam.GetPolicyVersionInput{PolicyArn: &arn, VersionId: &id})
	if err != nil || out.PolicyVersion == nil {
		return nil, err
	}
	return decodeDocument(out.PolicyVersion.Document)
}

func (c Client) provider(ctx context.Context, arn string) (Fact[struct{}], error) {
	_, err := c.IAM.GetOpenIDConnectProvider(ctx, &iam.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: &arn})
	return factOf(struct{}{}, err)
}
