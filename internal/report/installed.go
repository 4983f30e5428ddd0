package report

import (
	"cmp"
	"strings"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/role"
	"github.com/addonctl/addonctl/pkg/values"
	"github.com/addonctl/addonctl/pkg/version"
)

// Listing is an answer in both its forms: rows for people, and data for scripts.
type Listing struct {
	// Rows begins with the heading.
	Rows [][]string
	Data any
}

// Table prints a listing's rows.
func (p Printer) Table(listing Listing) { p.table(listing.Rows) }

// Markdown prints a listing's rows as a Markdown table.
func (p Printer) Markdown(listing Listing) {
	var page strings.Builder
	markdownTable(&page, listing.Rows)
	p.block("", strings.TrimSuffix(page.String(), "\n"))
}

// gather joins the rows of a fleet's answers, with a column for the cluster if there are several.
func gather[T any](answers []*fleet.Answer[[]T], heading []string, row func(fleet.Member, T) []string) [][]string {
	inFleet := len(answers) > 1
	if inFleet {
		heading = append([]string{"CLUSTER"}, heading...)
	}
	rows := [][]string{heading}
	for _, answer := range answers {
		for _, item := range answer.Value {
			cells := row(answer.Member, item)
			if inFleet {
				cells = append([]string{answer.Label()}, cells...)
			}
			rows = append(rows, cells)
		}
	}
	return rows
}

// addonSummary has eksctl's field names, since scripts parse them, and then ours.
type addonSummary struct {
	Name                    string
	Version                 version.Version
	NewerVersion            string
	IAMRole                 string
	Status                  string
	ConfigurationValues     string
	NamespaceConfig         *apis.NamespaceConfig
	Issues                  []cluster.Issue
	PodIdentityAssociations []ownedSummary

	DefaultVersion, LatestVersion version.Version
	Cluster, Region               string
}

type ownedSummary struct{ AssociationID, Namespace, ServiceAccount, RoleARN string }

// Addons lists what is installed.
func Addons(answers []*fleet.Answer[[]addon.Installed]) Listing {
	summaries := []addonSummary{}
	heading := []string{"NAME", "VERSION", "STATUS", "IDENTITY", "NEWER DEFAULT", "NEWER LATEST", "ISSUES"}
	rows := gather(answers, heading, func(m fleet.Member, a addon.Installed) []string {
		summaries = append(summaries, summarise(m, a))
		ifNewer := func(v version.Version) string {
			if a.Version.Below(v) {
				return string(v)
			}
			return "-"
		}
		return []string{
			a.Name, string(a.Version), string(a.Status), identityOf(a.Addon), ifNewer(a.Offer.Default), ifNewer(a.Offer.Latest()),
			orDash(cluster.Issues(a.Issues)),
		}
	})
	return Listing{rows, summaries}
}

func summarise(m fleet.Member, a addon.Installed) addonSummary {
	s := addonSummary{
		Name: a.Name, Version: a.Version, IAMRole: a.IRSARole, Status: string(a.Status), Issues: a.Issues, ConfigurationValues: values.Redact(a.Values),
		DefaultVersion: a.Offer.Default, LatestVersion: a.Offer.Latest(), Cluster: m.Config.Metadata.Name, Region: m.Client.Region(),
	}
	var newer []string
	for _, v := range a.Offer.Versions {
		if a.Version.Below(v) {
			newer = append(newer, string(v))
		}
	}
	if s.NewerVersion = strings.Join(newer, ","); a.Namespace != "" {
		s.NamespaceConfig = &apis.NamespaceConfig{Namespace: a.Namespace}
	}
	for _, owned := range a.Associations {
		s.PodIdentityAssociations = append(s.PodIdentityAssociations, ownedSummary{owned.ID, owned.Namespace, owned.ServiceAccount, owned.RoleARN})
	}
	return s
}

func identityOf(a *cluster.Addon) string {
	switch {
	case len(a.Associations) > 0 && a.IRSARole != "":
		return "pod identity and IRSA"
	case len(a.Associations) > 0:
		return "pod identity"
	case a.IRSARole != "":
		return "IRSA"
	}
	return "-"
}

// associationSummary has eksctl's field names, and then ours.
type associationSummary struct {
	AssociationARN, Namespace, ServiceAccountName, RoleARN, OwnerARN string

	AssociationID, TargetRoleARN string
	Cluster, Region              string
}

// Associations lists pod identity associations.
func Associations(answers []*fleet.Answer[[]*cluster.Association]) Listing {
	summaries := []associationSummary{}
	rows := gather(answers, []string{"NAMESPACE", "SERVICE ACCOUNT", "ID", "ADD-ON", "ROLE"}, func(m fleet.Member, a *cluster.Association) []string {
		summaries = append(summaries, associationSummary{
			a.ARN, a.Namespace, a.ServiceAccount, a.RoleARN, a.OwnerARN, a.ID, a.TargetRoleARN, m.Config.Metadata.Name, m.Client.Region(),
		})
		return []string{a.Namespace, a.ServiceAccount, a.ID, orDash(a.Owner()), strings.TrimSuffix(role.Label(a.RoleARN)+" → "+a.TargetRoleARN, " → ")}
	})
	return Listing{rows, summaries}
}

type offeredVersion struct {
	Version   version.Version `json:"version"`
	Installed bool            `json:"installed"`
	Default   bool            `json:"default"`
	Offered   bool            `json:"offered"`
}

// Versions lists what is offered of an add-on, newest first, and the installed version even if it no longer is.
func Versions(offer version.Offer, installed version.Version) Listing {
	listing, all := Listing{Rows: [][]string{{"VERSION", "NOTE"}}}, offer.Versions
	if installed != "" {
		all = version.NewOffer(append([]version.Version{installed}, all...), "").Versions
	}
	var data []offeredVersion
	for _, v := range all {
		item := offeredVersion{v, v == installed, v == offer.Default, offer.Has(v)}
		var notes []string
		for _, note := range []struct {
			text    string
			applies bool
		}{{"installed", item.Installed}, {"default", item.Default}, {"latest", v == offer.Latest()}, {"no longer offered", !item.Offered}} {
			if note.applies {
				notes = append(notes, note.text)
			}
		}
		data, listing.Rows = append(data, item), append(listing.Rows, []string{string(v), strings.Join(notes, ", ")})
	}
	listing.Data = data
	return listing
}

// Pins lists the versions that pin changes.
func Pins(answers []*fleet.Answer[map[string]string]) Listing {
	rows := [][]string{{"FILE", "ADD-ON", "WAS", "PINNED"}}
	for _, answer := range answers {
		for _, entry := range answer.Config.Addons {
			if pinned := answer.Value[entry.Name]; pinned != entry.Version {
				rows = append(rows, []string{answer.Config.Position().File, entry.Name, cmp.Or(entry.Version, "-"), pinned})
			}
		}
	}
	return Listing{Rows: rows}
}
