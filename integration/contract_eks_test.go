package integration

import (
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/internal/values"
)

func (c *contract) checkAssociations(role string) {
	create := func(role string) (*eks.CreatePodIdentityAssociationOutput, error) {
		return c.eks.CreatePodIdentityAssociation(c.Context(), &eks.CreatePodIdentityAssociationInput{
			ClusterName: &c.cluster, Namespace: aws.String("default"), ServiceAccount: &c.name, RoleArn: &role,
		})
	}
	_, err := create(role + "-absent")
	c.fact(`a role that EKS cannot see "does not exist"`, awsx.Is(err, "InvalidParameterException") && awsx.Says(err, "does not exist"), err)

	c.setTrust(role, `{"Effect":"Deny","Principal":{"Service":"ec2.amazonaws.com"},"Action":"sts:AssumeRole"}`)
	c.fact(`a role that does not trust pod identity is refused for the "Trust policy of the role"`, c.within(90*time.Second, func() bool {
		var early *eks.CreatePodIdentityAssociationOutput
		if early, err = create(role); err == nil {
			c.deleteAssociation(early.Association.AssociationId)
		}
		return awsx.Is(err, "InvalidParameterException") && awsx.Says(err, "Trust policy of the role")
	}), err)
	c.setTrust(role, podsTrust)

	var created *eks.CreatePodIdentityAssociationOutput
	c.fact("EKS sees a new role, and a change of its trust, within 90 s", c.within(90*time.Second, func() bool {
		created, err = create(role)
		return err == nil
	}))
	c.need(err)
	id := created.Association.AssociationId
	defer c.deleteAssociation(id)
	_, err = create(role)
	c.fact("a second association for one service account is a ResourceInUseException", awsx.Is(err, "ResourceInUseException"), err)

	shows := func(update eks.UpdatePodIdentityAssociationInput, holds func(*types.PodIdentityAssociation) bool) bool {
		update.ClusterName, update.AssociationId, update.DisableSessionTags = &c.cluster, id, aws.Bool(true)
		_, err := c.eks.UpdatePodIdentityAssociation(c.Context(), &update)
		return err == nil && c.within(poll.StaleWindow, func() bool {
			out, err := c.eks.DescribePodIdentityAssociation(c.Context(), &eks.DescribePodIdentityAssociationInput{ClusterName: &c.cluster, AssociationId: id})
			return err == nil && holds(out.Association)
		})
	}
	time.Sleep(2 * time.Second) // its times may be whole seconds
	c.fact("an update that omits the role keeps it, and moves modifiedAt",
		shows(eks.UpdatePodIdentityAssociationInput{Policy: aws.String(deniesAll)}, func(a *types.PodIdentityAssociation) bool {
			return aws.ToString(a.Policy) != "" && aws.ToString(a.RoleArn) == role && aws.ToTime(a.ModifiedAt).After(aws.ToTime(a.CreatedAt))
		}))
	c.fact("an empty string clears a session policy",
		shows(eks.UpdatePodIdentityAssociationInput{Policy: aws.String("")}, func(a *types.PodIdentityAssociation) bool { return aws.ToString(a.Policy) == "" }))
}

func (c *contract) deleteAssociation(id *string) {
	if _, err := c.eks.DeletePodIdentityAssociation(c.Context(), &eks.DeletePodIdentityAssociationInput{ClusterName: &c.cluster, AssociationId: id}); err != nil {
		c.Errorf("delete association %s by hand: %v", *id, err)
	}
}

// contractAddon takes IAM. With a role that grants nothing, it changes no DNS record.
var contractAddon = aws.String("external-dns")

func (c *contract) addon() (*types.Addon, error) {
	out, err := c.eks.DescribeAddon(c.Context(), &eks.DescribeAddonInput{ClusterName: &c.cluster, AddonName: contractAddon})
	if err != nil {
		return &types.Addon{}, err
	}
	return out.Addon, nil
}

func (c *contract) addonShows(limit time.Duration, holds func(*types.Addon) bool) bool {
	return c.within(limit, func() bool {
		addon, _ := c.addon()
		return (addon.Status == types.AddonStatusActive || addon.Status == types.AddonStatusDegraded) && holds(addon)
	})
}

func (c *contract) sendUpdate(in eks.UpdateAddonInput) (*eks.UpdateAddonOutput, error) {
	in.ClusterName, in.AddonName = &c.cluster, contractAddon
	return c.eks.UpdateAddon(c.Context(), &in)
}

