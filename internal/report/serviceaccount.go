package report

import (
	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

// accountSummary has the shape that eksctl prints, and then our fields.
type accountSummary struct {
	Metadata apis.ObjectMeta `json:"metadata"`
	Status   accountStatus   `json:"status"`

	// Annotation is the role that the service account names.
	Annotation string `json:"annotation,omitzero"`
	Cluster    string `json:"cluster"`
	Region     string `json:"region"`
}

type accountStatus struct {
	RoleARN   string `json:"roleARN"`
	StackName string `json:"stackName,omitzero"`
}

// ServiceAccounts lists IRSA service accounts.
func ServiceAccounts(answers []*fleet.Answer[[]addon.ServiceAccount]) Listing {
	summaries := []accountSummary{}
	rows := gather(answers, []string{"NAMESPACE", "NAME", "ROLE ARN", "ANNOTATED", "STACK"}, func(m fleet.Member, a addon.ServiceAccount) []string {
		status := accountStatus{RoleARN: a.RoleARN()}
		if a.Stack != nil {
			status.StackName = a.Stack.Name
		}
		summaries = append(summaries, accountSummary{apis.ObjectMeta{Namespace: a.Namespace, Name: a.Name}, status, a.Live.Role(), m.Config.Metadata.Name, m.Client.Region()})
		annotated := "-"
		switch role := a.Live.Role(); {
		case a.Live == nil:
		case role == "":
			annotated = "no"
		case role == status.RoleARN:
			annotated = "yes"
		default:
			annotated = "with " + policy.ShortARN(role)
		}
		return []string{a.Namespace, a.Name, orDash(status.RoleARN), annotated, orDash(status.StackName)}
	})
	return Listing{Rows: rows, Data: summaries}
}
