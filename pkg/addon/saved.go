package addon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/diff"
	"github.com/addonctl/addonctl/pkg/role"
)

// SavedPlan is a plan as it was reviewed. It holds the config's values, secrets too.
type SavedPlan struct {
	// ClusterARN names the account too. ClusterRead stands for what was read of the cluster.
	ClusterARN  string `json:"clusterARN"`
	ClusterRead string `json:"clusterRead"`
	// Config has each version as it was resolved.
	Config  json.RawMessage `json:"config"`
	Options Options         `json:"options"`
	Changes []SavedChange   `json:"changes"`
}

// SavedChange is what a reviewer saw of one change, and a digest of the state behind it.
type SavedChange struct {
	Name string      `json:"name"`
	Read string      `json:"read"`
	Diff []diff.Line `json:"diff,omitzero"`
}

func clusterRead(c *cluster.Cluster) string {
	return diff.Digest(c.Kubernetes, c.Issuer, c.IPv6, c.AutoMode)
}

// Save returns the plan in a form that Resume takes.
func (p *Plan) Save() (SavedPlan, error) {
	config := *p.Config
	config.Metadata.Region, config.Addons = p.Cluster.Region, slices.Clone(config.Addons)
	saved := SavedPlan{ClusterARN: p.Cluster.ARN, ClusterRead: clusterRead(p.Cluster), Options: p.Options}
	for i, change := range p.Changes {
		if i < len(config.Addons) && change.Addon.Target != "" {
			config.Addons[i].Version = string(change.Addon.Target)
		}
		saved.Changes = append(saved.Changes, SavedChange{Name: change.Name, Read: change.Read, Diff: change.Diff})
	}
	var err error
	saved.Config, err = json.Marshal(config)
	return saved, err
}

// LoadConfig returns the saved config. name is for its problems.
func (s SavedPlan) LoadConfig(name string) (*apis.ClusterConfig, error) {
	configs, err := apis.Load(name, s.Config)
	if err == nil && len(configs) != 1 {
		err = apis.Refuse(name+" holds no config", "plan again")
	}
	if err != nil {
		return nil, err
	}
	return configs[0], nil
}

// Resume plans a saved config again, and refuses unless both what it reads and what it would do are as they were.
func (c *Client) Resume(ctx context.Context, config *apis.ClusterConfig, saved SavedPlan) (*Plan, error) {
	const remedy = "plan again, and review that"
	plan, err := c.Plan(ctx, config, saved.Options)
	if problems, refused := errors.AsType[apis.Problems](err); refused {
		return nil, append(apis.Problems{{Message: "the saved plan no longer holds", Remedy: remedy}}, problems...)
	}
	if err != nil {
		return nil, err
	}
	if plan.Cluster.ARN != saved.ClusterARN {
		return nil, apis.Refuse(fmt.Sprintf("the plan is for %s, not %s", saved.ClusterARN, plan.Cluster.ARN), "use that account's credentials")
	}

	var changed []string
	if clusterRead(plan.Cluster) != saved.ClusterRead {
		changed = append(changed, "the cluster")
	}
	reviewed := map[string]SavedChange{}
	for _, change := range saved.Changes {
		reviewed[change.Name] = change
	}
	for _, change := range plan.Changes {
		if was := reviewed[change.Name]; was.Read != change.Read || !slices.Equal(was.Diff, change.Diff) {
			changed = append(changed, change.Name)
		}
		delete(reviewed, change.Name)
	}
	if changed = append(changed, slices.Sorted(maps.Keys(reviewed))...); len(changed) > 0 {
		return nil, apis.Refuse("changed since the plan was saved: "+strings.Join(changed, ", "), remedy)
	}
	plan.reviewed = true
	return plan, nil
}

// isWithin reports whether a change, planned anew partway through a run, does nothing that was not reviewed.
func (c *Change) isWithin(reviewed *Change) bool {
	wasReviewed := func(line diff.Line) bool {
		return slices.ContainsFunc(reviewed.Diff, func(seen diff.Line) bool {
			return seen.Op == line.Op && seen.What == line.What && seen.Key == line.Key && seen.From == line.From &&
				(seen.To == line.To || seen.To == role.NewRoleLabel)
		})
	}
	return (!c.sends() || c.fields() == reviewed.fields()) && !slices.ContainsFunc(c.Diff, func(line diff.Line) bool { return !wasReviewed(line) })
}
