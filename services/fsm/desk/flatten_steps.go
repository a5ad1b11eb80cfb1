package desk

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/services/fsm/flatten"
)

const (
	// flattenCause marks a flatten's cancels.
	flattenCause = "flatten"
	// flattenEvery is how often the flattens are stepped while none of their orders ends.
	flattenEvery = 100 * time.Millisecond
	// sliceSendWithin keeps a closing order from leaving long after its quote.
	sliceSendWithin = 5 * time.Second
	// maxPassesAsked bounds what one flatten adds to the reconciler's work.
	maxPassesAsked = 8
	// longestNamedKey leaves room in an order's key for the symbol and the count. A longer key is hashed.
	longestNamedKey = 40
)

// flattens is what the desk knows of the running flattens beyond the ledger. A new writer does without it.
type flattens struct {
	runs map[string]*flattenRun
	// due means that something has happened which a flatten may answer at once.
	due            bool
	ranAt, panicAt time.Time
	// sold holds the coins that closing orders have sold, until a reading of the balances must show that.
	sold map[model.OrderID]sale
}

type sale struct {
	asset string
	qty   dec.D
	at    time.Time
}

type flattenRun struct {
	requestID   string
	passesAsked int
	passAskedAt time.Time
	// stoppedAt is when this writer first saw it stopped.
	stoppedAt time.Time
	stuck     map[positionOf]time.Time
	wary      map[positionOf]bool
	// orders holds the settled ones that its positions name.
	orders   map[model.OrderID]*order.Order
	progress *model.Flatten
}

func (d *Desk) runOf(f *model.Flatten) *flattenRun {
	all := &d.flattens
	if all.runs == nil {
		all.runs, all.sold = map[string]*flattenRun{}, map[model.OrderID]sale{}
	}
	if all.runs[f.Key] == nil {
		all.runs[f.Key] = &flattenRun{stuck: map[positionOf]time.Time{}, wary: map[positionOf]bool{}, orders: map[model.OrderID]*order.Order{}}
		for _, p := range f.Positions { // The last writer may have sold all this since the balances were read.
			if exposure, _ := d.book.Exposure(p.Strategy, p.Symbol); p.OrderID != "" && p.StartQty.IsPos() {
				d.noteSale("before "+p.OrderID, p.Symbol, p.StartQty.Sub(p.NettedQty).Sub(exposure.Qty))
			}
		}
	}
	return all.runs[f.Key]
}

func (d *Desk) noteSale(id model.OrderID, symbol string, qty dec.D) {
	if base, _ := model.Assets(symbol); qty.IsPos() && !model.IsPerpetual(symbol) && d.flattens.sold != nil {
		d.flattens.sold[id] = sale{base, qty, d.env.Now}
	}
}

// followFlattens is for an order that has just changed, while a flatten runs.
func (d *Desk) followFlattens(entry *book.Entry) {
	if !entry.Status.Final() || d.flattening(entry.Intent.Strategy, entry.Intent.Symbol) == nil {
		return
	}
	if d.flattens.due = true; entry.Intent.Side == model.Sell {
		d.noteSale(entry.ID, entry.Intent.Symbol, entry.Executed())
	}
}

// flattenOf returns the running flatten whose newest order for its position this is, or nil.
func (d *Desk) flattenOf(id model.OrderID, terms *model.Intent) *model.Flatten {
	for i := range d.book.Account.Flattens {
		f := &d.book.Account.Flattens[i]
		at, found := slices.BinarySearchFunc(f.Positions, model.FlattenPosition{Strategy: terms.Strategy, Symbol: terms.Symbol}, model.FlattenPosition.Compare)
		if found && f.Positions[at].OrderID == id {
			return f
		}
	}
	return nil
}

// passesHalts is true of a flatten's order, for as long as that flatten may place any.
func (d *Desk) passesHalts(entry *book.Entry) bool {
	f := d.flattenOf(entry.ID, entry.Intent)
	return f != nil && mayPlace(f)
}

func (d *Desk) flattensDue() bool {
	return d.flattens.due && len(d.book.Account.Flattens) > 0 && !d.waiting.draining
}

