package report

import (
	"strings"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/internal/version"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

// addonSummary has eksctl's field names, since scripts parse them, and then ours.
type addonSummary struct {
	Name                    string
	Version                 version.Version
	NewerVersion            string
	IAMRole                 string
	Status                  string
	ConfigurationValues     string
	NamespaceConfig         *apis.NamespaceConfig
	Issues                  []state.Issue
	PodIdentityAssociations []ownedSummary

	DefaultVersion, LatestVersion version.Version
	Cluster, Region               string
	// These are only for an add-on that was asked for by name.
	Updates  []updateSummary `json:",omitempty"`
	Pods     []podSummary    `json:",omitempty"`
	Warnings []string        `json:",omitempty"`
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
			orDash(state.JoinIssues(a.Issues)),
		}
	})
	listing := Listing{Rows: rows, Data: summaries}
	addDetail(&listing, summaries, len(answers) > 1)
	return listing
}

func summarise(m fleet.Member, a addon.Installed) addonSummary {
	s := addonSummary{
		Name: a.Name, Version: a.Version, IAMRole: a.IRSARole, Status: string(a.Status), Issues: a.Issues, ConfigurationValues: values.Redact(a.Values),
		DefaultVersion: a.Offer.Default, LatestVersion: a.Offer.Latest(), Cluster: m.Config.Metadata.Name, Region: m.Client.Region(),
	}
	if a.Detail != nil {
		summariseDetail(&s, a.Detail)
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
		s.PodIdentityAssociations = append(s.PodIdentityAssociations, ownedSummary{owned.EKSID, owned.Namespace, owned.ServiceAccount, owned.RoleARN})
	}
	return s
}

func identityOf(a *state.Addon) string {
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
func Associations(answers []*fleet.Answer[[]*addon.Association]) Listing {
	summaries := []associationSummary{}
	rows := gather(answers, []string{"NAMESPACE", "SERVICE ACCOUNT", "ID", "ADD-ON", "ROLE"}, func(m fleet.Member, a *addon.Association) []string {
		summaries = append(summaries, associationSummary{
			a.ARN, a.Namespace, a.ServiceAccount, a.RoleARN, a.OwnerARN, a.EKSID, a.TargetRoleARN, m.Config.Metadata.Name, m.Client.Region(),
		})
		return []string{a.Namespace, a.ServiceAccount, a.EKSID, orDash(a.Owner()), strings.TrimSuffix(policy.ShortARN(a.RoleARN)+" → "+a.TargetRoleARN, " → ")}
	})
	return Listing{Rows: rows, Data: summaries}
}
