package report

import (
	"slices"
	"strings"
	"time"

	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/view"
)

type updateSummary struct {
	ID        string
	CreatedAt time.Time
	Status    string
	Params    []state.Param
	Errors    []state.Issue
}

type podSummary struct {
	Name, Workload, Status string
	CreatedAt              time.Time
	Problem                string `json:",omitzero"`
}

func summariseDetail(s *addonSummary, detail *view.Detail) {
	s.Warnings = detail.NotRead
	for _, u := range detail.Updates {
		s.Updates = append(s.Updates, updateSummary{u.ID, u.Created.UTC().Truncate(time.Second), string(u.Status), u.Params, u.Errors})
	}
	for _, pod := range detail.Pods {
		status := "not ready"
		if pod.Terminating() {
			status = "terminating"
		} else if pod.Ready {
			status = "ready"
		}
		s.Pods = append(s.Pods, podSummary{pod.Name, pod.Workload.String(), status, pod.Created.UTC(), pod.Problem})
	}
}

const timeFormat = "2006-01-02 15:04:05 MST"

// addDetail adds the tables of updates and pods, for the summaries that have those.
func addDetail(listing *Listing, summaries []addonSummary, inFleet bool) {
	row := func(cluster string, cells ...string) []string {
		if inFleet {
			return append([]string{cluster}, cells...)
		}
		return cells
	}
	updates := [][]string{row("CLUSTER", "STARTED", "STATUS", "UPDATE", "SET", "ERRORS")}
	pods := [][]string{row("CLUSTER", "POD", "STATUS", "CREATED", "PROBLEM")}
	for _, s := range summaries {
		for _, u := range s.Updates {
			var set []string
			for _, param := range u.Params {
				set = append(set, param.Type+"="+param.Value)
			}
			updates = append(updates, row(s.Cluster, u.CreatedAt.Format(timeFormat), u.Status, u.ID, orDash(strings.Join(set, ", ")), orDash(state.JoinIssues(u.Errors))))
		}
		for _, pod := range s.Pods {
			pods = append(pods, row(s.Cluster, pod.Name, pod.Status, pod.CreatedAt.Format(timeFormat), orDash(pod.Problem)))
		}
		for _, warning := range s.Warnings {
			listing.Notes = append(listing.Notes, s.Cluster+": "+warning)
		}
	}
	listing.More = slices.DeleteFunc([][][]string{updates, pods}, func(rows [][]string) bool { return len(rows) == 1 })
}