// stepFlattens follows a turn's input, so that an order's end and the next order share a record.
func (d *Desk) stepFlattens() {
	all := &d.flattens
	if len(d.book.Account.Flattens) == 0 || d.waiting.draining || (!all.due && d.env.Now.Sub(all.ranAt).Abs() < flattenEvery) {
		return
	}
	all.due, all.ranAt = false, d.env.Now
	if d.book.Account.Recovering != nil { // What the ledger says is held may be far from the truth.
		d.stopFlattens("", byLostHistory)
	} else if d.settings.WatchOnly {
		d.stopFlattens("", byWatchOnly)
	}
	for _, key := range d.runningFlattens() {
		d.stepFlattenNow(key)
	}
}

// stepFlattenNow leaves the step for the next turn if this one has no room.
func (d *Desk) stepFlattenNow(key string) {
	if !d.hasRoom() {
		d.flattens.due = true
		return
	}
	f := d.book.Flatten(key)
	run, scope, finished := d.runOf(f), d.survey(f, false), true
	for _, in := range scope {
		in.market.Obstacle = d.flattenObstacle(in.symbol) // The orders before this one have used up room.
		plan := flatten.Step(f, in.market, in.positions)
		if d.carryOut(f, run, in, plan); d.full() {
			d.flattens.due = true
			return
		}
		finished = finished && !in.market.Busy && plan.Place == nil && len(plan.Moves) == 0 && !slices.ContainsFunc(in.positions, func(p *flatten.Position) bool {
			return !p.Finished() || (p.Awaited() > 0 && f.StoppedBy == "")
		})
	}
	run.progress = summarize(f, scope)
	if f.StoppedBy != "" {
		run.stoppedAt = cmp.Or(run.stoppedAt, d.env.Now)
		finished = finished || d.env.Now.Sub(run.stoppedAt).Abs() > flatten.Patience
	}
	if finished {
		d.endFlatten(f, run, scope)
	}
}

func (d *Desk) carryOut(f *model.Flatten, run *flattenRun, in symbolScope, plan flatten.Plan) {
	var id model.OrderID
	if plan.Place != nil {
		if id = d.nameChild(f, plan.For.Orders, plan.Place); d.taken(id, plan.Place) {
			plan.Place, d.flattens.due = nil, true
		} else {
			delete(run.orders, plan.For.OrderID)
			plan.For.OrderID = id
		}
	}
	for _, p := range in.positions {
		name := positionOf{p.Strategy, p.Symbol}
		if p.Wary {
			run.wary[name] = true
		}
		if p.StuckSince.IsZero() {
			delete(run.stuck, name)
		} else {
			run.stuck[name] = p.StuckSince
		}
		// In a full record only what goes with the plan is kept. The next step comes to the rest again.
		if planned := p == plan.For || len(p.Stops) > 0 || (len(plan.Moves) > 0 && !p.NettedQty.IsZero()); p.Changed && (planned || !d.full()) {
			d.note(&model.FlattenStep{Key: f.Key, Position: p.FlattenPosition})
			d.flattens.due = d.flattens.due || p.GivenUp
		}
		if p.Code == flatten.CodeNoBalance && !p.GivenUp {
			d.askForBalances(run)
		}
	}
	for _, move := range plan.Moves {
		d.move(move)
		d.flattens.due = true
	}
	if plan.Place != nil {
		d.inform(id, nil, order.Place{Accepted: &model.Accepted{Intent: plan.Place, ReceivedAt: d.env.Now}})
	}
	cancel := order.Cancel{CancelRequested: request{receivedAt: d.env.Now}.cancel(flattenCause)}
	for _, id := range plan.Cancel {
		if d.full() {
			d.flattens.due = true
			return
		}
		d.inform(id, d.book.Get(id), cancel)
	}
}

// askForBalances spares a sale the wait for the next pass, as when the coins have only just been bought.
func (d *Desk) askForBalances(run *flattenRun) {
	if run.passesAsked < maxPassesAsked && d.env.Now.Sub(run.passAskedAt).Abs() > order.RaceWindow+flattenEvery {
		run.passesAsked, run.passAskedAt = run.passesAsked+1, d.env.Now
		d.reconcile(&pb.ReconcileRequest{})
	}
}