// update sends an update, calls meanwhile if that is set, and follows the update to its end.
func (c *contract) update(in eks.UpdateAddonInput, meanwhile func()) (ended *types.Update) {
	sent, err := c.sendUpdate(in)
	c.need(err)
	if meanwhile != nil {
		meanwhile()
	}
	ended = sent.Update
	c.within(longestWait, func() bool {
		if out, err := c.eks.DescribeUpdate(c.Context(), &eks.DescribeUpdateInput{Name: &c.cluster, AddonName: contractAddon, UpdateId: sent.Update.Id}); err == nil {
			ended = out.Update
		}
		return ended.Status != types.UpdateStatusInProgress
	})
	return ended
}

func (c *contract) checkAddons(role string) {
	_, err := c.addon()
	if err == nil {
		c.Fatalf("the cluster has %s, which this test installs and deletes", *contractAddon)
	}
	c.fact("a missing add-on is a ResourceNotFoundException", awsx.IsNotFound(err), err)
	created, err := c.eks.CreateAddon(c.Context(), &eks.CreateAddonInput{ClusterName: &c.cluster, AddonName: contractAddon, ServiceAccountRoleArn: &role})
	c.need(err)
	defer func() {
		_, err := c.eks.DeleteAddon(c.Context(), &eks.DeleteAddonInput{ClusterName: &c.cluster, AddonName: contractAddon})
		c.fact("a deleted add-on comes to be missing", c.within(longestWait, func() bool {
			_, err := c.addon()
			return awsx.IsNotFound(err)
		}), err)
	}()
	c.addonShows(longestWait, func(*types.Addon) bool { return true })
	c.checkIRSAPods(role)

	_, err = c.sendUpdate(eks.UpdateAddonInput{ConfigurationValues: aws.String(`{"noSuchKey":1}`)})
	c.fact("values that break the schema are refused by the call itself", awsx.Is(err, "InvalidParameterException"), err)

	const sentValues = `{"txtOwnerId":"contract"}`
	hasValues := func(a *types.Addon) bool { return values.Same(aws.ToString(a.ConfigurationValues), sentValues) }
	request := eks.UpdateAddonInput{ConfigurationValues: aws.String(sentValues), ServiceAccountRoleArn: &role, ClientRequestToken: &c.name}
	repeatedID := ""
	first := c.update(request, func() {
		if repeated, err := c.sendUpdate(request); err == nil {
			repeatedID = aws.ToString(repeated.Update.Id)
		}
		_, err := c.sendUpdate(eks.UpdateAddonInput{ServiceAccountRoleArn: &role})
		c.fact("an update during another is a ResourceInUseException", awsx.Is(err, "ResourceInUseException"), err)
	})
	c.fact("a request that is sent again under its token gives the same update", repeatedID == aws.ToString(first.Id), repeatedID)
	c.fact("an add-on shows an update within 15 s of its end", c.addonShows(poll.StaleWindow, hasValues), first.Status)
	listed, err := c.eks.ListUpdates(c.Context(), &eks.ListUpdatesInput{Name: &c.cluster, AddonName: contractAddon})
	c.fact("an update is listed, with its time and what it set", err == nil && slices.Contains(listed.UpdateIds, aws.ToString(first.Id)) && first.CreatedAt != nil &&
		slices.ContainsFunc(first.Params, func(p types.UpdateParam) bool { return p.Type == types.UpdateParamTypeServiceAccountRoleArn }), err)

	c.update(eks.UpdateAddonInput{}, nil)
	time.Sleep(poll.StaleWindow)
	after, err := c.addon()
	c.fact("omitted values and an omitted version are kept", hasValues(after) && aws.ToString(after.AddonVersion) == aws.ToString(created.Addon.AddonVersion), err)
	c.fact("an omitted IRSA role is taken away", err == nil && aws.ToString(after.ServiceAccountRoleArn) == "", err)

	bound := []types.AddonPodIdentityAssociations{{ServiceAccount: contractAddon, RoleArn: &role}}
	c.checkOwnedAssociation(c.newPod(func() {
		c.update(eks.UpdateAddonInput{ConfigurationValues: aws.String(values.None), PodIdentityAssociations: bound}, nil)
	}))
	c.fact("{} clears the values", c.addonShows(poll.StaleWindow, func(a *types.Addon) bool { return values.Same(aws.ToString(a.ConfigurationValues), values.None) }))
	c.update(eks.UpdateAddonInput{}, nil)
	time.Sleep(poll.StaleWindow)
	c.fact("omitted associations are kept", c.addonShows(poll.StaleWindow, func(a *types.Addon) bool { return len(a.PodIdentityAssociations) == 1 }))
	c.update(eks.UpdateAddonInput{PodIdentityAssociations: bound[:0]}, nil)
	c.fact("an empty list removes them", c.addonShows(poll.StaleWindow, func(a *types.Addon) bool { return len(a.PodIdentityAssociations) == 0 }))
	c.checkWebhook(role)
}
