package addon

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/diff"
	"github.com/addonctl/addonctl/pkg/podidentity"
	"github.com/addonctl/addonctl/pkg/role"
)

// planner turns a config and a state into a Plan. It has no context and no client.
type planner struct {
	*state
	config  *apis.ClusterConfig
	options Options
	stacks  *role.Planner

	drafts []*draft
	// notes are those that concern no one change.
	notes diff.Notes
	// claimed holds, by service account, the field that asks for an association.
	claimed map[string]string
}

// draft is a change on its way.
type draft struct {
	role.Draft
	change Change
	field  string
	// stale are its stacks that it no longer needs.
	stale []*role.Stack
	// needsAgent says that it makes a new association.
	needsAgent bool
}

func newPlanner(config *apis.ClusterConfig, options Options, s *state) *planner {
	p := &planner{state: s, config: config, options: options, claimed: map[string]string{}}
	p.stacks = &role.Planner{State: s.roles, NewStackTags: p.withOwner(config.Metadata.Tags)}
	if status := s.cluster.Status; status != types.ClusterStatusActive && status != types.ClusterStatusUpdating {
		p.notes.Refuse("metadata.name", fmt.Sprintf("the cluster is %s", status), "run again once it is ACTIVE")
	}
	if len(config.IAM.ServiceAccounts) > 0 {
		p.notes.Warn("iam.serviceAccounts is left to eksctl")
	}
	for _, e := range s.addons {
		if d := p.begin(KindAddon, e.Name, e.field); options.Mode == Delete {
			p.deleteAddon(d, e)
		} else {
			p.addon(d, e)
		}
	}
	for _, e := range s.standalone {
		p.association(p.begin(KindAssociation, e.Key(), e.Field), e)
	}
	p.prune()
	p.order()
	return p
}

func (p *planner) begin(kind Kind, name, field string) *draft {
	d := &draft{change: Change{Kind: kind, Name: name}, field: field}
	p.drafts = append(p.drafts, d)
	return d
}

// withOwner adds the file's owner, if it has one, to some tags.
func (p *planner) withOwner(tags map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, tags)
	if owner := p.config.Annotation(apis.AnnotationOwner); owner != "" {
		all[apis.AnnotationOwner] = owner
	}
	return all
}

// unbound lists the stacks that were made for a change and that it does not go on using.
func (p *planner) unbound(d *draft) []*role.Stack {
	return slices.DeleteFunc(slices.Clone(p.roles.StacksOf(d.change.Name)), func(s *role.Stack) bool { return slices.Contains(d.Bound, s.Name) })
}

// finish weighs each stale role against the evidence, and returns the plan or all its problems.
func (p *planner) finish(evidence evidence) (*Plan, error) {
	plan := &Plan{Config: p.config, Options: p.options, Cluster: p.cluster}
	for _, d := range p.drafts {
		plan.Changes = append(plan.Changes, &d.change)
	}
	peers := p.options.peers
	if peers == nil {
		peers = newClaims(p.config, plan.Changes)
	}
	problems := p.notes.Problems
	for _, d := range p.drafts {
		p.planRetirements(d, evidence, peers)
		problems = append(problems, d.Problems...)
		p.seal(d)
	}
	if err := locate(p.config, problems); err != nil {
		return nil, err
	}
	plan.Warnings = p.notes.Warnings
	return plan, nil
}

// locate gives each problem its place in the file, and returns them as an error if there are any.
func locate(config *apis.ClusterConfig, problems apis.Problems) error {
	for i, problem := range problems {
		placed := config.Problem(problem.Field, "", "")
		problems[i].Position, problems[i].Field = placed.Position, placed.Field
	}
	return problems.Err()
}

func (p *planner) seal(d *draft) {
	c := &d.change
	if len(d.Problems) > 0 {
		return
	}
	for _, stack := range d.Busy {
		d.Warn("stack %s is %s; update waits for that to end and then plans it again", stack.Name, stack.Status)
	}
	c.Roles, c.Diff, c.Warnings = d.Steps, d.Lines, slices.Concat(d.Warnings, d.Kept)
	c.RolesAfter = slices.DeleteFunc(c.RolesAfter, func(arn string) bool { return arn == "" })
	creates := c.Addon != nil && c.Addon.Install || c.Association != nil && c.Association.Before == nil
	switch {
	case !c.sends() && c.Roles.Empty():
		c.Action = None
	case c.deletes():
		c.Action = Remove
	case creates:
		c.Action = Create
	default:
		c.Action = Update
	}
	read := []string{c.fields(), c.status()}
	if c.Addon != nil && c.Addon.Before != nil {
		read = append(read, diff.Digest(cluster.OptionalTags(c.Addon.Before.Tags)))
	}
	for _, stack := range p.roles.StacksOf(c.Name) {
		read = append(read, diff.Digest(stack.ID, stack.Status, stack.Tags, stack.Role.Digest()))
	}
	c.Read = diff.Digest(strings.Join(read, " "))
}

func (c *Change) deletes() bool {
	return c.Addon != nil && c.Addon.Delete || c.Association != nil && c.Association.Delete
}

// fields stands for the add-on or association as the plan saw it, but for an add-on's status and tags.
func (c *Change) fields() string {
	if c.Association != nil {
		return podidentity.Digest(c.Association.Before)
	}
	return digest(c.Addon.Before)
}

func (c *Change) status() string {
	if c.Addon == nil || c.Addon.Before == nil {
		return ""
	}
	return string(c.Addon.Before.Status)
}

func digest(a *cluster.Addon) string {
	if a == nil {
		return ""
	}
	return diff.Digest(a.ARN, a.Version, a.Values, a.IRSARole, podRoles(a))
}

// podRoles maps each of an add-on's service accounts to its role.
func podRoles(a *cluster.Addon) map[string]string {
	roles := map[string]string{}
	for _, association := range a.Associations {
		roles[association.ServiceAccount] = association.RoleARN
	}
	return roles
}