// nameChild completes a flatten's order. Its key follows from the flatten's, so that no restore can place it twice.
func (d *Desk) nameChild(f *model.Flatten, number uint32, terms *model.Intent) model.OrderID {
	name := f.Key
	if len(name) > longestNamedKey {
		name = fmt.Sprintf("%x", sha256.Sum256([]byte(name)))[:longestNamedKey]
	}
	terms.Account, terms.ParentID, terms.SendBy = d.settings.Name, "flatten:"+name, d.env.Now.Add(sliceSendWithin)
	terms.Key = fmt.Sprintf("%s:%s:%d", terms.ParentID, terms.Symbol, number)
	return d.orderID(terms.Strategy, terms.Key)
}

// taken reports whether an order has a child's key already. One that a restored ledger had lost gets its owner back.
func (d *Desk) taken(id model.OrderID, child *model.Intent) bool {
	entry := d.find(id)
	if entry != nil && entry.Unclaimed() {
		terms := *entry.Intent
		terms.Account, terms.Strategy, terms.Key, terms.ParentID = child.Account, child.Strategy, child.Key, child.ParentID
		d.inform(id, entry, order.Place{Accepted: &model.Accepted{Intent: &terms, ReceivedAt: d.env.Now}})
	}
	return entry != nil
}

// flattenObstacle says why not even a flatten can place an order on a symbol now. Halts and limits are not among the reasons.
func (d *Desk) flattenObstacle(symbol string) *model.Refusal {
	switch refusal := cmp.Or(d.watchOnly(), d.suspicion(), d.recovering(), d.keyProblem(), d.health.modeProblem); {
	case refusal != nil:
		return refusal
	case d.instruments == nil:
		return d.noRules()
	case d.holds(symbol):
		if !slices.Contains(d.listing.wanted, symbol) {
			d.listing.wanted = append(d.listing.wanted, symbol)
		}
		return model.Refuse(pb.CodeRecovering, "the venue's history has yet to show that the ledger lacks no order")
	case d.room-len(d.pending.sends)-len(d.holding.held) <= cancelReserve || d.checkPlaceRoom() != nil:
		return model.Refuse(pb.CodeRateLimited, "the venue's rate limits leave no room for an order")
	}
	return nil
}

func (d *Desk) endFlatten(f *model.Flatten, run *flattenRun, scope []symbolScope) {
	end := *run.progress
	end.State, end.EndedAt = pb.Flatten_FLAT, d.env.Now
	for _, in := range scope {
		if slices.ContainsFunc(in.positions, func(p *flatten.Position) bool { return !p.Closed() }) {
			end.State = pb.Flatten_INCOMPLETE
		}
	}
	if f.StoppedBy != "" {
		end.State = pb.Flatten_STOPPED
	} else if why := d.unsureOfScope(f, run); why != "" && end.State == pb.Flatten_FLAT {
		run.progress.Detail = why
		return
	}
	delete(d.flattens.runs, f.Key)
	d.note(&end)
	d.note(&model.StopReceipt{Name: flattenReceipt(end.Key), Flatten: &end})
}

// unsureOfScope says why a scope that looks flat may not be.
func (d *Desk) unsureOfScope(f *model.Flatten, run *flattenRun) string {
	account := &d.book.Account
	if slices.ContainsFunc(d.early.requests, func(r earlyRequest) bool { return run.requestID != "" && r.from.id == run.requestID }) {
		return "intents that it has overtaken are still queued"
	}
	if verified := d.recentlyVerified() && account.LastVerifiedAt.After(d.verifiedBeforeClaim); !verified && !d.book.StreamLive() {
		return "the venue has yet to confirm the account's orders"
	}
	if f.Strategy != "" || !d.capabilities.Perpetuals {
		return ""
	}
	if account.PositionsFirstReadAt.IsZero() && (f.Symbol == "" || model.IsPerpetual(f.Symbol)) {
		return "the venue's positions have not been read yet"
	}
	for _, check := range sortedValues(account.PositionChecks) {
		if f.Covers("", check.Venue.Symbol) && !check.Difference.IsZero() {
			return fmt.Sprintf("the venue's position in %s differs from the ledger's by %s", check.Venue.Symbol, check.Difference)
		}
	}
	return ""
}

func (d *Desk) recentlyVerified() bool {
	return d.env.Now.Sub(d.book.Account.LastVerifiedAt).Abs() <= d.staleAfter()
}
