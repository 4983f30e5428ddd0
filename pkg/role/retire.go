package role

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/pkg/cluster"
)

// TagPreserved marks the stack of a role that another add-on went on using after it was deleted with --preserve.
const TagPreserved = "addonctl.io/preserved-for"

// Dependants is what hangs on a role in IAM, beyond what its stack made.
type Dependants struct {
	// Obstacle is why the role must stay, or "".
	Obstacle string
	// OwnedProfile is an instance profile that the cluster owns, which goes first.
	OwnedProfile string
}

// Dependants looks for anything that deleting a stack would destroy or trip over.
func (c Client) Dependants(ctx context.Context, stack *Stack, cluster string) (Dependants, error) {
	if stack.ARN == "" {
		return Dependants{}, nil
	}
	if addon := stack.Tags[TagPreserved]; addon != "" {
		return Dependants{Obstacle: "the preserved pods of " + addon + " use it; remove the stack's tag " + TagPreserved + " once they are gone"}, nil
	}
	if stack.Role == nil {
		return Dependants{Obstacle: fmt.Sprintf("its stack is not as eksctl or addonctl left it: %v", stack.Unreadable)}, nil
	}
	var attached Grants
	var profiles []types.InstanceProfile
	var found Dependants
	name := Name(stack.ARN)
	err := parallel.Do(ctx, func(ctx context.Context) (err error) {
		attached, err = c.attached(ctx, name)
		return unlessNoSuchEntity(err)
	}, func(ctx context.Context) (err error) {
		profiles, err = awsx.All(ctx, iam.NewListInstanceProfilesForRolePaginator(c.IAM, &iam.ListInstanceProfilesForRoleInput{RoleName: &name}),
			func(page *iam.ListInstanceProfilesForRoleOutput) []types.InstanceProfile {
				return page.InstanceProfiles
			})
		return unlessNoSuchEntity(err)
	}, func(ctx context.Context) (err error) {
		found.OwnedProfile, err = c.ownedProfile(ctx, name, cluster)
		return err
	})
	if awsx.IsDenied(err) {
		return Dependants{Obstacle: "IAM may not be read to see what else depends on it (" + awsx.Explain(err) + ")"}, nil
	}
	for _, policy := range attached.Inline {
		if !slices.ContainsFunc(stack.Role.Inline, func(ours Inline) bool { return ours.nameIn(stack.Name) == policy.Name }) {
			found.Obstacle = "inline policy " + policy.Name + " was added outside its stack"
		}
	}
	for _, arn := range attached.managedBeyond(stack.Role.Grants) {
		found.Obstacle = "policy " + arn + " was attached outside its stack"
	}
	for _, profile := range profiles {
		if name := aws.ToString(profile.InstanceProfileName); name != found.OwnedProfile {
			found.Obstacle = "instance profile " + name + " holds it"
		}
	}
	return found, err
}

// ownedProfile goes by name, so it also finds one that a killed run had already emptied.
func (c Client) ownedProfile(ctx context.Context, name, cluster string) (string, error) {
	out, err := c.IAM.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
	if err != nil || out.InstanceProfile == nil {
		fact, err := factOf("", err)
		return fact.Value, err
	}
	isOwned := slices.ContainsFunc(out.InstanceProfile.Tags, func(tag types.Tag) bool {
		return aws.ToString(tag.Key) == "kubernetes.io/cluster/"+cluster && aws.ToString(tag.Value) == "owned"
	})
	if !isOwned || slices.ContainsFunc(out.InstanceProfile.Roles, func(r types.Role) bool { return aws.ToString(r.RoleName) != name }) {
		return "", nil
	}
	return name, nil
}

// PlanRetirement adds a stale stack to a draft or, given a reason to keep it, a warning.
func (d *Draft) PlanRetirement(stack *Stack, reasonToKeep string) {
	if reasonToKeep != "" {
		d.Kept = append(d.Kept, Keeping(stack, reasonToKeep))
		return
	}
	d.Retire = append(d.Retire, stack)
	d.Add(removal(stack, "once nothing runs on it"))
}

// Keeping tells why a stale role stays.
func Keeping(stack *Stack, reason string) string {
	return fmt.Sprintf("keeping the role of stack %s: %s", stack.Name, reason)
}

// Retire deletes a stack if no one uses its role and nothing foreign hangs on
// it. Otherwise it returns the reason to keep it. inUse is asked last, just before the delete.
func (c Client) Retire(ctx context.Context, stale *Stack, of *cluster.Cluster, inUse func(context.Context, *Stack) (reason string, err error)) (string, error) {
	if stale.Busy() {
		if _, err := c.Stacks.Settle(ctx, stale.Name, stale.ID); err != nil {
			return "", err
		}
	}
	stack, err := c.read(ctx, stale.ID, of.Name, Known(of))
	switch {
	case stack == nil:
		return "", err
	case !stack.BelongsTo(stale.Subject.Owner()):
		return "its tags are no longer ours", nil
	case stack.Busy():
		return c.Retire(ctx, stack, of, inUse)
	}
	dependants, err := c.Dependants(ctx, stack, of.Name)
	if err != nil || dependants.Obstacle != "" {
		return dependants.Obstacle, err
	}
	if stack.ARN != "" {
		if reason, err := inUse(ctx, stack); reason != "" || err != nil {
			return reason, err
		}
	}
	if err := c.deleteProfile(ctx, dependants.OwnedProfile); err != nil {
		return "", err
	}
	return "", c.Stacks.Delete(ctx, &stack.Stack)
}

func (c Client) deleteProfile(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	_, err := c.IAM.RemoveRoleFromInstanceProfile(ctx, &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: &name, RoleName: &name})
	if unlessNoSuchEntity(err) == nil {
		_, err = c.IAM.DeleteInstanceProfile(ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: &name})
	}
	return unlessNoSuchEntity(err)
}
