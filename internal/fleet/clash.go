package fleet

import (
	"fmt"
	"strings"

	"github.com/addonctl/addonctl/pkg/apis"
)

// refuseClashes checks plans against each other: two documents may reach one cluster by
// different credentials, and two clusters of an account may each want a new role of one name.
func refuseClashes(reports []*Report) {
	type roleKey struct{ account, name string }
	clusters, roles, problems := map[string]*Report{}, map[roleKey]*Report{}, map[*Report]apis.Problems{}
	for _, report := range reports {
		if report.Plan == nil {
			continue
		}
		if first := clusters[report.Plan.Cluster.ARN]; first != nil {
			problems[report] = append(problems[report], repeated(report.Config, first.Config))
			problems[first] = append(problems[first], repeated(first.Config, report.Config))
			continue
		}
		clusters[report.Plan.Cluster.ARN] = report
		for _, role := range report.Plan.NewRoles {
			key := roleKey{report.Plan.Cluster.Account, strings.ToLower(role.Name)}
			if first := roles[key]; first != nil {
				problems[report] = append(problems[report], report.Config.Problem(role.Field,
					fmt.Sprintf("cluster %s makes a role named %s too, and an account has one role of each name", first.Label(), role.Name),
					"give each cluster its own roleName, or leave it out"))
			} else {
				roles[key] = report
			}
		}
	}
	for report, found := range problems {
		report.Plan, report.Err = nil, found
	}
}
