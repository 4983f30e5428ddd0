package report

import (
	"math"
	"slices"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

// formatVersion changes only when a field of a Document goes or changes its meaning.
const formatVersion = 1

// Document is what -o json prints. docs/output.md describes it.
type Document struct {
	FormatVersion int               `json:"formatVersion"`
	Command       string            `json:"command"`
	ExitCode      int               `json:"exitCode"`
	Errors        apis.Problems     `json:"errors,omitempty"`
	Clusters      []clusterDocument `json:"clusters"`
}

type clusterDocument struct {
	Name       string            `json:"name"`
	Region     string            `json:"region"`
	Account    string            `json:"account,omitzero"`
	Kubernetes string            `json:"kubernetesVersion,omitzero"`
	Wave       int               `json:"wave"`
	Status     addon.Status      `json:"status"`
	Reason     string            `json:"reason,omitzero"`
	Errors     apis.Problems     `json:"errors,omitempty"`
	Warnings   []string          `json:"warnings,omitempty"`
	Changes    []changeDocument  `json:"changes,omitempty"`
	Addons     []addon.Readiness `json:"addons,omitempty"`
	Identities []addon.Identity  `json:"identities,omitempty"`
	Findings   []addon.Finding   `json:"findings,omitempty"`
}

type changeDocument struct {
	Kind      addon.Kind   `json:"kind"`
	Name      string       `json:"name"`
	Action    addon.Action `json:"action"`
	DependsOn []string     `json:"dependsOn,omitempty"`
	Diff      []plan.Line  `json:"diff,omitempty"`
	Warnings  []string     `json:"warnings,omitempty"`

	Status   addon.Status `json:"status,omitzero"`
	Seconds  float64      `json:"seconds,omitzero"`
	UpdateID string       `json:"updateId,omitzero"`
	Error    string       `json:"error,omitzero"`
	Remedy   string       `json:"remedy,omitzero"`
	Earlier  string       `json:"earlier,omitzero"`
	Roles    []addon.Role `json:"roles,omitempty"`
	// Outdated is the plan's until there is a result.
	Outdated  []addon.Outdated     `json:"workloadsToRestart,omitzero"`
	Restarted []addon.WorkloadName `json:"restarted,omitempty"`
}

// NewDocument describes a run. err is what stopped the command as a whole, if anything did.
func NewDocument(command string, exitCode int, reports []*fleet.Report, err error) Document {
	document := Document{FormatVersion: formatVersion, Command: command, ExitCode: exitCode, Errors: problemsOf(err), Clusters: []clusterDocument{}}
	for _, r := range reports {
		cluster := newClusterDocument(r.Member, r.Status(), r.Err)
		if cluster.Reason = r.Skipped; r.Plan != nil {
			cluster.Account, cluster.Kubernetes, cluster.Warnings = r.Plan.Cluster.Account, r.Plan.Cluster.Kubernetes, r.Plan.Warnings
			cluster.Changes = changeDocuments(r)
		}
		document.Clusters = append(document.Clusters, cluster)
	}
	return document
}

func newClusterDocument(m fleet.Member, status addon.Status, err error) clusterDocument {
	return clusterDocument{Name: m.Config.Metadata.Name, Region: m.Client.Region(), Wave: m.Config.Wave(), Status: status, Errors: problemsOf(err)}
}

func changeDocuments(r *fleet.Report) []changeDocument {
	documents := make([]changeDocument, len(r.Plan.Changes))
	for i, c := range r.Plan.Changes {
		d := &documents[i]
		*d = changeDocument{Kind: c.ID.Kind, Name: c.ID.String(), Action: c.Action, DependsOn: names(c.DependsOn), Diff: c.Diff, Warnings: c.Warnings}
		if c.Action != addon.Remove {
			d.Outdated = c.Pods.ToRestart()
		}
		if r.Result != nil {
			o := r.Result.Outcomes[i]
			d.Roles, d.Outdated, d.Restarted = o.Roles, o.Outdated, o.Restarted
			d.Status, d.Seconds, d.UpdateID = o.Status, math.Round(o.Elapsed.Seconds()*10)/10, o.UpdateID
			d.Error, d.Remedy, d.Earlier, d.Warnings = o.Error, o.Remedy, o.Earlier, slices.Concat(d.Warnings, o.Warnings)
		}
	}
	return documents
}
