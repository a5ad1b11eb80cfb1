package desk

import (
	"cmp"
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/parse"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

// importStep records what is new in a part of a symbol's history from before the ledger began. A repeat finds nothing new.
func (d *Desk) importStep(step *pb.ImportRequest) *pb.ImportReply {
	step.Symbol = parse.Symbol(step.GetSymbol())
	reply := &pb.ImportReply{LedgerBeganAt: pb.At(d.book.Account.Opened.VenueTime)}
	if refusal := d.mayImport(step); refusal != nil {
		return &pb.ImportReply{Error: refusal}
	}
	var news []model.Kind
	var refusal *model.Refusal
	switch ending := step.GetEnding(); {
	case ending == nil:
		if news, refusal = d.newImports(step, reply); refusal == nil && !step.GetDryRun() {
			news, refusal = d.withFeePrices(news)
		}
	case ending.GetTrades() == 0:
		news, refusal = d.recostImport(step)
	default:
		news, refusal = d.settleImport(step, reply)
	}
	if refusal != nil {
		return &pb.ImportReply{Error: refusal}
	}
	if !step.GetDryRun() {
		for _, kind := range news {
			d.note(kind)
		}
	}
	reply.State = codec.ImportState.Message(new(d.book.Account.Imports[step.GetSymbol()]))
	return reply
}

// mayImport waits until the ledger knows what it began with: its open orders, its balances and its positions.
func (d *Desk) mayImport(step *pb.ImportRequest) *model.Refusal {
	account, symbol := &d.book.Account, step.GetSymbol()
	rows := len(step.GetTrades()) + len(step.GetCashEntries())
	switch state, check := account.Imports[symbol], account.PositionChecks[symbol]; {
	case account.LastVerifiedAt.IsZero() || account.Recovering != nil || (model.IsPerpetual(symbol) && account.PositionsFirstReadAt.IsZero()):
		return model.Refuse(pb.CodeRecovering, "an import must wait until the account has been compared with the venue").ForNow()
	case check.Opening:
		return model.Refuse(pb.CodeRecovering, "the position in %s that the ledger began with is still being worked out", symbol).ForNow()
	case rows > 0 && step.GetEnding() != nil:
		return model.Refuse(pb.CodeMalformed, "an ending comes in a request of its own")
	case (rows > 0 || step.GetEnding() != nil) && d.instruments[symbol].Symbol == "":
		return model.Refuse(pb.CodeUnknownSymbol, "the venue has no symbol %.80q", symbol)
	case state.Trades > 0 && state.Strategy != step.GetOwner():
		return model.Refuse(pb.CodeKeyConflict, "the history of %s was imported for %s: name that again, and move its position with a transfer",
			symbol, cmp.Or(state.Strategy, "no strategy"))
	case len(account.Strategies) >= maxStrategies && step.GetOwner() != "" && !slices.Contains(account.Strategies, step.GetOwner()):
		return d.tooManyStrategies()
	}
	return nil
}

func (d *Desk) newImports(step *pb.ImportRequest, reply *pb.ImportReply) (news []model.Kind, _ *model.Refusal) {
	symbol, began, seen := step.GetSymbol(), d.book.Account.Opened.VenueTime, map[string]bool{}
	isNew := func(name string) bool {
		first := !seen[name]
		seen[name] = true
		return first && d.decided(name) == nil
	}
	for _, row := range step.GetTrades() {
		trade, err := parse.ImportedTrade(symbol, row)
		if err != nil || !trade.Trade.VenueTime.Before(began) {
			return nil, unfitToImport("trade", row.GetTrade().GetTradeId(), began, err)
		}
		holders, err := d.store.ByVenueID(trade.VenueOrderID, symbol)
		if d.fail(err); isNew(trade.Name()) {
			if len(holders) > 0 {
				reply.KnownOrders = append(reply.KnownOrders, row.GetVenueOrderId())
				continue
			}
			trade.Strategy, news = step.GetOwner(), append(news, trade)
			reply.NewTrades++
		}
	}
	for _, row := range step.GetCashEntries() {
		entry, err := parse.CashEntry(row)
		if err != nil || entry.Symbol != symbol || !entry.OfPerpetual() || !entry.VenueTime.Before(began) {
			return nil, unfitToImport("cash entry", row.GetEntryId(), began, err)
		}
		if isNew(entry.Name()) {
			news = append(news, &model.ImportedCash{Strategy: step.GetOwner(), Entry: *entry})
			reply.NewCashEntries++
		}
	}
	return news, nil
}

// withFeePrices puts first the quotes by which the book values the trades' fees in third assets.
func (d *Desk) withFeePrices(news []model.Kind) (_ []model.Kind, refusal *model.Refusal) {
	quotes, seen := map[string]*model.Quote{}, map[string]bool{}
	for _, kind := range news {
		trade, isTrade := kind.(*model.ImportedTrade)
		if !isTrade {
			continue
		}
		base, quote := model.Assets(trade.Symbol)
		for asset := range trade.Trade.Fees {
			if asset == base || asset == quote || asset == trade.Trade.QuoteAsset || seen[asset] {
				continue
			}
			seen[asset] = true
			for _, pair := range d.pairsBetween(asset, quote) {
				d.marking.feePairs[conversion{asset, quote}] = true
				if quotes[pair] = d.quotes[pair]; quotes[pair] == nil || !venue.Fresh(quotes[pair].At, d.env.Now) {
					refusal = model.Refuse(pb.CodeNoQuote, "%s has no live price, by which to value the fees in %s", pair, asset).ForNow()
				}
			}
		}
	}
	if len(quotes) == 0 {
		return news, nil
	}
	return slices.Insert(news, 0, model.Kind(&model.Quotes{BySymbol: quotes})), refusal
}

// recostImport takes what a book.Recount has found: a position's quantity and cost, and what that cost lacked.
func (d *Desk) recostImport(step *pb.ImportRequest) ([]model.Kind, *model.Refusal) {
	symbol, sent := step.GetSymbol(), step.GetEnding()
	qty, qtyPlain := dec.Plain(sent.GetQty())
	cost, costPlain := dec.Plain(sent.GetCost())
	gap, plain := dec.Plain(sent.GetRealizedPnl())
	if !qtyPlain || !costPlain || !plain || qty.IsZero() || model.IsPerpetual(symbol) || d.book.Account.Imports[symbol].Qty.IsZero() {
		return nil, model.Refuse(pb.CodeMalformed, "an ending of no trades corrects the cost of imported spot, and needs a quantity, a cost and the correction")
	}
	gap, known := d.book.GapNow(step.GetOwner(), symbol, qty, cost, gap)
	if !known {
		return nil, model.Refuse(pb.CodeKeyConflict, "the position in %s changes faster than its cost can be corrected: import again when it trades less", symbol)
	}
	if gap.IsZero() {
		return nil, nil
	}
	return []model.Kind{&model.ImportSettled{Symbol: symbol, Strategy: step.GetOwner(), Cost: gap}}, nil
}

func unfitToImport(what, id string, began time.Time, err error) *model.Refusal {
	if err != nil {
		return model.Refuse(pb.CodeMalformed, "%s %.80q: %v", what, id, err)
	}
	return model.Refuse(pb.CodeMalformed, "%s %.80q is not this symbol's from before %s, when the ledger began", what, id, began.Format(time.RFC3339))
}

func (d *Desk) settleImport(step *pb.ImportRequest, reply *pb.ImportReply) ([]model.Kind, *model.Refusal) {
	symbol, sent := step.GetSymbol(), step.GetEnding()
	state := d.book.Account.Imports[symbol]
	qty, qtyPlain := dec.Plain(sent.GetQty())
	cost, costPlain := dec.Plain(sent.GetCost())
	realized, plain := dec.Plain(sent.GetRealizedPnl())
	switch perpetual := model.IsPerpetual(symbol); {
	case !qtyPlain || !costPlain || !plain || (!perpetual && (qty.IsNeg() || cost.IsNeg())):
		return nil, model.Refuse(pb.CodeMalformed, "an ending needs a quantity, a cost and a profit")
	case sent.GetTrades() > state.Trades && !step.GetDryRun():
		return nil, model.Refuse(pb.CodeMalformed, "the ending is of %d trades, and %d have been imported: import again", sent.GetTrades(), state.Trades)
	case perpetual && !qty.Equal(state.OpeningQty):
		return nil, model.Refuse(pb.CodeMalformed, "the history ends at %s, and the ledger began with %s: import again", qty, state.OpeningQty)
	case sent.GetTrades() < state.Trades && state.SettledTrades > 0: // A longer history has been joined, and the venue has since dropped its start.
		return nil, nil
	case sent.GetTrades() < state.Trades:
		realized = state.RealizedPnl
	}
	base, _ := model.Assets(symbol)
	var spare, spent dec.D
	var traded bool
	if sent.GetTrades() != state.SettledTrades { // Coins that arrive after a history has been joined are not from it.
		spare = d.beyondPositions(base)
		spent, traded = d.spentSinceBalances(base)
	}
	s := d.book.Settle(symbol, step.GetOwner(), book.Ending{Qty: qty, Cost: cost, RealizedPnl: realized}, spare.Sub(spent))
	if traded && s.Gone.IsPos() {
		return nil, model.Refuse(pb.CodeRecovering, "%s has been traded since its balance was read, so the older coins cannot be counted: import again in a pause", base).ForNow()
	}
	reply.Settled, reply.AssignedQty, reply.GoneQty = codec.ImportSettled.Message(&s.ImportSettled), s.Assigned.String(), s.Gone.String()
	if sent.GetTrades() == state.SettledTrades {
		reply.Settled = nil
		return nil, nil
	}
	if s.Qty.IsZero() || step.GetDryRun() {
		return []model.Kind{&s.ImportSettled}, nil
	}
	mark, age := d.prices().Mark(symbol)
	if !mark.Given || age.MarkStale {
		return nil, model.Refuse(pb.CodeNoQuote, "%s has no live mark, from which today's profit on the imported position would count", symbol).ForNow()
	}
	marks := &model.Marks{BySymbol: map[string]model.Mark{symbol: {Price: mark.D, At: age.MarkedAt}}}
	return []model.Kind{marks, &s.ImportSettled, d.bookingOf(&s)}, nil
}

// beyondPositions is the coins that the account must have had before the ledger began, or has been sent since.
// A short position in spot has sold some of them.
func (d *Desk) beyondPositions(asset string) dec.D {
	balance := d.book.Account.Balances[asset]
	coins := balance.Free.Add(balance.Locked)
	for stake := range d.book.OpenStakes() {
		if base, _ := model.Assets(stake.Symbol); base == asset && !model.IsPerpetual(stake.Symbol) {
			coins = coins.Sub(stake.Qty)
		}
	}
	return coins
}

// bookingOf is an ordinary event, so that feeds and limits follow an imported position as they do any other.
func (d *Desk) bookingOf(s *book.Settlement) model.Kind {
	before := d.book.Account.Opened.JustBefore()
	if s.Strategy == "" {
		return &model.PositionAdjustment{Symbol: s.Symbol, Qty: s.Qty, Price: s.Price, VenueTime: before, Opening: true}
	}
	move := &model.PositionMove{
		Cause: pb.PositionMove_TRANSFER, Symbol: s.Symbol, To: s.Strategy, Qty: s.Qty, Price: s.Price, Reason: "imported history",
	}
	if model.IsPerpetual(s.Symbol) {
		d.stampMove(move)
	} else {
		move.OpeningQty, move.VenueTime = s.Qty, before
	}
	return move
}
