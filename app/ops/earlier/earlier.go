// Package earlier imports the trades and the funding that an account had before its ledger began.
package earlier

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/core/api"
	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

// Ledger takes the steps of an import. A *truefill.Client is one.
type Ledger interface {
	Call(ctx context.Context, verb truefill.Verb, account, strategy string, request truefill.Request, reply truefill.Reply) error
}

// Options says what to import.
type Options struct {
	Account string
	Since   time.Time
	// Symbols narrows the import. Without it, AllSymbols takes every symbol that the venue lists.
	Symbols    []string
	AllSymbols bool
	// Strategy gets the history. Empty is the unassigned position.
	Strategy string
	DryRun   bool
	// Progress, if set, is told what is being done, and how many of the symbols are finished.
	Progress func(doing string, done, total int)
}

// Report is the result of one account's import.
type Report struct {
	Account  string `json:"account"`
	Strategy string `json:"strategy"`
	// Since is where the reading began, and Until when the ledger did.
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// HistoryFrom is how far back the venue's history reaches. It is nil where the venue names no limit.
	HistoryFrom *time.Time `json:"history_from"`
	// Symbols are those that had a history. Searched counts all that were read, and Unsearched the venue's others.
	Symbols    []Symbol `json:"symbols"`
	Searched   int      `json:"searched_symbols"`
	Unsearched int      `json:"unsearched_symbols"`
	// Unlisted are symbols whose history the venue no longer gives.
	Unlisted []string `json:"unlisted_symbols"`
}

// Symbol is what one symbol's history held.
type Symbol struct {
	Symbol string `json:"symbol"`
	// Trades is the whole history, of which NewTrades were not imported before. InLedger are left out, as they belong to the ledger's orders.
	Trades         int       `json:"trades"`
	NewTrades      int       `json:"new_trades"`
	InLedger       int       `json:"trades_in_ledger"`
	NewCashEntries int       `json:"new_cash_entries"`
	Oldest         time.Time `json:"oldest,omitzero"`
	// Qty is the position that the history leaves, and RealizedPnl its profit before fees and funding.
	Qty         string `json:"qty"`
	RealizedPnl string `json:"realized_pnl"`
	// PriorQty was held before the history begins. PriorCostKnown is false if it had to be valued at a trade's price.
	PriorQty       string `json:"prior_qty"`
	PriorCostKnown bool   `json:"prior_cost_known"`
	// Of a spot Qty: what this import added to the position, what had been assigned already, and what the account no longer has.
	AddedQty    string `json:"added_qty"`
	AssignedQty string `json:"assigned_qty"`
	GoneQty     string `json:"gone_qty"`
	// ThirdFeeAssets are the fee assets that are valued at their price at the import, where the venue has one.
	ThirdFeeAssets []string `json:"third_fee_assets"`
}

type importer struct {
	Options
	ledger Ledger
	venue  venue.Reader
	// doing passes on what the import is busy with, or waits for.
	doing  func(why string)
	report Report
	// heldSpot lists the symbols on which this import or an earlier one has brought in coins.
	heldSpot []string
}

// Import reads the venue's history from before the ledger began, and has the fsm record what is new in it.
func Import(ctx context.Context, ledger Ledger, records Records, from venue.Reader, options Options) (Report, error) {
	m := &importer{Options: options, ledger: ledger, venue: from}
	m.report = Report{Account: m.Account, Strategy: m.Strategy, Symbols: []Symbol{}, Unlisted: []string{}}
	done := 0
	m.doing = func(why string) {
		if m.Progress != nil {
			m.Progress(why, done, m.report.Searched)
		}
	}
	opened, err := m.step(ctx, &pb.ImportRequest{DryRun: true})
	if err != nil {
		return Report{}, err
	}
	ctx = venue.InBackground(ctx) // The reconciler and the orders share the budget.
	if m.report.Until = pb.Time(opened.GetLedgerBeganAt()); !m.Since.Before(m.report.Until) {
		return Report{}, pb.Refuse(pb.CodeMalformed, "the ledger began at %s, and has all the trades since: give an earlier time", m.report.Until.Format(time.RFC3339))
	}
	m.report.Since = m.withinReach(m.Since)
	cash, err := m.readCash(ctx)
	if err != nil {
		return Report{}, err
	}
	symbols, err := m.chooseSymbols(ctx, slices.Collect(maps.Keys(cash)))
	if err != nil {
		return Report{}, err
	}
	for _, symbol := range symbols {
		if err := m.importSymbol(ctx, symbol, cash[symbol]); errors.Is(err, venue.ErrUnknownSymbol) {
			m.report.Unlisted = append(m.report.Unlisted, symbol)
		} else if err != nil {
			return Report{}, fmt.Errorf("import %s: %w", symbol, err)
		}
		done++
	}
	if err := m.recost(ctx, records); err != nil {
		return Report{}, fmt.Errorf("count the imported coins before the ledger's own trades: %w", err)
	}
	return m.report, nil
}

func (m *importer) step(ctx context.Context, request *pb.ImportRequest) (*pb.ImportReply, error) {
	reply := &pb.ImportReply{}
	request.Owner, request.DryRun = m.Strategy, request.GetDryRun() || m.DryRun
	return reply, m.ledger.Call(ctx, api.Import, m.Account, "", request, reply)
}

