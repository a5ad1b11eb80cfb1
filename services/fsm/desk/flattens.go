package desk

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/ids"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/core/parse"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/services/fsm/flatten"
)

const (
	// maxFlattens may run at once for one strategy, and as many for the whole account.
	maxFlattens = 64
	// maxFlattenPositions are listed in a reply, and in the event that ends a flatten.
	maxFlattenPositions = 200
)

// What stops a flatten.
const (
	byOperator    = "an operator"
	byPanic       = "a panic"
	byPanicOfAll  = "a panic for all orders"
	byLostHistory = "a loss of history"
	byWatchOnly   = "watch_only"
)

// mayPlace is false once a flatten has been stopped by something that allows no stop to be put back either.
func mayPlace(f *model.Flatten) bool {
	return f.StoppedBy == "" || f.StoppedBy == byOperator || f.StoppedBy == byPanic
}

func flattenReceipt(key string) string { return "flatten " + key }

// flatten begins or stops a flatten, or says how far one has come.
func (d *Desk) flatten(r request, asked *pb.FlattenRequest) *pb.FlattenReply {
	reply := &pb.FlattenReply{Account: d.settings.Name, DryRun: asked.GetDryRun()}
	f := &model.Flatten{Key: ids.Key(asked.GetKey()), Strategy: asked.GetStrategy(), Symbol: parse.Symbol(asked.GetSymbol())}
	if f.Collar, reply.Error = parse.Collar(asked.GetCollar()); reply.Error != nil {
		return reply
	}
	earlier := d.flattenByKey(f.Key)
	switch {
	case asked.GetStop() && earlier == nil:
		reply.Error = model.Refuse(pb.CodeFlattenNotFound, "no flatten has the key %q", f.Key)
	case asked.GetStop():
		reply.Repeated = earlier.State != pb.Flatten_RUNNING || earlier.StoppedBy != ""
		if !reply.GetRepeated() && !asked.GetDryRun() {
			d.stopFlatten(f.Key, byOperator)
		}
	case earlier != nil:
		reply.Repeated, reply.Error = true, flattenConflict(earlier, f)
	case asked.GetDryRun():
		reply.Error = cmp.Or(d.watchOnly(), d.checkSymbolFilter(f.Symbol))
	default:
		if reply.Error = d.admitFlatten(r, f); reply.Error == nil {
			d.beginFlatten(f, r.id)
		}
	}
	if reply.GetError() != nil {
		return &pb.FlattenReply{Account: d.settings.Name, Error: reply.GetError()}
	}
	if f.Strategy != "" && !slices.Contains(d.book.Account.Strategies, f.Strategy) {
		reply.Warning = "strategy " + f.Strategy + " has never had an order or a position on account " + d.settings.Name
	}
	if asked.GetDryRun() && earlier == nil {
		return describeFlatten(reply, d.previewFlatten(f))
	}
	return describeFlatten(reply, d.flattenByKey(f.Key))
}

func describeFlatten(reply *pb.FlattenReply, f *model.Flatten) *pb.FlattenReply {
	if f == nil { // The store has failed, and so will this turn.
		return reply
	}
	reply.Flatten, reply.Done, reply.Flat = codec.Flatten.Message(f), !f.EndedAt.IsZero(), f.State == pb.Flatten_FLAT
	for i, p := range f.Positions {
		if !p.RemainingQty.IsZero() {
			reply.Remaining = append(reply.Remaining, reply.GetFlatten().GetPositions()[i])
		}
	}
	return reply
}

// flattenByKey returns a flatten as it stands or as it ended, or nil.
func (d *Desk) flattenByKey(key string) *model.Flatten {
	if f := d.book.Flatten(key); f != nil {
		return d.progressOf(f)
	}
	receipt, err := d.store.Receipt(flattenReceipt(key))
	if d.fail(err); receipt == nil {
		return nil
	}
	return receipt.Flatten
}

// flattenConflict does not name the earlier one's strategy, as the caller may be another.
func flattenConflict(earlier, repeat *model.Flatten) *model.Refusal {
	var other string
	switch {
	case earlier.Strategy != repeat.Strategy:
		other = "another strategy, or the whole account"
	case earlier.Symbol != repeat.Symbol:
		other = cmp.Or(earlier.Symbol, "every symbol")
	case !earlier.Collar.Equal(repeat.Collar):
		other = "another collar"
	default:
		return nil
	}
	return model.Refuse(pb.CodeKeyConflict, "key %q already names a flatten with other terms: %s", repeat.Key, other)
}

