package sandbox

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

type resourceView struct {
	stackID
	StackName            string
	LogicalID            string `xml:"LogicalResourceId"`
	PhysicalID           string `xml:"PhysicalResourceId,omitempty"`
	ResourceType         string
	ResourceStatus       string
	ResourceStatusReason string `xml:",omitempty"`
	Timestamp            time.Time
}

type eventView struct {
	resourceView
	EventID            string `xml:"EventId"`
	ClientRequestToken string `xml:",omitempty"`
}

// physicalID is a role's or a policy's name, or "" if the resource does not exist.
func (d *deployment) physicalID(logicalID string) string {
	if ro := d.roles[logicalID]; ro != nil {
		return ro.Name
	}
	name, _ := d.template.Resources[logicalID].Properties["PolicyName"].(string)
	return name
}

func (s *stack) recordEvent(logicalID, kind, status, reason string) {
	physicalID := s.deployed.physicalID(logicalID)
	if kind == typeStack {
		physicalID = s.id
	}
	s.events = append(s.events, eventView{
		resourceView{stackID{s.id}, s.name, logicalID, physicalID, kind, status, reason, s.account.clock.stamp()},
		lastSegment(s.id) + "-" + strconv.Itoa(len(s.events)), s.token,
	})
}

func describeStackEvents(a *Account, r *request) (any, error) {
	s, err := a.findStack(r, noStackNamed)
	if err != nil {
		return nil, err
	}
	newestFirst := slices.Clone(s.events)
	slices.Reverse(newestFirst)
	views, next, err := page(a, r, newestFirst, asIs)
	return struct {
		Events    []eventView `xml:"StackEvents>member"`
		NextToken string      `xml:",omitempty"`
	}{views, next}, err
}

func describeStackResources(a *Account, r *request) (any, error) {
	s, err := a.findStackOfResources(r)
	if err != nil {
		return nil, err
	}
	var views []resourceView
	for _, id := range sortedKeys(s.deployed.template.Resources) {
		if cmp.Or(r.params.Get("LogicalResourceId"), id) != id {
			continue
		}
		status := createComplete
		if s.status == statusDeleteFailed || s.status == deleteComplete {
			status = s.status
		}
		kind := s.deployed.template.Resources[id].Type
		views = append(views, resourceView{stackID{s.id}, s.name, id, s.deployed.physicalID(id), kind, status, "", s.createdAt})
	}
	return struct {
		Resources []resourceView `xml:"StackResources>member"`
	}{views}, nil
}

func (a *Account) findStackOfResources(r *request) (*stack, error) {
	physicalID := r.params.Get("PhysicalResourceId")
	if physicalID == "" {
		return a.findStack(r, noStackWithID)
	}
	if r.params.Has("StackName") {
		return nil, validationError.with("Only one of StackName and PhysicalResourceId can be specified")
	}
	if ro := a.roleByName(physicalID); ro != nil && ro.Name == physicalID && a.stacks[ro.Stack] != nil {
		return a.stacks[ro.Stack], nil
	}
	return nil, validationError.with("Stack for %s does not exist", physicalID)
}
