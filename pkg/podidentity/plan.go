package podidentity

import (
	"cmp"
	"maps"
	"strconv"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/diff"
	"github.com/addonctl/addonctl/pkg/role"
	"github.com/addonctl/addonctl/pkg/values"
)

// Settings are what an association has besides its role.
type Settings struct {
	TargetRoleARN      string
	DisableSessionTags bool
	Policy             string
}

func settingsOf(a *cluster.Association) Settings {
	return Settings{a.TargetRoleARN, a.DisableSessionTags, a.Policy}
}

// Write is the work on one association.
type Write struct {
	Namespace, ServiceAccount string
	// Before is nil if the association is to be created.
	Before *cluster.Association

	Role role.Binding
	Settings
	// Tags are those to set.
	Tags map[string]string

	Update, Delete, CreateServiceAccount bool
}

// Pending reports whether there is anything to send.
func (w *Write) Pending() bool {
	if w.Before == nil {
		return !w.Delete
	}
	return w.Update || w.Delete || len(w.Tags) > 0
}

// Entry is one association of a file, beside what the cluster has.
type Entry struct {
	apis.Association
	Field string
	Live  *cluster.Association // nil if there is none
}

// Subject is whom the entry's role is for.
func (e Entry) Subject() role.Subject {
	return role.Subject{Namespace: e.Namespace, ServiceAccount: e.ServiceAccountName}
}

func (e Entry) live() *cluster.Association { return cmp.Or(e.Live, &cluster.Association{}) }

// settings lays the file over the live association: what is omitted is kept.
func (e Entry) settings() Settings {
	over := func(wanted, kept string) string {
		if wanted == apis.None {
			return ""
		}
		return cmp.Or(wanted, kept)
	}
	s := settingsOf(e.live())
	s.TargetRoleARN = over(e.TargetRoleARN, s.TargetRoleARN)
	if policy := over(string(e.Policy), s.Policy); !values.Same(policy, s.Policy) {
		s.Policy = policy
	}
	if e.DisableSessionTags != nil {
		s.DisableSessionTags = *e.DisableSessionTags
	}
	return s
}

// Request is what the entry needs of its role.
func (e Entry) Request(c *cluster.Cluster) role.Request {
	r, live := role.NewRequest(e.Subject(), e.Field, e.Association, c), e.live()
	r.Current = live.RoleARN
	provenWithoutTags := live.DisableSessionTags && (r.ARN == "" || r.ARN == live.RoleARN)
	r.NoSessionTags = e.settings().DisableSessionTags && !provenWithoutTags
	return r
}

// Plan decides the work that makes the association match, in place if it exists.
func (e Entry) Plan(roles *role.Planner, extraTags map[string]string, draft *role.Draft) *Write {
	live := e.live()
	w := &Write{
		Namespace: e.Namespace, ServiceAccount: e.ServiceAccountName, Before: e.Live,
		Role: roles.Plan(draft, e.Request(roles.Cluster))[0], Settings: e.settings(),
		CreateServiceAccount: e.CreateServiceAccount && e.Live == nil,
	}
	if w.Policy != "" && !w.DisableSessionTags {
		draft.Refuse(e.Field+".policy", "a session policy needs disableSessionTags: true", "set that, or clear it with policy: none")
	}
	if w.CreateServiceAccount {
		draft.Add(diff.Line{Op: diff.Add, What: "service account", To: e.Key(), Note: "if absent"})
	}
	draft.Compare("association", "", role.Label(live.RoleARN), w.Role.Label())
	draft.Compare("target role", "", live.TargetRoleARN, w.TargetRoleARN)
	draft.Compare("disableSessionTags", "", strconv.FormatBool(live.DisableSessionTags), strconv.FormatBool(w.DisableSessionTags))
	draft.Compare("session policy", "", oneLine(live.Policy), oneLine(w.Policy))
	w.Update = w.Role.ARN != live.RoleARN || w.Settings != settingsOf(live)

	tags := map[string]string{}
	maps.Copy(tags, e.Tags)
	maps.Copy(tags, extraTags)
	w.Tags = draft.Tags("tag", live.Tags, tags)
	draft.CheckTagCount(e.Field+".tags", "association", live.Tags, tags)
	return w
}

func oneLine(policy string) string {
	if tree, err := values.Parse(policy); err == nil && policy != "" {
		return values.JSON(tree)
	}
	return policy
}

// PlanDelete decides the removal of the association, if it is there.
func (e Entry) PlanDelete(draft *role.Draft) *Write {
	draft.Compare("association", "", role.Label(e.live().RoleARN), "")
	return &Write{Namespace: e.Namespace, ServiceAccount: e.ServiceAccountName, Before: e.Live, Delete: true}
}

// Digest stands for all of an association that a plan depends on.
func Digest(a *cluster.Association) string {
	if a == nil {
		return ""
	}
	return diff.Digest(a.ID, a.OwnerARN, a.RoleARN, a.TargetRoleARN, a.DisableSessionTags, a.Policy, cluster.OptionalTags(a.Tags))
}

// Describe writes a live association as an entry that changes nothing.
func Describe(live *cluster.Association, stack *role.Stack) apis.Association {
	entry := role.Describe(role.Subject{Namespace: live.Namespace, ServiceAccount: live.ServiceAccount}, live.RoleARN, stack)
	entry.TargetRoleARN, entry.Policy = live.TargetRoleARN, apis.Text(live.Policy)
	if live.DisableSessionTags {
		entry.DisableSessionTags = new(true)
	}
	return entry
}
