package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/pkg/addon"
)

// How a cluster comes out of an audit.
const (
	sound       addon.Status = "sound"
	hasFindings addon.Status = "findings"
)

type audits = []*fleet.Answer[*addon.Audit]

func auditStatus(answer *fleet.Answer[*addon.Audit]) addon.Status {
	switch {
	case answer.Err != nil:
		return fleet.StatusOf(answer.Err)
	case len(answer.Value.Findings) > 0:
		return hasFindings
	}
	return sound
}

// AuditDocument is what audit prints as JSON.
func AuditDocument(answers audits, exitCode int) Document {
	document := NewDocument("audit", exitCode, nil, nil)
	for _, answer := range answers {
		cluster := newClusterDocument(answer.Member, auditStatus(answer), answer.Err)
		if audit := answer.Value; audit != nil {
			cluster.Identities, cluster.Findings, cluster.Warnings = audit.Identities, audit.Findings, audit.NotChecked
		}
		document.Clusters = append(document.Clusters, cluster)
	}
	return document
}

func identityRows(audit *addon.Audit) [][]string {
	rows := [][]string{{"SERVICE ACCOUNT", "METHOD", "ROLE", "POLICIES", "WORKLOADS"}}
	listOf := func(names []string, wasRead bool) string {
		if !wasRead {
			return "?"
		}
		return orDash(strings.Join(names, ", "))
	}
	for _, i := range audit.Identities {
		way := string(i.Method)
		if i.Overridden {
			way += " (overridden)"
		}
		role := i.RoleARN
		if i.Policies != nil || i.Stack != "" { // it is in the cluster's account
			role = policy.ShortARN(role)
		}
		var workloads []string
		for _, workload := range i.Workloads {
			workloads = append(workloads, workload.Kind+" "+workload.Name)
		}
		if len(workloads) > mostNamed {
			workloads = []string{some(workloads)}
		}
		rows = append(rows, []string{
			i.Namespace + "/" + i.ServiceAccount, way, strings.TrimSuffix(role+" → "+i.TargetRoleARN, " → "),
			listOf(i.Policies, i.Policies != nil), listOf(workloads, i.Workloads != nil),
		})
	}
	return rows
}

func auditTally(audit *addon.Audit) string {
	accounts := map[string]bool{}
	for _, identity := range audit.Identities {
		accounts[identity.Namespace+"/"+identity.ServiceAccount] = true
	}
	text := count(len(accounts), "service account") + " with a role, " + count(len(audit.Findings), "finding")
	if len(audit.NotChecked) > 0 {
		text += ", not all checked"
	}
	return text
}

func auditFleetRows(answers audits) [][]string {
	rows := [][]string{{"CLUSTER", "REGION", "STATUS", "DETAIL"}}
	for _, answer := range answers {
		detail := count(len(problemsOf(answer.Err)), "error")
		if answer.Err == nil {
			detail = auditTally(answer.Value)
		}
		rows = append(rows, []string{answer.Config.Metadata.Name, answer.Client.Region(), string(auditStatus(answer)), detail})
	}
	return rows
}

// Audits prints each cluster's identities and findings, and then a fleet's table.
func (p Printer) Audits(answers audits) {
	for _, answer := range answers {
		if answer.Err != nil {
			continue
		}
		if len(answer.Value.Identities) > 0 {
			p.table(identityRows(answer.Value))
			p.blank()
		}
		p.findings(answer.Value)
		p.line(bold, "%s: %s", answer.Label(), auditTally(answer.Value))
		if len(answers) > 1 {
			p.blank()
		}
	}
	if len(answers) > 1 {
		p.table(auditFleetRows(answers))
	}
}

func (p Printer) findings(audit *addon.Audit) {
	for _, finding := range audit.Findings {
		p.prose(red, "✗ ", fmt.Sprintf("%s: %s: %s", finding.Subject, finding.Code, finding.Message))
		p.remedy(finding.Remedy)
	}
	for _, note := range audit.NotChecked {
		p.prose(yellow, "! ", note)
	}
}

// AuditMarkdown writes an audit for an issue or a job summary, with the findings first.
func AuditMarkdown(out io.Writer, answers audits) error {
	var page strings.Builder
	page.WriteString("## addonctl audit\n\n")
	if len(answers) > 1 {
		markdownTable(&page, auditFleetRows(answers))
	}
	for _, answer := range answers {
		if answer.Err != nil {
			fmt.Fprintf(&page, "### %s: %s\n\n", code(answer.Label()), auditStatus(answer))
			fenced(&page, "text", func(p Printer) { p.Error(answer.Label(), answer.Err) })
			continue
		}
		audit := answer.Value
		fmt.Fprintf(&page, "### %s: %s\n\n", code(answer.Label()), auditTally(audit))
		if len(audit.Findings)+len(audit.NotChecked) > 0 {
			fenced(&page, "text", func(p Printer) { p.findings(audit) })
		}
		if len(audit.Identities) > 0 {
			markdownTable(&page, identityRows(audit))
		}
	}
	_, err := io.WriteString(out, strings.TrimSuffix(page.String(), "\n"))
	return err
}
