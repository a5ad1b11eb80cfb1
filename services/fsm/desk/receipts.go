package desk

import (
	"cmp"
	"strings"

	"github.com/truefill/truefill/pkg/core/api"
	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/ids"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
)

// keyedStop is a cancel-all, a halt or a resume.
type keyedStop interface {
	GetStrategy() string
	GetKey() string
	GetDryRun() bool
}

// receiptFor returns the receipt that is kept under a request's key, or else a new one. Without a key, that has no name.
func (d *Desk) receiptFor(verb string, r request, stop keyedStop, terms string) (receipt *model.StopReceipt, kept bool, conflict *model.Refusal) {
	receipt = &model.StopReceipt{Terms: terms, RequestID: r.id}
	if stop.GetKey() == "" || stop.GetDryRun() {
		return receipt, false, nil
	}
	receipt.Name = strings.Join([]string{verb, cmp.Or(stop.GetStrategy(), api.Any), ids.Key(stop.GetKey())}, " ")
	earlier, err := d.store.Receipt(receipt.Name)
	d.fail(err)
	if earlier == nil {
		return receipt, false, nil
	}
	if earlier.Terms != terms {
		conflict = model.Refuse(pb.CodeKeyConflict, "key %q already names another %s: %.200s", stop.GetKey(), verb, earlier.Terms)
	}
	return earlier, true, conflict
}

// keep completes a new receipt. It shares the record of the first thing that its request does.
func (d *Desk) keep(receipt *model.StopReceipt, matched []*book.Entry) {
	receipt.Matched = uint32(len(matched))
	for _, entry := range matched[:min(len(matched), maxOrdersShown)] {
		receipt.OrderIDs = append(receipt.OrderIDs, entry.ID)
	}
	if receipt.Name != "" {
		d.note(receipt)
	}
}

// The terms of a receipt that is a flag.
const flagRaised, flagLowered = "raised", "lowered"

// flag reads a seldom needed fact that is kept among the receipts, and so outlives the writer.
func (d *Desk) flag(name string) bool {
	receipt, err := d.store.Receipt("flag " + name)
	d.fail(err)
	return receipt != nil && receipt.Terms == flagRaised
}

func (d *Desk) setFlag(name string, raised bool) {
	if d.flag(name) != raised {
		d.note(&model.StopReceipt{Name: "flag " + name, Terms: map[bool]string{true: flagRaised, false: flagLowered}[raised]})
	}
}
