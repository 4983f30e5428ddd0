package version

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Offer is what EKS lists of one add-on for one Kubernetes version.
type Offer struct {
	Versions []Version // newest first
	Default  Version
}

// NewOffer sorts the versions, since EKS does not always.
func NewOffer(versions []Version, defaultVersion Version) Offer {
	slices.SortFunc(versions, func(a, b Version) int { return Compare(b, a) })
	return Offer{Versions: slices.Compact(versions), Default: defaultVersion}
}

// Has reports whether v is offered.
func (o Offer) Has(v Version) bool { return slices.Contains(o.Versions, v) }

// Latest returns the newest version, or "" if none is offered.
func (o Offer) Latest() Version {
	if len(o.Versions) == 0 {
		return ""
	}
	return o.Versions[0]
}

// String lists the newest build of each release.
func (o Offer) String() string {
	var listed []string
	for i, v := range o.Versions {
		if i == 0 || !v.withoutBuild().Equal(o.Versions[i-1].withoutBuild()) {
			listed = append(listed, string(v))
		}
	}
	return strings.Join(listed, ", ")
}

// Resolve picks the version for a spec. installed is "" on a first install.
//
//	spec      installed  offered           result
//	""        1.2.0      any               1.2.0
//	""        none       default 1.3.0     1.3.0
//	default   1.4.0      default 1.3.0     1.4.0, as names never go down
//	1.2       1.2.9      1.2.5, 1.3.0      1.2.9, which already matches
//	1.2       1.3.0      1.2.5, 1.3.0      1.2.5, a downgrade
func (o Offer) Resolve(spec Spec, installed Version) (Version, error) {
	atLeastInstalled := func(v Version) Version {
		if installed != "" && !installed.Below(v) {
			return installed
		}
		return v
	}
	switch {
	case spec.text == "" && installed != "":
		return installed, nil
	case spec.exact != "" && (spec.exact == installed || o.Has(spec.exact)):
		return spec.exact, nil
	case spec.exact != "":
		return "", fmt.Errorf("%s is not offered", spec.exact)
	case spec.match != nil:
		var highest Version
		if i := slices.IndexFunc(o.Versions, spec.admits); i >= 0 {
			highest = o.Versions[i]
		}
		if installed != "" && spec.admits(installed) {
			return atLeastInstalled(highest), nil
		}
		if highest == "" {
			return "", fmt.Errorf("no version that matches %s is offered", spec.text)
		}
		return highest, nil
	case spec.text == Latest && atLeastInstalled(o.Latest()) != "":
		return atLeastInstalled(o.Latest()), nil
	case atLeastInstalled(o.Default) != "":
		return atLeastInstalled(o.Default), nil
	}
	return "", errors.New("no default version is offered")
}

// IsRevert reports whether a move down is what undoing a commit would ask
// for: a full version, at most one minor back.
func (s Spec) IsRevert(installed Version) bool {
	return s.exact != "" && s.exact.withinOneMinorBelow(installed)
}

// MinorsBetween returns the newest build of each offered minor that lies
// strictly between two versions, in the order that a move meets them.
func (o Offer) MinorsBetween(from, to Version) []Version {
	if from.withinOneMinorBelow(to) && to.withinOneMinorBelow(from) { // the usual case
		return nil
	}
	var stops []Version
	seen := map[string]bool{from.minor(): true, to.minor(): true}
	for _, v := range o.Versions {
		if between := v.Below(from) != v.Below(to); between && !seen[v.minor()] {
			seen[v.minor()] = true
			stops = append(stops, v)
		}
	}
	if from.Below(to) {
		slices.Reverse(stops)
	}
	return stops
}
