package state

import (
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/poll"
)

// DescribeAddon can show an add-on as it was before its last update. The
// update itself is always current, so the two are compared.

// MayBeStale reports whether the add-on's associations suggest an update that the add-on does not show yet.
func (a *Addon) MayBeStale(now time.Time) bool {
	return a.ListsDeletedAssociation || slices.ContainsFunc(a.Associations, func(x *Association) bool { return now.Sub(x.Modified) < poll.StaleWindow })
}

// ShowsDroppedIRSARole reports whether the add-on still shows an IRSA role that its
// last update left out. EKS has been seen to do that after a move to pod identity.
func (a *Addon) ShowsDroppedIRSARole(last *Update) bool {
	return a.IRSARole != "" && len(a.AssociationIDs) > 0 && last.Succeeded() && last.HasParams && last.IRSARole == ""
}

// IsStale reports whether the add-on was read as it was before its last update.
func (a *Addon) IsStale(last *Update, now time.Time) bool {
	switch {
	case last == nil || a.Busy():
		return false
	case last.InProgress():
		return true
	case last.Failed():
		return a.Active() && now.Sub(last.Created) < poll.StaleWindow
	}
	sameVersion := last.Version == "" || last.Version == a.Version
	sameRole := last.IRSARole == a.IRSARole || a.ShowsDroppedIRSARole(last)
	// A difference is stronger evidence than age alone, so it counts for longer.
	return last.HasParams && (!sameVersion || !sameRole || a.ListsDeletedAssociation) && now.Sub(last.Created) < 2*poll.StaleWindow
}

// Corrected returns the add-on as its last update, which may be nil, shows it to be. A stale read counts as UPDATING.
func (a Addon) Corrected(last *Update, now time.Time) *Addon {
	if a.IsStale(last, now) {
		a.Status = types.AddonStatusUpdating
	}
	if a.ShowsDroppedIRSARole(last) {
		a.IRSARole = ""
	}
	return &a
}

// SameResponse reports whether two reads got the same answer from DescribeAddon, apart from tags and issues.
func SameResponse(a, b *Addon) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.ARN == b.ARN && a.Status == b.Status && a.Version == b.Version && a.Values == b.Values &&
		a.IRSARole == b.IRSARole && slices.Equal(a.AssociationIDs, b.AssociationIDs)
}
