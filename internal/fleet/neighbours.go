package fleet

import "github.com/addonctl/addonctl/pkg/role"

// roleLedger is which cluster of a run had or is to get which role. A cluster
// that is moving off a role no longer shows it, though its old pods run on it.
type roleLedger struct {
	holders map[string][]*Report // by role.Key
	// known are the add-ons that were at rest when they were planned.
	known map[addonKey]bool
}

type addonKey struct{ account, region, cluster, addon string }

func (l *roleLedger) hold(report *Report, arns []string) {
	if l.holders == nil {
		l.holders, l.known = map[string][]*Report{}, map[addonKey]bool{}
	}
	for _, arn := range arns {
		l.holders[role.Key(arn)] = append(l.holders[role.Key(arn)], report)
	}
}

func (l *roleLedger) record(report *Report) {
	of := report.Plan.Cluster
	for _, change := range report.Plan.Changes {
		l.hold(report, change.RolesBefore)
		l.known[addonKey{of.Account, of.Region, of.Name, change.Name}] = !change.Unsettled
	}
}

// neighbours is the ledger as one cluster sees it.
type neighbours struct {
	*roleLedger
	self *Report
}

func (n neighbours) Holder(arn string) string {
	for _, holder := range n.holders[role.Key(arn)] {
		if holder != n.self {
			return holder.Config.Metadata.Name
		}
	}
	return ""
}

func (n neighbours) Knows(cluster, addon string) bool {
	return n.known[addonKey{n.self.Plan.Cluster.Account, n.self.Plan.Cluster.Region, cluster, addon}]
}
