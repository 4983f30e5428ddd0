package sandbox

import "slices"

const (
	updateInProgress = "InProgress"
	updateSuccessful = "Successful"
)

// update is the record of one UpdateAddon, as it is sent.
type update struct {
	ID        string        `json:"id"`
	Status    string        `json:"status"`
	Type      string        `json:"type"`
	Params    []updateParam `json:"params"`
	Errors    []updateError `json:"errors"`
	CreatedAt epoch         `json:"createdAt"`

	addon string
}

type updateParam struct {
	Type  string `json:"type"`
	Value string `json:"value"`
}

type updateError struct {
	Code    string `json:"errorCode"`
	Message string `json:"errorMessage"`
}

func (ad *addon) recordUpdate(params []updateParam) *update {
	a := ad.cluster.account
	recorded := &update{
		ID:        a.newID(ad.ARN).String(),
		Status:    updateInProgress,
		Type:      "AddonUpdate",
		Params:    append([]updateParam{}, params...),
		Errors:    []updateError{},
		CreatedAt: epoch(a.clock.stamp()),
		addon:     ad.Name,
	}
	ad.updates = append(ad.updates, recorded)
	ad.cluster.updates[recorded.ID] = recorded
	return recorded
}

func (u *update) fail(issues ...Issue) {
	u.Status = "Failed"
	for _, issue := range issues {
		u.Errors = append(u.Errors, updateError(issue))
	}
}

func describeUpdate(c *Cluster, r *request) (any, error) {
	found := c.updates[r.params.Get("id")]
	if found == nil || found.addon != r.params.Get("addonName") {
		return nil, eksNotFound.with("No update found for ID: %s", r.params.Get("id"))
	}
	return member("update", found), nil
}

func listUpdates(c *Cluster, r *request) (any, error) {
	var ids []string
	if name := r.params.Get("addonName"); name != "" {
		ad, err := c.findAddon(name)
		if err != nil {
			return nil, err
		}
		for _, recorded := range ad.updates {
			ids = append(ids, recorded.ID)
		}
	}
	slices.Sort(ids) // AWS promises no order, so this one says nothing about age
	return restPage(c.account, r, "updateIds", ids, asIs)
}
