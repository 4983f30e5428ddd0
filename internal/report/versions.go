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