func (m *importer) importSymbol(ctx context.Context, symbol string, cash []*pb.CashEntry) error {
	opening, err := m.step(ctx, &pb.ImportRequest{Symbol: symbol, DryRun: true})
	if err != nil {
		return err
	}
	since := m.report.Since
	if oldest := pb.Time(opening.GetState().GetOldest()); !oldest.IsZero() && oldest.Before(since) {
		since = m.withinReach(oldest) // The cost of the later trades rests on those.
	}
	trades, straddling, err := m.readTrades(ctx, symbol, since)
	if err != nil {
		return err
	}
	row := Symbol{Symbol: symbol, InLedger: len(trades)}
	if trades, err = m.withoutKnownOrders(ctx, symbol, trades, straddling); err != nil {
		return err
	}
	row.Trades, row.InLedger = len(trades), row.InLedger-len(trades)
	if row.Trades+row.InLedger+len(cash) == 0 {
		return nil
	}
	row.ThirdFeeAssets = thirdFeeAssets(symbol, trades)
	ending := book.ValueHistory(symbol, trades, dec.Of(opening.GetState().GetOpeningQty()), dec.Of(opening.GetState().GetOpeningCost()))
	row.Qty, row.RealizedPnl, row.PriorQty, row.PriorCostKnown = ending.Qty.String(), ending.RealizedPnl.String(), ending.PriorQty.String(), ending.PriorCostKnown
	if err := m.record(ctx, &row, trades, cash); err != nil {
		return err
	}
	settled := &pb.ImportReply{}
	if len(trades) > 0 {
		row.Oldest = trades[0].Trade.VenueTime
		// Ingest follows a symbol from the first question about it. The fsm needs its mark, and refuses without one.
		_ = m.ledger.Call(ctx, api.Quote, m.Account, "", &pb.AccountQuery{Symbol: symbol}, &pb.QuoteReply{})
		if settled, err = m.step(ctx, &pb.ImportRequest{Symbol: symbol, Ending: &pb.ImportRequest_Ending{
			Trades: uint64(len(trades)), Qty: row.Qty, Cost: ending.Cost.String(), RealizedPnl: row.RealizedPnl,
		}}); err != nil {
			return err
		}
	}
	if !m.DryRun && !model.IsPerpetual(symbol) && amount(settled.GetState().GetQty()) != "0" {
		m.heldSpot = append(m.heldSpot, symbol)
	}
	row.AddedQty, row.AssignedQty, row.GoneQty = amount(settled.GetSettled().GetQty()), amount(settled.GetAssignedQty()), amount(settled.GetGoneQty())
	m.report.Symbols = append(m.report.Symbols, row)
	return nil
}

func thirdFeeAssets(symbol string, trades []*model.ImportedTrade) []string {
	base, quote := model.Assets(symbol)
	assets := []string{}
	for _, t := range trades {
		for asset := range t.Trade.Fees {
			if asset != base && asset != quote && asset != t.Trade.QuoteAsset && !slices.Contains(assets, asset) {
				assets = append(assets, asset)
			}
		}
	}
	return assets
}

func amount(text string) string { return dec.Of(text).String() }

// withoutKnownOrders drops the trades of the orders that the ledger has, or is about to have. It books those whole.
func (m *importer) withoutKnownOrders(ctx context.Context, symbol string, trades []*model.ImportedTrade, known map[model.VenueOrderID]bool,
) ([]*model.ImportedTrade, error) {
	for batch := range slices.Chunk(trades, api.MaxBatch) {
		reply, err := m.step(ctx, &pb.ImportRequest{Symbol: symbol, Trades: rowsOf(batch), DryRun: true})
		if err != nil {
			return nil, err
		}
		for _, id := range reply.GetKnownOrders() {
			known[model.VenueOrderID(id)] = true
		}
	}
	return slices.DeleteFunc(trades, func(t *model.ImportedTrade) bool { return known[t.VenueOrderID] }), nil
}

// record sends the newest first. So an import that is cut short leaves a history without holes, whose start the next one can find.
func (m *importer) record(ctx context.Context, row *Symbol, trades []*model.ImportedTrade, cash []*pb.CashEntry) error {
	for end := len(trades); end > 0; end -= api.MaxBatch {
		m.doing(fmt.Sprintf("recording %s: %d trades to go", row.Symbol, end))
		reply, err := m.step(ctx, &pb.ImportRequest{Symbol: row.Symbol, Trades: rowsOf(trades[max(0, end-api.MaxBatch):end])})
		if err != nil {
			return err
		}
		row.NewTrades += int(reply.GetNewTrades())
	}
	for batch := range slices.Chunk(cash, api.MaxBatch) {
		reply, err := m.step(ctx, &pb.ImportRequest{Symbol: row.Symbol, CashEntries: batch})
		if err != nil {
			return err
		}
		row.NewCashEntries += int(reply.GetNewCashEntries())
	}
	return nil
}

func rowsOf(trades []*model.ImportedTrade) []*pb.ImportedTrade {
	rows := make([]*pb.ImportedTrade, len(trades))
	for i, trade := range trades {
		rows[i] = codec.Event.Message(&model.Event{Kind: trade}).GetTradeImported()
	}
	return rows
}
