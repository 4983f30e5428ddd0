package report

import (
	"regexp"
	"strings"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/values"
)

// generatedSuffix ends the name that CloudFormation gives a role.
var generatedSuffix = regexp.MustCompile(`-` + policy.LogicalID + `-[0-9A-Za-z]{12,}`)

// groupByDiff gathers the clusters whose plans differ only in their own names, in order. It leaves out those with nothing to show.
func groupByDiff(reports []*fleet.Report) (groups [][]*fleet.Report) {
	index := map[string]int{}
	for _, r := range reports {
		if r.Plan == nil || !isWorthShowing(r.Plan) {
			continue
		}
		var text strings.Builder
		Printer{Out: &text}.changes(r.Plan, func(symbol string) string { return symbol })
		own := strings.NewReplacer("eksctl-"+r.Plan.Cluster.Name+"-", "eksctl-\x00-", "::"+r.Plan.Cluster.Account+":", "::\x00:")
		key := generatedSuffix.ReplaceAllString(own.Replace(text.String()), "") + tally(r.Plan)
		if strings.Contains(key, values.Hidden) { // what is hidden may differ
			for _, entry := range r.Config.Addons {
				key += string(entry.ConfigurationValues)
			}
		}
		if _, known := index[key]; !known {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], r)
	}
	return groups
}

func labelsOf(group []*fleet.Report, format func(string) string) string {
	labels := make([]string, len(group))
	for i, r := range group {
		labels[i] = format(r.Label())
	}
	return strings.Join(labels, ", ")
}
