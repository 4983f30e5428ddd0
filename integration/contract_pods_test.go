package integration

import (
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
)

// podStartLimit is ample for a Deployment to create a pod. The pod need not become ready.
const podStartLimit = 2 * time.Minute

// addonPods returns the add-on's pods that are not terminating, and their service account's IRSA role.
func (c *contract) addonPods() (running []state.Pod, annotation string) {
	pods, err := c.kube.Pods(c.Context(), *contractAddon)
	c.need(err)
	account := state.Account{Namespace: *contractAddon, Name: *contractAddon}
	return slices.DeleteFunc(pods.ByAccount[account], state.Pod.Terminating), pods.Annotations[account]
}

// newPod waits for a pod that was not there before a step, and returns the zero Pod if none comes.
func (c *contract) newPod(step func()) (created state.Pod) {
	before, _ := c.addonPods()
	step()
	c.within(podStartLimit, func() bool {
		now, _ := c.addonPods()
		for _, pod := range now {
			if !slices.ContainsFunc(before, func(old state.Pod) bool { return old.Name == pod.Name }) {
				created = pod
			}
		}
		return created.Name != ""
	})
	return created
}

func (c *contract) checkIRSAPods(role string) {
	pods, annotation := c.addonPods()
	c.fact("an add-on's IRSA role is its service account's annotation", annotation == role, annotation)
	c.fact("a pod on IRSA shows its role", slices.ContainsFunc(pods, func(pod state.Pod) bool { return pod.Has(state.Identity{IRSARole: policy.KeyOf(role)}, time.Now()) }), pods)
}

func (c *contract) checkOwnedAssociation(pod state.Pod) {
	_, annotation := c.addonPods()
	c.fact("a change of an add-on's associations replaces its pods, which show pod identity", pod.OnPodIdentity && !pod.OnIRSA, pod)
	c.fact("the annotation of an IRSA role that was taken away is gone", annotation == "", annotation)
	addon, err := c.reader.Addon(c.Context(), c.cluster, *contractAddon)
	c.need(err)
	c.fact("an add-on's association has its ARN as the owner", len(addon.Associations) == 1 && addon.Associations[0].BelongsTo(addon), addon.Associations)
}

// checkWebhook needs the add-on to have no identity.
func (c *contract) checkWebhook(role string) {
	restartAfterLag := func() state.Pod {
		time.Sleep(state.WebhookLag + time.Second)
		return c.newPod(func() {
			c.need(c.kube.Restart(c.Context(), state.WorkloadName{Kind: state.Deployment, Namespace: *contractAddon, Name: *contractAddon}))
		})
	}
	func() {
		created, err := c.eks.CreatePodIdentityAssociation(c.Context(), &eks.CreatePodIdentityAssociationInput{
			ClusterName: &c.cluster, Namespace: contractAddon, ServiceAccount: contractAddon, RoleArn: &role,
		})
		c.need(err)
		defer c.deleteAssociation(created.Association.AssociationId)
		pod := restartAfterLag()
		c.fact("a pod that starts 11 s after an association's creation gets it", pod.OnPodIdentity, pod)
	}()
	pod := restartAfterLag()
	c.fact("a pod that starts 11 s after an association's deletion lacks it", pod.Name != "" && !pod.OnPodIdentity, pod)

	after := c.update(eks.UpdateAddonInput{ConfigurationValues: new(`{"txtOwnerId":"restarted"}`)}, nil)
	isConflict := func(e types.ErrorDetail) bool { return e.ErrorCode == types.ErrorCodeConfigurationConflict }
	c.fact("a restart of an add-on's pods is no conflict for its next update", !slices.ContainsFunc(after.Errors, isConflict), after.Errors)
}