func (d *Desk) admitFlatten(r request, f *model.Flatten) *model.Refusal {
	running := 0
	for _, other := range d.book.Account.Flattens {
		if other.Strategy == f.Strategy {
			running++
		}
	}
	switch age := d.env.Now.Sub(r.receivedAt); {
	case f.Key == "":
		return parse.CheckKey("")
	case age > d.settings.SendWithin: // Its caller has given up, and may since have chosen otherwise.
		return model.Refuse(pb.CodeSendByPassed, "the flatten has waited %s, and the limit is %s: repeat it", age.Round(time.Millisecond), d.settings.SendWithin)
	case r.receivedAt.Before(d.flattens.panicAt) && !d.flattens.panicAt.After(d.env.Now):
		return model.Refuse(pb.CodeHalted, "a panic has overtaken the flatten: repeat it if you still want it")
	case running >= maxFlattens:
		return model.Refuse(pb.CodeOverloaded, "%d flattens are running, which is the limit", running).ForNow()
	}
	return cmp.Or(d.watchOnly(), d.recovering(), d.checkSymbolFilter(f.Symbol))
}

func (d *Desk) beginFlatten(f *model.Flatten, requestID string) {
	f.State, f.StartedAt, f.Matched = pb.Flatten_RUNNING, d.env.Now, uint32(len(d.ours(f.Strategy, f.Symbol)))
	d.note(f)
	d.runOf(f).requestID = requestID
	d.stepFlattenNow(f.Key)
}

// stopFlatten has it place no more closing orders, and calls back one that has not left.
func (d *Desk) stopFlatten(key, by string) {
	stopped := *d.book.Flatten(key)
	positions := stopped.Positions
	stopped.Positions, stopped.StoppedBy = nil, by
	d.note(&stopped)
	for _, p := range positions {
		if entry := d.book.Get(p.OrderID); entry != nil && !entry.LiveLeg().Known() && (entry.Intent.Trigger == model.NoTrigger || !mayPlace(&stopped)) {
			d.inform(entry.ID, entry, order.Cancel{CancelRequested: request{receivedAt: d.env.Now}.cancel(flattenCause)})
		}
	}
	d.stepFlattenNow(key)
}

// panicFlattens is for a halt that stops the flattens too.
func (d *Desk) panicFlattens(r request, halt *pb.HaltRequest) {
	d.setFlag(flattensWithheld(halt.GetStrategy()), true)
	if halt.GetStrategy() == "" {
		d.flattens.panicAt = r.receivedAt
	}
	if halt.GetAll() {
		d.stopFlattens(halt.GetStrategy(), byPanicOfAll)
	} else {
		d.stopFlattens(halt.GetStrategy(), byPanic)
	}
}

// stopFlattens stops those of a strategy or, with none, all of them.
func (d *Desk) stopFlattens(strategy, by string) {
	for _, key := range d.runningFlattens() {
		if f := d.book.Flatten(key); f != nil && mayPlace(f) && f.StoppedBy != by && (strategy == "" || strategy == f.Strategy) {
			d.stopFlatten(key, by)
		}
	}
}

func (d *Desk) runningFlattens() (keys []string) {
	for _, f := range d.book.Account.Flattens {
		keys = append(keys, f.Key)
	}
	return keys
}

// flattening returns a running flatten whose scope has a position, or nil.
func (d *Desk) flattening(strategy, symbol string) *model.Flatten {
	for i := range d.book.Account.Flattens {
		if f := &d.book.Account.Flattens[i]; f.Covers(strategy, symbol) {
			return f
		}
	}
	return nil
}

// whileFlattening refuses new risk in the scope of a running flatten.
func (d *Desk) whileFlattening(terms *model.Intent) *model.Refusal {
	if f := d.flattening(terms.Strategy, terms.Symbol); f != nil {
		return model.Refuse(pb.CodeFlattening, "flatten %q is closing the position of strategy %s in %s, so only exits pass", f.Key, terms.Strategy, terms.Symbol)
	}
	return nil
}

