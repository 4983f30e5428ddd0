package state

import (
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/internal/version"
)

// Cluster is an EKS cluster.
type Cluster struct {
	policy.Cluster
	Target
	Status         types.ClusterStatus
	IPv6, AutoMode bool
	// Endpoint and Authority are the address of the Kubernetes API and its certificate authority, in base64.
	Endpoint, Authority string
}

// Target decides which add-on versions are offered. Its zero fields match all.
type Target struct {
	Kubernetes string
	Platform   int
}

// ListingKey names a Listing.
type ListingKey struct {
	Addon string
	Target
}

// Listing is an add-on's entry in the catalogue. Its Offer is empty if there is none.
type Listing struct {
	version.Offer
	Namespace, Type, Publisher, Owner string
	NeedsIAM                          map[version.Version]bool
}

// ReleaseKey names a Release.
type ReleaseKey struct {
	Addon   string
	Version version.Version
}

// Release is what the catalogue says of one version. A version that was withdrawn has none.
type Release struct {
	Schema   *values.Schema // nil if there is none
	Accounts []types.AddonPodIdentityConfiguration
}
