package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/internal/version"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Saved is a plan as it was reviewed. It holds the config's values, secrets too.
type Saved struct {
	// ClusterARN names the account too. ClusterHash is a digest of the cluster's settings that plans depend on.
	ClusterARN  string `json:"clusterARN"`
	ClusterHash string `json:"clusterRead"`
	// Config has each version as it was resolved.
	Config  json.RawMessage `json:"config"`
	Options Options         `json:"options"`
	Changes []SavedChange   `json:"changes"`
	// SawServiceAccounts is absent in format 1, whose plans left iam.serviceAccounts alone.
	SawServiceAccounts bool `json:"sawServiceAccounts,omitzero"`
}

// SavedChange is one change of a saved plan.
type SavedChange struct {
	// Kind and Progress are absent in format 1.
	Kind     state.Kind `json:"kind,omitzero"`
	Name     string     `json:"name"`
	Progress Progress   `json:"progress,omitzero"`
	// Diff is what the reviewer saw.
	Diff []Line `json:"diff,omitzero"`
}

func (c SavedChange) id() state.ID {
	namespace, name, hasNamespace := strings.Cut(c.Name, "/")
	if !hasNamespace {
		return state.AddonID(c.Name)
	}
	return state.ID{Kind: cmp.Or(c.Kind, state.KindAssociation), Namespace: namespace, Name: name}
}

// keeps reports whether the plan, which may be nil, judged a stack and left it as it was.
func (s *Saved) keeps(owner state.ID, stack *state.Stack) bool {
	return s != nil && slices.ContainsFunc(s.Changes, func(c SavedChange) bool { return len(c.Progress[stackField(stack.Name)]) == 1 && c.id() == owner })
}

// lacks reports whether the plan, which may be nil, did not change a field.
func (s *Saved) lacks(owner state.ID, field string) bool {
	return s != nil && !slices.ContainsFunc(s.Changes, func(c SavedChange) bool { return len(c.Progress[field]) > 1 && c.id() == owner })
}

// restarts reports whether a field is a restart that any change of the plan has.
func (s *Saved) restarts(field string) bool {
	return strings.HasPrefix(field, restartPrefix) && slices.ContainsFunc(s.Changes, func(c SavedChange) bool { return c.Progress[field] != nil })
}

// PlanOptions returns the options that make the same plan again.
func (s Saved) PlanOptions() Options {
	if !s.SawServiceAccounts {
		s.Options.Skip = state.KindServiceAccount
	}
	return s.Options
}

func clusterHash(c *state.Cluster) string {
	return values.Hash(c.Kubernetes, c.Issuer, c.IPv6, c.AutoMode)
}

// Save returns the plan in a form that can be stored.
func (p *Plan) Save() (saved Saved, err error) {
	saved = Saved{ClusterARN: p.Cluster.ARN, ClusterHash: clusterHash(p.Cluster), Options: p.Options, SawServiceAccounts: true}
	targets := map[string]version.Version{}
	for _, change := range p.Changes {
		if steps, ok := change.Steps.(*AddonSteps); ok {
			targets[change.ID.Name] = steps.Target
		}
		saved.Changes = append(saved.Changes, SavedChange{Kind: change.ID.Kind, Name: change.ID.String(), Progress: change.progress, Diff: change.Diff})
	}
	config := *p.Config
	config.Metadata.Region, config.Addons = p.Cluster.Region, slices.Clone(config.Addons)
	for i, addon := range config.Addons {
		config.Addons[i].Version = cmp.Or(string(targets[addon.Name]), addon.Version)
	}
	saved.Config, err = json.Marshal(config)
	return saved, err
}

// LoadConfig returns the saved config. name is the file name for its problems.
func (s Saved) LoadConfig(name string) (*apis.ClusterConfig, error) {
	configs, err := apis.Loader{SkipServiceAccounts: !s.PlanOptions().coversKind(state.KindServiceAccount)}.Load(name, s.Config)
	if err == nil && len(configs) != 1 {
		err = apis.Refuse(name+" holds no config", "plan again")
	}
	if err != nil {
		return nil, err
	}
	return configs[0], nil
}

// RemedyPlanAgain is what to do about a saved plan that is out of date.
const RemedyPlanAgain = "plan again, and review that"

// LimitToSaved refuses a fresh plan of a saved config, unless it does only what was reviewed. It then keeps the plan from growing.
func (p *Plan) LimitToSaved() error {
	saved := p.Saved
	if p.Cluster.ARN != saved.ClusterARN {
		return apis.Refuse(fmt.Sprintf("the plan is for %s, not %s", saved.ClusterARN, p.Cluster.ARN), "use that account's credentials")
	}
	var changed []string
	if clusterHash(p.Cluster) != saved.ClusterHash {
		changed = append(changed, "the cluster")
	}
	reviewed := map[state.ID]SavedChange{}
	for _, change := range saved.Changes {
		reviewed[change.id()] = change
	}
	p.reviewed = map[state.ID]Progress{}
	for _, change := range p.Changes {
		was := reviewed[change.ID]
		if was.Kind == "" && matchesFormat1(change.Diff, was.Diff) {
			was.Progress = change.progress
		}
		p.reviewed[change.ID] = was.Progress
		if fields := p.ChangedSinceSaved(change); fields != "" {
			changed = append(changed, change.ID.Label()+" ("+fields+")")
		}
	}
	if len(changed) > 0 {
		return apis.Refuse("changed since the plan was saved: "+strings.Join(changed, ", "), RemedyPlanAgain)
	}
	return nil
}

// matchesFormat1 reports whether a diff has only lines that a plan in format 1 showed.
// Its digests cannot be compared, since they were made from the wording of messages.
func matchesFormat1(fresh, saved []Line) bool {
	return !slices.ContainsFunc(fresh, func(line Line) bool {
		// Format 1 sent resolveConflicts without showing it, did not read pods or a bound role's policies, and did not tag old stacks.
		if line.What == whatResolveConflicts || line.What == whatAccess || line.What == whatAdmin || state.IsOldStackTag(line.Key) {
			return false
		}
		return !slices.ContainsFunc(saved, func(seen Line) bool {
			return seen.Op == line.Op && seen.What == line.What && seen.Key == line.Key && seen.From == line.From && (seen.To == line.To || seen.To == newRoleLabel)
		})
	})
}
