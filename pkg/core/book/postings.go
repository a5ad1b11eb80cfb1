package book

import (
	"slices"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
)

// PostingKind says what a posting comes from.
type PostingKind string

// The kinds of posting. A valuation gives a fee the worth that it lacked when it was paid.
const (
	PostedTrade       PostingKind = "TRADE"
	PostedBust        PostingKind = "BUST"
	PostedRestatement PostingKind = "RESTATEMENT"
	PostedReclaim     PostingKind = "RECLAIM"
	PostedAdjustment  PostingKind = "ADJUSTMENT"
	PostedMove        PostingKind = "MOVE"
	PostedCash        PostingKind = "CASH"
	PostedValuation   PostingKind = "VALUATION"
	PostedImport      PostingKind = "IMPORT"
)

// Posting is one change in a holding's figures, so its postings add up to them. That of a late trade or a bust includes what it does to later trades.
type Posting struct {
	Kind PostingKind
	// Cause is set for a move.
	Cause            pb.PositionMove_Cause
	Strategy, Symbol string
	OrderID          model.OrderID
	TradeID          model.TradeID
	// EntryID is a cash entry's id, or a transfer's key.
	EntryID string
	// TradedAt is by the venue's clock.
	TradedAt, RecordedAt time.Time
	// Qty is net of a fee in the base asset, and leaves out what has no price yet. Price alone is not a change.
	Qty, Price, Cost dec.D
	// PnL is realised by the holding's own average cost. AccountPnL is by the whole account's in a perpetual, as the venue has it.
	PnL, AccountPnL                dec.D
	FeesPaid, Funding, Adjustments dec.D
	// ConvertedFees is the part of FeesPaid that is the worth of third fees.
	ConvertedFees dec.D
	// Unvalued changes the fees whose worth is not known.
	Unvalued []model.AssetAmount
}

// posting begins the record's next one, which must be posted before another begins.
func (b *Book) posting(e *model.Event, kind PostingKind, sum *holding, l *Lot) *Posting {
	p := &b.unkept
	if b.archive == nil || kind != PostedTrade {
		b.changes.Postings = append(b.changes.Postings, Posting{})
		p = &b.changes.Postings[len(b.changes.Postings)-1]
	} else {
		*p = Posting{}
	}
	p.Kind, p.Strategy, p.Symbol, p.RecordedAt = kind, sum.owner.strategy, sum.owner.symbol, e.RecordedAt
	p.OrderID, p.TradeID, p.TradedAt, p.Price = l.OrderID, l.TradeID, l.VenueTime, l.Price
	return p
}

func (p *Posting) receive(cause pb.PositionMove_Cause, cash dec.D) {
	if cause == pb.PositionMove_FUNDING {
		p.Funding = cash
	} else {
		p.Adjustments = cash
	}
}

// post adds to a holding the money of a posting, whose lot it has already.
func (b *Book) post(p *Posting, sum *holding) {
	addTo(&sum.feesPaid, &p.FeesPaid, 1)
	addTo(&sum.funding, &p.Funding, 1)
	addTo(&sum.adjustments, &p.Adjustments, 1)
	if p.Unvalued != nil {
		b.valuer.await(sum, p.Unvalued)
	}
}

func (b *Book) nextLot() uint64 {
	b.lots++
	return b.lots
}

func (b *Book) costOf(sum *holding) *basis {
	if sum.cost == nil {
		b.keepBasis(sum.owner, &basis{})
	}
	return sum.cost
}

func (b *Book) keepBasis(of owner, cost *basis) {
	b.costs[of] = cost
	if of.strategy != wholeAccount {
		b.holdings.of(of).cost = cost
	}
	if !model.IsPerpetual(of.symbol) {
		b.spotCosts = append(b.spotCosts, cost)
	} else if b.archive != nil {
		cost.dropped = &basis{base: cost.base, through: cost.through}
	}
}

// addLot books a lot to a holding, and notes in the posting what that changes.
func (b *Book) addLot(p *Posting, sum *holding, l *Lot) {
	cost, keep := b.costOf(sum), keptLots
	if b.recounted != nil && b.recounted[sum.owner] {
		keep = recountedLots
	}
	was := cost.now()
	cost.add(l, keep)
	b.noteChange(p, &was, cost)
}

func (b *Book) removeLot(p *Posting, sum *holding, l *Lot) {
	cost := b.costOf(sum)
	was := cost.now()
	cost.remove(l)
	b.noteChange(p, &was, cost)
}

func (b *Book) noteChange(p *Posting, was *standing, cost *basis) {
	if p != &b.unkept {
		now := cost.now()
		p.Qty, p.Cost, p.PnL = now.qty.Sub(was.qty), now.cost.Sub(was.cost), now.realized.Sub(was.realized)
	}
	if p.Kind != PostedMove || !shared(p.Cause) {
		b.sharings.review(p.Symbol, p.TradedAt)
	}
}

// changeAccountCost follows the whole account's position in a perpetual. No venue keeps one for spot.
func (b *Book) changeAccountCost(p *Posting, change func(*basis)) {
	if !model.IsPerpetual(p.Symbol) {
		return
	}
	of := owner{wholeAccount, p.Symbol}
	cost := b.costs[of]
	if cost == nil {
		cost, of.symbol = &basis{}, strings.Clone(of.symbol)
		b.keepBasis(of, cost)
	}
	was := cost.now().realized
	change(cost)
	p.AccountPnL = cost.now().realized.Sub(was)
}

func anyAmount(amounts []model.AssetAmount) bool {
	return slices.ContainsFunc(amounts, func(a model.AssetAmount) bool { return !a.Amount.IsZero() })
}
