package sandbox

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

const (
	executionAvailable  = "AVAILABLE"
	executionInProgress = "EXECUTE_IN_PROGRESS"
)

type changeSet struct {
	submission
	stack                     *stack
	name, id, description     string
	status, reason, execution string
	changes                   []changeView
	onFailure                 string
	creationToken             string
	executionToken            string
	createdAt                 time.Time
}

type changeView struct {
	Type           string
	ResourceChange resourceChange
}

type resourceChange struct {
	Action       string
	LogicalID    string `xml:"LogicalResourceId"`
	PhysicalID   string `xml:"PhysicalResourceId,omitempty"`
	ResourceType string
	Replacement  string         `xml:",omitempty"`
	Scope        []string       `xml:"Scope>member"`
	Details      []changeDetail `xml:"Details>member"`
}

type changeDetail struct {
	Attribute          string `xml:"Target>Attribute"`
	Name               string `xml:"Target>Name,omitempty"`
	RequiresRecreation string `xml:"Target>RequiresRecreation"`
	Evaluation         string
}

func (s *stack) addChangeSet(name string, sent submission) *changeSet {
	a := s.account
	added := &changeSet{
		submission: sent, stack: s, name: name, status: createInProgress, execution: "UNAVAILABLE", createdAt: a.clock.stamp(),
		id: a.arn(serviceCloudFormation, "changeSet/"+name+"/"+a.newID(s.id+"/changeSet").String()),
	}
	s.changeSets = append(s.changeSets, added)
	a.changeSets[added.id] = added
	return added
}

// changeSet finds one by name. An executed one answers to its name only until another takes it.
func (s *stack) changeSet(name string) *changeSet {
	for _, cs := range slices.Backward(s.changeSets) {
		if cs.name == name {
			return cs
		}
	}
	return nil
}

func (s *stack) dropChangeSets(doomed func(*changeSet) bool) {
	s.changeSets = slices.DeleteFunc(s.changeSets, func(cs *changeSet) bool {
		if doomed(cs) {
			delete(s.account.changeSets, cs.id)
			return true
		}
		return false
	})
}

// prepare works out what the change set would do. It compares templates, so it misses edits by hand.
func (cs *changeSet) prepare(rendered *template) {
	s, a := cs.stack, cs.stack.account
	retagged := !maps.Equal(cs.tags, s.tags)
	changes := s.deployed.changesTo(rendered, retagged)
	if len(changes) > 0 || retagged || !maps.Equal(rendered.Outputs, s.deployed.template.Outputs) {
		a.clock.after(a.opts.Timing.ChangeSet, func() { cs.becomeAvailable(changes) })
		return
	}
	a.clock.after(0, func() {
		cs.status = "FAILED"
		cs.reason = "The submitted information didn't contain changes. Submit different information to create a change set."
	})
}

func (cs *changeSet) becomeAvailable(changes []changeView) {
	cs.status, cs.changes = createComplete, changes
	if cs.execution == "UNAVAILABLE" {
		cs.execution = executionAvailable
	}
}

func (cs *changeSet) executed() bool { return strings.HasPrefix(cs.execution, "EXECUTE_") }

// endExecution does nothing for an operation that no change set started.
func (cs *changeSet) endExecution(status string) {
	if cs != nil && cs.execution == executionInProgress {
		cs.execution = status
	}
}

func (d *deployment) changesTo(next *template, retagged bool) []changeView {
	var changes []changeView
	for _, id := range unionOfKeys(d.template.Resources, next.Resources) {
		before, existed := d.template.Resources[id]
		after, stays := next.Resources[id]
		change := resourceChange{LogicalID: id, ResourceType: after.Type, PhysicalID: d.physicalID(id)}
		switch {
		case !existed:
			change.Action = "Add"
		case !stays:
			change.Action, change.ResourceType = "Remove", before.Type
		default:
			if change.modify(before, after, retagged); change.Details == nil {
				continue
			}
		}
		changes = append(changes, changeView{"Resource", change})
	}
	return changes
}

func (c *resourceChange) modify(before, after resource, retagged bool) {
	c.Action, c.Replacement = "Modify", "False"
	note := func(attribute, name, recreation string) {
		c.Details = append(c.Details, changeDetail{attribute, name, recreation, "Static"})
		if !slices.Contains(c.Scope, attribute) {
			c.Scope = append(c.Scope, attribute)
		}
	}
	for _, name := range changedProperties(before, after) {
		if forcesReplacement(name) {
			c.Replacement = "True"
			note("Properties", name, "Always")
		} else {
			note("Properties", name, "Never")
		}
	}
	if before.DeletionPolicy != after.DeletionPolicy {
		note("DeletionPolicy", "", "Never")
	}
	if before.UpdateReplacePolicy != after.UpdateReplacePolicy {
		note("UpdateReplacePolicy", "", "Never")
	}
	if retagged && after.Type == typeRole {
		note("Tags", "", "Never")
	}
}

func forcesReplacement(property string) bool { return property == "RoleName" || property == "Path" }

func replaces(before, after resource) bool {
	return slices.ContainsFunc(changedProperties(before, after), forcesReplacement)
}

func changedProperties(before, after resource) []string {
	return slices.DeleteFunc(unionOfKeys(before.Properties, after.Properties), func(name string) bool {
		return reflect.DeepEqual(before.Properties[name], after.Properties[name])
	})
}

func unionOfKeys[V any](x, y map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(x)), maps.Keys(y))
	slices.Sort(keys)
	return slices.Compact(keys)
}
