package sandbox

import (
	"cmp"
	"encoding/json"
	"strings"
)

const maxAssociations = 5000

func onAssociation(handle func(*association, *request) (any, error)) handler {
	return onCluster(func(c *Cluster, r *request) (any, error) {
		found := c.associationsByID[r.params.Get("id")]
		if found == nil {
			return nil, eksNotFound.with("The requested resource does not exist.")
		}
		return handle(found, r)
	})
}

// associationSummary is all that a listing tells: it has no role.
type associationSummary struct {
	Cluster        string   `json:"clusterName"`
	Namespace      string   `json:"namespace"`
	ServiceAccount string   `json:"serviceAccount"`
	ARN            string   `json:"associationArn"`
	ID             string   `json:"associationId"`
	OwnerARN       nullable `json:"ownerArn"`
}

type associationView struct {
	associationSummary
	RoleARN            string            `json:"roleArn"`
	TargetRoleARN      nullable          `json:"targetRoleArn"`
	ExternalID         nullable          `json:"externalId"`
	DisableSessionTags bool              `json:"disableSessionTags"`
	Policy             nullable          `json:"policy"`
	Tags               map[string]string `json:"tags"`
	CreatedAt          epoch             `json:"createdAt"`
	ModifiedAt         epoch             `json:"modifiedAt"`
}

func (as *association) summary() associationSummary {
	return associationSummary{as.cluster.name, as.Namespace, as.ServiceAccount, as.ARN, as.ID, nullable(as.OwnerARN)}
}

func describeAssociation(as *association, _ *request) (any, error) {
	view := associationView{
		associationSummary: as.summary(), RoleARN: as.RoleARN, TargetRoleARN: nullable(as.TargetRoleARN),
		DisableSessionTags: as.DisableSessionTags, Policy: nullable(as.Policy), Tags: as.Tags,
		CreatedAt: epoch(as.createdAt), ModifiedAt: epoch(as.modifiedAt),
	}
	if as.TargetRoleARN != "" {
		view.ExternalID = nullable(strings.Join([]string{as.cluster.account.opts.Region, AccountID, as.cluster.name, as.key()}, "/"))
	}
	return member("association", view), nil
}

func listAssociations(c *Cluster, r *request) (any, error) {
	namespace, serviceAccount := r.params.Get("namespace"), r.params.Get("serviceAccount")
	candidates := c.associationOrder
	if namespace != "" && serviceAccount != "" {
		candidates = nil
		if found := c.associations[qualified(namespace, serviceAccount)]; found != nil {
			candidates = []*association{found}
		}
	}
	return restPage(c.account, r, "associations", candidates, func(as *association) (associationSummary, bool) {
		return as.summary(), !as.deleted &&
			cmp.Or(namespace, as.Namespace) == as.Namespace && cmp.Or(serviceAccount, as.ServiceAccount) == as.ServiceAccount
	})
}

// associationInput is what creating and updating share. Nil means omitted.
type associationInput struct {
	RoleARN            *string
	TargetRoleARN      *string
	DisableSessionTags *bool
	Policy             *string
}

// appliedTo returns an association with the request's fields, if EKS would accept it.
func (in associationInput) appliedTo(a *Account, s Association) (Association, error) {
	s.RoleARN = valueOr(in.RoleARN, s.RoleARN)
	s.TargetRoleARN = valueOr(in.TargetRoleARN, s.TargetRoleARN)
	s.DisableSessionTags = valueOr(in.DisableSessionTags, s.DisableSessionTags)
	s.Policy = valueOr(in.Policy, s.Policy)
	switch {
	case s.TargetRoleARN != "" && !strings.Contains(s.TargetRoleARN, ":role/"):
		return s, eksInvalidParameter.with("The target role ARN is not valid")
	case s.Policy != "" && !json.Valid([]byte(s.Policy)):
		return s, eksInvalidParameter.with("The policy is not valid JSON")
	case s.Policy != "" && !s.DisableSessionTags:
		return s, eksInvalidParameter.with("A policy can be used only when session tags are disabled")
	case in.RoleARN != nil || s.RoleARN == "":
		return s, a.checkPodRole(s.RoleARN)
	}
	return s, nil
}

func createAssociation(c *Cluster, r *request) (any, error) {
	var in struct {
		associationInput
		Namespace, ServiceAccount string
		Tags                      map[string]string
	}
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	if !isDNSLabel(in.Namespace) || !isDNSName(in.ServiceAccount) {
		return nil, eksInvalidParameter.with("The namespace or the service account is not a valid Kubernetes name")
	}
	spec, err := in.appliedTo(c.account, Association{Namespace: in.Namespace, ServiceAccount: in.ServiceAccount, Tags: in.Tags})
	if err := cmp.Or(err, checkEKSTags(eksInvalidParameter, in.Tags)); err != nil {
		return nil, err
	}
	if held := c.associations[spec.key()]; held != nil {
		return nil, associationExists(held.ID)
	}
	if id, ok := c.justDeleted[spec.key()]; ok {
		return nil, associationExists(id)
	}
	if len(c.associations) >= maxAssociations {
		return nil, eksLimitExceeded.with("A cluster can have at most %d pod identity associations", maxAssociations)
	}
	return describeAssociation(c.associate(spec), r)
}

func updateAssociation(as *association, r *request) (any, error) {
	var in associationInput
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	a := as.cluster.account
	next, err := in.appliedTo(a, as.Association)
	if err != nil {
		return nil, err
	}
	if next.RoleARN == as.RoleARN && next.TargetRoleARN == as.TargetRoleARN &&
		next.DisableSessionTags == as.DisableSessionTags && next.Policy == as.Policy {
		return nil, eksInvalidRequest.with("The update must change at least one property of the association")
	}
	as.leaveRole(a.opts.Timing.WebhookLag)
	as.Association, as.modifiedAt = next, a.clock.stamp()
	return describeAssociation(as, r)
}

func deleteAssociation(as *association, r *request) (any, error) {
	c := as.cluster
	as.remove()
	c.dissociatedAt[as.key()] = c.account.clock.now
	delete(c.pastRoles, as.key()) // its pods are meant to lose access
	c.justDeleted[as.key()] = as.ID
	c.account.clock.after(c.account.opts.Timing.StaleRead, func() { delete(c.justDeleted, as.key()) })
	return describeAssociation(as, r)
}

func associationExists(id string) error { return eksInUse.with("Association already exists: %s", id) }

// checkPassRole is all that EKS asks of an IRSA role, which need not even exist.
func (a *Account) checkPassRole(roleARN string) error {
	if !strings.HasPrefix(roleARN, a.arn(serviceIAM, "role/")) {
		return eksAccessDenied.with("Cross-account pass role is not allowed.")
	}
	return nil
}

func (a *Account) checkPodRole(roleARN string) error {
	if err := a.checkPassRole(roleARN); err != nil {
		return err
	}
	found := a.roleByARN(roleARN)
	if found == nil || found.unseenByEKS {
		return eksInvalidParameter.with("Role provided in the request does not exist")
	}
	if !trustsPods(found.Trust) {
		return eksInvalidParameter.with("Trust policy of the role provided is invalid.")
	}
	return nil
}
