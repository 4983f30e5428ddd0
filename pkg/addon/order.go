package addon

import (
	"slices"

	"github.com/addonctl/addonctl/pkg/apis"
)

// order says which changes must wait for which.
func (p *planner) order() {
	addons, installs := map[string]*draft{}, map[string]bool{}
	for _, d := range p.drafts {
		if steps := d.change.Addon; steps != nil && !steps.Delete {
			addons[d.change.Name] = d
			installs[d.change.Name] = steps.Install || d.change.status() == "CREATING"
		}
	}
	chain := slices.DeleteFunc(p.config.Order(), func(name string) bool { return addons[name] == nil })
	for _, d := range p.drafts {
		c := &d.change
		if c.deletes() {
			continue
		}
		for prerequisite, applies := range map[string]bool{
			apis.PodIdentityAgent: d.needsAgent,
			apis.VPCCNI:           c.Kind == KindAddon && c.Name != apis.PodIdentityAgent && c.Name != apis.KubeProxy,
			certManager:           c.Name == adot,
		} {
			if applies && installs[prerequisite] && prerequisite != c.Name {
				c.DependsOn = append(c.DependsOn, prerequisite)
			}
		}
		c.DependsOn = append(c.DependsOn, chain[:max(slices.Index(chain, c.Name), 0)]...)
		slices.Sort(c.DependsOn)
		c.DependsOn = slices.Compact(c.DependsOn)
	}
	for _, name := range chain {
		if reaches(addons, name, name, map[string]bool{}) {
			p.notes.Refuse(apis.AnnotationField(apis.AnnotationOrder), "this order puts "+name+" ahead of an add-on that must be installed before it",
				"the pod identity agent goes before its users, vpc-cni before the rest, and cert-manager before adot")
			return
		}
	}
}

func reaches(addons map[string]*draft, from, to string, visited map[string]bool) bool {
	if visited[from] {
		return false
	}
	visited[from] = true
	return slices.ContainsFunc(addons[from].change.DependsOn, func(next string) bool { return next == to || reaches(addons, next, to, visited) })
}
