package book

import (
	"fmt"
	"slices"
	"strings"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
)

// applyLossStop keeps a stop that has been resumed, since its limit counts from there for the rest of the day.
func (b *Book) applyLossStop(stop model.LossStop) {
	stops := slices.DeleteFunc(b.Account.LossStops, func(old model.LossStop) bool { return old.Strategy == stop.Strategy && old.Asset == stop.Asset })
	if stop.Marks = nil; stop.LiftedBy == "" || stop.LiftedBy == model.ByResume {
		stops = append(stops, stop)
	}
	b.Account.LossStops = stops
}

// LossHalt is a loss stop as a status and the feed show it, and as a resume names it.
func (b *Book) LossHalt(stop model.LossStop) model.Halt {
	return model.Halt{
		Strategy: stop.Strategy, ReceivedAt: stop.ReachedAt, RequestID: fmt.Sprintf("%s%s-%d", pb.LossHaltPrefix, stop.Asset, stop.ReachedAt.UnixMicro()),
		Reason: fmt.Sprintf("%s has reached its daily loss limit of %s %s", b.Whose(stop.Strategy), stop.Limit, stop.Asset),
	}
}

// Whose names a strategy or, with none, the account.
func (b *Book) Whose(strategy string) string {
	if strategy == "" {
		return "account " + b.Account.Name
	}
	return "strategy " + strategy
}

// WithLossHalts adds the loss stops that concern a strategy or, with none, all. Only the account's own may pass the bound.
func (b *Book) WithLossHalts(halts []model.Halt, strategy string, bound int) []model.Halt {
	for _, stop := range b.Account.LossStops {
		if stop.LiftedBy == "" && (stop.Strategy == "" || (len(halts) < bound && (strategy == "" || strategy == stop.Strategy))) {
			halts = append(halts, b.LossHalt(stop))
		}
	}
	return halts
}

// applyToHandovers follows the positions that change hands, or come in, at a price that is not the market's.
func (b *Book) applyToHandovers(e *model.Event) {
	if b.importing.booking { // The day itself begins with that one.
		return
	}
	switch kind := e.Kind.(type) {
	case *model.PositionMove:
		if kind.Cause == pb.PositionMove_TRANSFER && (!kind.Reverses || kind.OrderID != "") {
			b.handOver(kind.From, kind.Symbol, gainOf(kind, kind.From), kind.Price)
			b.handOver(kind.To, kind.Symbol, gainOf(kind, kind.To), kind.Price)
		}
	case *model.PositionAdjustment:
		if kind.Opening {
			b.handOver("", kind.Symbol, kind.Qty, kind.Price)
		}
	case *model.Marks:
		for i := range b.Account.Handovers {
			h := &b.Account.Handovers[i]
			if mark, marked := kind.BySymbol[h.Symbol]; marked {
				h.Gain, h.UnmarkedQty = h.Gain.Add(value(h.UnmarkedQty, mark.Price)), dec.D{}
			}
		}
	}
}

func (b *Book) handOver(strategy, symbol string, qty, price dec.D) {
	if qty.IsZero() || b.day == nil {
		return
	}
	today := slices.DeleteFunc(b.Account.Handovers, func(h model.Handover) bool { return !h.Day.Equal(b.day.Start) })
	i := slices.IndexFunc(today, func(h model.Handover) bool { return h.Strategy == strategy && h.Symbol == symbol })
	if i < 0 {
		i, today = len(today), append(today, model.Handover{Strategy: strings.Clone(strategy), Symbol: strings.Clone(symbol), Day: b.day.Start})
	}
	today[i].Gain, today[i].UnmarkedQty = today[i].Gain.Sub(value(qty, price)), today[i].UnmarkedQty.Add(qty)
	b.Account.Handovers = today
}
