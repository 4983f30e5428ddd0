package report

import (
	"cmp"
	"strings"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/internal/version"
)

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

// Pins lists the versions that pin has changed, and notes what it has left.
func Pins(pinned []fleet.Pinned) Listing {
	listing := Listing{Rows: [][]string{{"FILE", "ADD-ON", "WAS", "PINNED"}}}
	for _, entry := range pinned {
		listing.Rows = append(listing.Rows, []string{entry.File, entry.Addon, orDash(entry.From), cmp.Or(entry.To, "left")})
		if entry.Note != "" {
			listing.Notes = append(listing.Notes, entry.Addon+" in "+entry.File+": "+entry.Note)
		}
	}
	return listing
}
