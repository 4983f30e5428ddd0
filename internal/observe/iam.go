package observe

import (
	"context"
	"net/url"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/apis"
)

func (c *Client) role(ctx context.Context, name string) (*policy.Role, error) {
	out, err := c.IAM.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
	if err != nil || out.Role == nil {
		return nil, err
	}
	role := &policy.Role{ARN: aws.ToString(out.Role.Arn), Name: aws.ToString(out.Role.RoleName)}
	if boundary := out.Role.PermissionsBoundary; boundary != nil {
		role.Boundary = aws.ToString(boundary.PermissionsBoundaryArn)
	}
	role.Trust, err = decodeDocument(out.Role.AssumeRolePolicyDocument)
	return role, err
}

// readRoleAgain replaces what the snapshot has of a role.
func (s *session) readRoleAgain(ctx context.Context, need state.Need) result {
	var role, grants result
	err := parallel.Do(ctx, func(ctx context.Context) error {
		role = fetch(ctx, &s.snapshot.Roles, need, s.role)
		return role.err
	}, func(ctx context.Context) error {
		grants = fetch(ctx, &s.snapshot.Grants, need, s.grants)
		return grants.err
	})
	return result{func() {
		role.store()
		grants.store()
		s.snapshot.RolesReadAgain.Put(need.Key.(string), struct{}{})
	}, err}
}

func decodeDocument(encoded *string) (apis.PolicyDocument, error) {
	text, err := url.PathUnescape(aws.ToString(encoded))
	if err != nil {
		return nil, err
	}
	tree, err := values.Parse(text)
	return apis.PolicyDocument(tree), err
}

func (c *Client) grants(ctx context.Context, role string) (grants policy.Grants, err error) {
	err = parallel.Do(ctx, func(ctx context.Context) (err error) {
		grants.Managed, err = awsx.All(ctx, iam.NewListAttachedRolePoliciesPaginator(c.IAM, &iam.ListAttachedRolePoliciesInput{RoleName: &role}),
			func(page *iam.ListAttachedRolePoliciesOutput) (arns []string) {
				for _, attached := range page.AttachedPolicies {
					arns = append(arns, aws.ToString(attached.PolicyArn))
				}
				return arns
			})
		return err
	}, func(ctx context.Context) (err error) {
		grants.Inline, err = c.inlinePolicies(ctx, role)
		return err
	})
	return grants, err
}

func (c *Client) inlinePolicies(ctx context.Context, role string) ([]policy.Inline, error) {
	names, err := awsx.All(ctx, iam.NewListRolePoliciesPaginator(c.IAM, &iam.ListRolePoliciesInput{RoleName: &role}),
		func(page *iam.ListRolePoliciesOutput) []string { return page.PolicyNames })
	if err != nil {
		return nil, err
	}
	return parallel.Map(ctx, names, func(ctx context.Context, name string) (policy.Inline, error) {
		inline := policy.Inline{Name: name, ExactName: true}
		out, err := c.IAM.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: &role, PolicyName: &name})
		if err == nil {
			inline.Document, err = decodeDocument(out.PolicyDocument)
		}
		return inline, awsx.IgnoreNotFound(err) // one policy that has just gone does not make the role absent
	})
}

func (s *session) profiles(ctx context.Context, role string) (profiles []state.InstanceProfile, err error) {
	var holding []types.InstanceProfile
	var isOwned bool
	err = parallel.Do(ctx, func(ctx context.Context) (err error) {
		holding, err = awsx.All(ctx, iam.NewListInstanceProfilesForRolePaginator(s.IAM, &iam.ListInstanceProfilesForRoleInput{RoleName: &role}),
			func(page *iam.ListInstanceProfilesForRoleOutput) []types.InstanceProfile {
				return page.InstanceProfiles
			})
		return awsx.IgnoreNotFound(err)
	}, func(ctx context.Context) (err error) {
		isOwned, err = s.clusterOwnsProfile(ctx, role)
		return err
	})
	if isOwned {
		profiles = append(profiles, state.InstanceProfile{Name: role, OwnedByCluster: true})
	}
	for _, profile := range holding {
		if name := aws.ToString(profile.InstanceProfileName); name != role || !isOwned {
			profiles = append(profiles, state.InstanceProfile{Name: name})
		}
	}
	return profiles, err
}

// clusterOwnsProfile looks a profile up by the role's name, so it also finds one that a killed run had emptied.
func (s *session) clusterOwnsProfile(ctx context.Context, name string) (bool, error) {
	out, err := s.IAM.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
	if awsx.IsDenied(err) {
		return false, nil // a profile that holds the role then counts as someone else's
	}
	if err != nil || out.InstanceProfile == nil {
		return false, awsx.IgnoreNotFound(err)
	}
	isTagged := slices.ContainsFunc(out.InstanceProfile.Tags, func(tag types.Tag) bool {
		return aws.ToString(tag.Key) == "kubernetes.io/cluster/"+s.snapshot.Name && aws.ToString(tag.Value) == "owned"
	})
	return isTagged && !slices.ContainsFunc(out.InstanceProfile.Roles, func(r types.Role) bool { return aws.ToString(r.RoleName) != name }), nil
}

func (c *Client) policyVersion(ctx context.Context, arn string) (string, error) {
	out, err := c.IAM.GetPolicy(ctx, &iam.GetPolicyInput{PolicyArn: &arn})
	if err != nil || out.Policy == nil {
		return "", err
	}
	return aws.ToString(out.Policy.DefaultVersionId), nil
}

func (c *Client) policyDocument(ctx context.Context, arn string) (apis.PolicyDocument, error) {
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

func (c *Client) provider(ctx context.Context, arn string) (struct{}, error) {
	_, err := c.IAM.GetOpenIDConnectProvider(ctx, &iam.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: &arn})
	return struct{}{}, err
}