// whileClosing refuses to transfer a position that a flatten's order may have closed already. The flatten would trade it back.
func (d *Desk) whileClosing(move *model.PositionMove) *model.Refusal {
	for _, f := range d.book.Account.Flattens {
		for _, p := range f.Positions {
			if p.Symbol != move.Symbol || (p.Strategy != move.From && p.Strategy != move.To) {
				continue
			}
			if entry := d.book.Get(p.OrderID); entry != nil && !entry.Status.Final() && entry.Intent.Trigger == model.NoTrigger {
				return model.Refuse(pb.CodeFlattening, "flatten %q has an order under way that closes this position: look again once that has ended", f.Key)
			}
		}
	}
	return nil
}

func (d *Desk) previewFlatten(f *model.Flatten) *model.Flatten {
	scope := d.survey(f, true)
	for _, in := range scope {
		flatten.Preview(f, in.market, in.positions)
	}
	preview := summarize(f, scope)
	preview.Matched = uint32(len(d.ours(f.Strategy, f.Symbol)))
	preview.OpenOrders = preview.Matched
	return preview
}

// progressOf is a running flatten as its last step left it.
func (d *Desk) progressOf(f *model.Flatten) *model.Flatten {
	if run := d.flattens.runs[f.Key]; run != nil && run.progress != nil {
		progress := *run.progress
		progress.StoppedBy = f.StoppedBy
		return &progress
	}
	progress := summarize(f, d.survey(f, false))
	progress.Detail = "the fsm has just started"
	return progress
}

// summarize lists first what should not remain, and last what is closed.
func summarize(f *model.Flatten, scope []symbolScope) *model.Flatten {
	summary := *f
	var open, left, closed []model.FlattenPosition
	for _, in := range scope {
		for _, p := range in.positions {
			summary.OpenOrders += uint32(p.Awaited())
			switch {
			case !p.Closed():
				open = append(open, p.FlattenPosition)
			case !p.RemainingQty.IsZero():
				left = append(left, p.FlattenPosition)
			case !p.StartQty.IsZero():
				p.Code, p.Detail = "", ""
				closed = append(closed, p.FlattenPosition)
			}
		}
	}
	if i := slices.IndexFunc(open, func(p model.FlattenPosition) bool { return p.Detail != "" }); i >= 0 {
		summary.Detail = open[i].Symbol + ": " + open[i].Detail
	} else if len(open) == 0 && summary.OpenOrders > 0 {
		summary.Detail = fmt.Sprintf("orders that the venue has yet to end: %d", summary.OpenOrders)
	}
	summary.Positions = slices.Concat(open, left, closed)
	summary = summary.Cut(maxFlattenPositions)
	return &summary
}

// flattenStatus lists the running flattens that concern a strategy, and the incomplete ones that nobody has seen to.
func (d *Desk) flattenStatus(strategy string) (list []*pb.Flatten) {
	untouched := func(p model.FlattenPosition) bool {
		exposure, _ := d.book.Exposure(p.Strategy, p.Symbol)
		return p.GivenUp && !p.RemainingQty.IsZero() && exposure.Qty.Equal(p.RemainingQty)
	}
	for _, f := range slices.Concat(d.book.Account.Flattens, d.book.Account.IncompleteFlattens) {
		if f.State == pb.Flatten_RUNNING {
			f = d.progressOf(&f).Brief()
		} else if !slices.ContainsFunc(f.Positions, untouched) {
			continue
		}
		if strategy != "" && f.Strategy == "" { // The rest is about other strategies.
			f = model.Flatten{Key: f.Key, Symbol: f.Symbol, State: f.State, StartedAt: f.StartedAt}
		}
		if len(list) < maxOrdersShown && (strategy == "" || f.Strategy == "" || f.Strategy == strategy) {
			list = append(list, codec.Flatten.Message(&f))
		}
	}
	return list
}

// collarOf is the tightest that the request and the limits name.
func (d *Desk) collarOf(f *model.Flatten, strategy string) (collar dec.D) {
	named := []dec.D{f.Collar, d.settings.Limits.PriceCollar}
	if strategy != "" {
		named = append(named, d.settings.LimitsOf(strategy).PriceCollar)
	}
	for _, c := range named {
		if c.IsPos() && (collar.IsZero() || c.LessThan(collar)) {
			collar = c
		}
	}
	return dec.Or(collar, flatten.DefaultCollar)
}
