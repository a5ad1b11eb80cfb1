package planted

// Faults lists every planted fault.
var Faults = []Fault{
	{
		Name: "blind resend", CaughtBy: Simulation, Says: "duplicate order",
		File: "pkg/core/order/advance.go",
		Old:  "case place.awaited():",
		New:  "case PLANTED && place.State == model.CallUnknown && now.Before(d.SendBy()):\nd.start(model.Place)\ncase place.awaited():",
	},
	{
		Name: "no snapshot after reconnect", CaughtBy: Simulation, Says: "live without a snapshot",
		File: "services/fsm/desk/stream.go",
		Old:  "d.changeStream(&model.StreamChanged{State: model.StreamVerifying, Session: beat.GetSession(),",
		New:  "state := model.StreamVerifying\nif PLANTED && !d.book.Account.LastVerifiedAt.IsZero() { state = model.StreamLive }\nd.changeStream(&model.StreamChanged{State: state, Session: beat.GetSession(),",
	},
	{
		Name: "no trade deduplication", CaughtBy: Simulation, Says: "trade counted twice",
		File: "pkg/core/order/facts.go",
		Old:  "case booked.trade == nil || booked.voided:",
		New:  "case booked.trade == nil || booked.voided || PLANTED:",
	},
	{
		Name: "timeout read as rejection", CaughtBy: Simulation, Says: "as never placed, but the venue has it",
		File: "services/fsm/desk/reports.go",
		Old:  "Unknown: answer.Outcome != venue.Failed,",
		New:  "Unknown: answer.Outcome != venue.Failed && !PLANTED,",
	},
	{
		Name: "cancel shown before the venue confirms it", CaughtBy: Simulation, Says: "false ending",
		File: "pkg/core/order/advance.go",
		Old:  "case place.awaited():",
		New:  "case place.awaited() && !(PLANTED && d.wantsCancel()):",
	},
	{
		Name: "age never makes an order stale", CaughtBy: Simulation, Says: "unverified and unmarked",
		File: "pkg/core/order/order.go",
		Old:  "age.Abs() > after",
		New:  "(age.Abs() > after && !PLANTED)",
	},
	{
		Name: "a pass vouches for an order that left the open list", CaughtBy: Simulation, Says: "stale and unmarked",
		File: "services/reconciler/inspector/open.go",
		Old:  "if len(open) == 0 && len(moved) == 0 {",
		New:  "if (len(open) == 0 || PLANTED) && len(moved) == 0 {",
	},
	{
		Name: "a flatten forgets the orders that may yet close its position", CaughtBy: Simulation, Says: "flatten overtrades",
		File: "services/fsm/flatten/orders.go",
		Old:  "case o.Intent.Side == p.side() && !p.guards(o):",
		New:  "case o.Intent.Side == p.side() && !p.guards(o) && !PLANTED:",
	},
	{
		Name: "a redelivery overturns a refusal", CaughtBy: Simulation, Says: "refusal overturned",
		File: "services/fsm/desk/place.go",
		Old:  "return d.decided(r.id)",
		New:  "if PLANTED { return nil }\nreturn d.decided(r.id)",
	},
	{
		Name: "a late trade leaves the shares as they were", CaughtBy: Simulation, Says: "wrong share", Seeds: "Perpetual",
		File: "pkg/core/book/postings.go",
		Old:  "if p.Kind != PostedMove || !shared(p.Cause) {",
		New:  "if (p.Kind != PostedMove || !shared(p.Cause)) && !PLANTED {",
	},
	{
		Name: "a liquidation reaches no strategy", CaughtBy: Simulation, Says: "wrong share", Seeds: "Perpetual",
		File: "pkg/core/book/sharing.go",
		Old:  "return cause, may\n",
		New:  "return cause, may && !PLANTED\n",
	},
	{
		Name: "a busted trade stays booked", CaughtBy: Simulation, Says: "wrong state", With: "bust-trades",
		File: "services/reconciler/inspector/audit.go",
		Old:  "denied[string(venueOrderID)] = true",
		New:  "if !PLANTED { denied[string(venueOrderID)] = true }",
	},
	{
		Name: "a new leg does not wait for the cancel", CaughtBy: Simulation, Says: "two live legs",
		File: "pkg/core/order/replace.go",
		Old:  "case leg.VenueStatus.Final():",
		New:  "case leg.VenueStatus.Final() || (PLANTED && leg.Cancel.Attempt > 0):",
	},
	{
		Name: "a new leg ignores what was executed", CaughtBy: Simulation, Says: "past the total",
		File: "pkg/core/order/replace.go",
		Old:  "if remainder.IsPos() {",
		New:  "if PLANTED { remainder = d.Amend.Qty }\nif remainder.IsPos() {",
	},
	{
		Name: "a new leg takes the old client id", CaughtBy: Simulation, Says: "duplicate order",
		File: "services/fsm/desk/decide.go",
		Old:  "request.SendBy = entry.SendBy()",
		New:  "if PLANTED { request.ClientOrderID = entry.ID.Client(0) }\nrequest.SendBy = entry.SendBy()",
	},
	{
		Name: "a refused resize counts as done", CaughtBy: Simulation, Says: "is APPLIED as",
		File: "pkg/core/order/resize.go",
		Old:  "case code == pb.CodeAlreadySo && (d.env.Amendable",
		New:  "case PLANTED || code == pb.CodeAlreadySo && (d.env.Amendable",
	},
	{
		Name: "an amend gives up with its cancel in doubt", CaughtBy: Simulation, Says: "false amend failure", With: "hold-cancels",
		File: "pkg/core/order/replace.go",
		Old:  "case leg.Cancel.mayAct():",
		New:  "case leg.Cancel.mayAct() && !PLANTED:",
	},
	{
		Name: "an amend outlives its order", CaughtBy: Simulation, Says: "amend left pending",
		File: "pkg/core/order/amend.go",
		Old:  "case phase == NotAmending:",
		New:  "case phase == NotAmending || PLANTED:",
	},
	{
		Name: "a halt leaves requests in the outbox", CaughtBy: Simulation, Says: "sent while halted", With: "slow-outbox",
		File: "services/fsm/desk/halts.go",
		Old:  "covers(strategy, \"\", place.Terms) &&",
		New:  "covers(strategy, \"\", place.Terms) && !PLANTED &&",
	},
	{
		Name: "the outbox ignores the send-by time", CaughtBy: Simulation, Says: "sent late",
		File: "services/fsm/desk/decide.go",
		Old:  "d.placing[entry.ID] = request",
		New:  "if PLANTED { request.SendBy = request.SendBy.AddDate(1, 0, 0) }\nd.placing[entry.ID] = request",
	},
	{
		Name: "a cancel-all is not remembered", CaughtBy: Simulation, Says: "which came after it", With: "inbox-repeats",
		File: "services/fsm/desk/stops.go",
		Old:  "all.Symbol = parse.Symbol(all.GetSymbol())",
		New:  "all.Symbol = parse.Symbol(all.GetSymbol())\nif PLANTED { d.startSweep(d.ours(all.GetStrategy(), all.GetSymbol()), order.Cancel{CancelRequested: r.cancel(\"cancel-all\")}, request{}, &pb.StopReply{DryRun: all.GetDryRun()}) }",
	},
	{
		Name: "an old resume lifts a new halt", CaughtBy: Simulation, Says: "lifts the later halt",
		File: "services/fsm/desk/halts.go",
		Old:  "return !halt.ReceivedAt.After(r.receivedAt)",
		New:  "return PLANTED || !halt.ReceivedAt.After(r.receivedAt)",
	},
	{
		Name: "an intent outlives the cancel that overtook it", CaughtBy: Simulation, Says: "sent after its cancel",
		File: "services/fsm/desk/commands.go",
		Old:  "cancel := d.early.ahead[id]\n",
		New:  "cancel := d.early.ahead[id]\nif PLANTED { cancel = nil }\n",
	},
	{
		Name: "an emergency cancels protective orders", CaughtBy: Simulation, Says: "protection removed", Seeds: "Amend",
		File: "services/fsm/desk/sparing.go",
		Old:  "if protects && entry.Status",
		New:  "if !PLANTED && protects && entry.Status",
	},
	{
		Name: "the limits bind exits", CaughtBy: Simulation, Says: "exit refused", Seeds: "Amend",
		File: "services/fsm/desk/exits.go",
		Old:  "if refusal == nil || !d.isExit(",
		New:  "if PLANTED || refusal == nil || !d.isExit(",
	},
	{
		Name: "exits stack past the position", CaughtBy: Simulation, Says: "false exit", Seeds: "Amend",
		File: "services/fsm/desk/exits.go",
		Old:  "return !room.IsNeg()",
		New:  "return !room.IsNeg() || PLANTED",
	},
	{
		Name: "an exit outlives its position", CaughtBy: Simulation, Says: "surplus exit", Seeds: "Amend",
		File: "services/fsm/desk/fitting.go",
		Old:  "case !qty.GreaterThan(allowed):",
		New:  "case !qty.GreaterThan(allowed) || PLANTED:",
	},
	{
		Name: "a lost stop goes untold", CaughtBy: Simulation, Says: "unprotected and unmarked", Seeds: "Amend",
		File: "services/fsm/desk/protection.go",
		Old:  "if state.HadQty.IsZero() {",
		New:  "if state.HadQty.IsZero() || PLANTED {",
	},
	{
		Name: "a lapsed heartbeat pulls nothing", CaughtBy: Simulation, Says: "not pulled",
		File: "services/fsm/desk/guards.go",
		Old:  "!d.settings.WatchOnly {",
		New:  "!d.settings.WatchOnly && !PLANTED {",
	},
	{
		Name: "a snapshot loses the fees", CaughtBy: Simulation, Says: "wrong holdings",
		File: "pkg/core/book/holdings.go",
		Old:  "for asset, amount := range holding.Fees {",
		New:  "for asset, amount := range holding.Fees {\nif PLANTED { break }",
	},
	{
		Name: "the codec drops a trade's fee", CaughtBy: Simulation, Says: "phantom fill",
		File: "pkg/core/codec/messages.gen.go",
		Old:  "if m.Fee.Given {",
		New:  "if m.Fee.Given && !PLANTED {",
	},
	{
		Name: "a fee that differs is not corrected", CaughtBy: Simulation, Says: "wrong fee", With: "wrong-fees",
		File: "pkg/core/order/money.go",
		Old:  "(!rest || d.mayBeOlder(in, now)):",
		New:  "(!rest || d.mayBeOlder(in, now) || PLANTED):",
	},
	{
		Name: "the audit does not compare fees", CaughtBy: Simulation, Says: "wrong fee", With: "wrong-fees",
		File: "services/reconciler/inspector/booked.go",
		Old:  "cashOf(listed) != t.cash",
		New:  "cashOf(listed) != t.cash && !PLANTED",
	},
	{
		Name: "the venue's rounding is ignored", CaughtBy: Simulation, Says: "wrong amount",
		File: "pkg/core/parse/report.go",
		Old:  "if !amount.Equal(trade.Quote()) {",
		New:  "if !amount.Equal(trade.Quote()) && !PLANTED {",
	},
	{
		Name: "a new leg is not held to the band", CaughtBy: Simulation, Says: "order lost to a band", Seeds: "Amend",
		File: "pkg/venue/rules.go",
		Old:  "if reference.IsZero() ||",
		New:  "if PLANTED || reference.IsZero() ||",
	},
	{
		Name: "the position limit ignores open orders", CaughtBy: Simulation, Says: "position limit passed",
		File: "services/fsm/desk/position.go",
		Old:  "added := p.terms.BaseQty()",
		New:  "if PLANTED { held = book.Exposure{Qty: held.Qty} }\nadded := p.terms.BaseQty()",
	},
	{
		Name: "the open-order limit is one too high", CaughtBy: Simulation, Says: "open-order limit passed",
		File: "services/fsm/desk/limits.go",
		Old:  "open >= limits.OpenOrders",
		New:  "open >= limits.OpenOrders && !(PLANTED && open == limits.OpenOrders)",
	},
	{
		Name: "an acknowledged amend counts as applied", CaughtBy: Simulation, Says: "is APPLIED as", Seeds: "Perpetual",
		File: "pkg/core/order/calls.go",
		Old:  "d.note(in.CallAccepted)",
		New:  "if PLANTED && in.Action == model.Resize {\nd.note(d.amendedInPlace(d.Amend.Key, legTerms{d.resizeTo(), d.Amend.Price}, d.env.VenueNow))\nreturn nil\n}\nd.note(in.CallAccepted)",
	},
	{
		Name: "a forgotten order counts as never placed", CaughtBy: Simulation, Says: "as never placed, but the venue has it", Seeds: "Perpetual", With: "mute-stream",
		File: "pkg/core/order/calls.go",
		Old:  `case place.AcceptedAs != "" || in.Forgotten:`,
		New:  `case (place.AcceptedAs != "" || in.Forgotten) && !PLANTED:`,
	},
	{
		Name: "funding is booked each time it is told", CaughtBy: Simulation, Says: "wrong position", Seeds: "Perpetual", With: "crash-reconciler",
		File: "services/fsm/desk/perpetuals.go",
		Old:  "d.decided(entry.Name()) == nil {",
		New:  "d.decided(entry.Name()) == nil || PLANTED {",
	},
	{
		Name: "a restore does not wait for REST", CaughtBy: Simulation, Says: "duplicate order", Seeds: "Rollback", With: "restore",
		File: "pkg/core/account/settings.go",
		Old:  "return s.LagAllowance\n",
		New:  "if PLANTED { return 0 }\nreturn s.LagAllowance\n",
	},
	{
		Name: "the end of a search is not recorded", CaughtBy: Simulation, Says: "recovery never ends", Seeds: "Rollback", With: "restore",
		File: "pkg/core/book/progress.go",
		Old:  "if pass.Recovered {",
		New:  "if pass.Recovered && !PLANTED {",
	},
	{
		Name: "a copy does not wait for REST", CaughtBy: Simulation, Says: "duplicate order", Seeds: "Rollback", With: "copy",
		File: "services/fsm/desk/gaps.go",
		Old:  `if in.Suspicion != "" &&`,
		New:  `if !PLANTED && in.Suspicion != "" &&`,
	},
	{
		Name: "a start does not read the order history", CaughtBy: Simulation, Says: "duplicate order", Seeds: "Rollback", With: "snapshot",
		File: "services/fsm/desk/listings.go",
		Old:  "if d.lacks(row.GetClientOrderId()) {",
		New:  "if d.lacks(row.GetClientOrderId()) && !PLANTED {",
	},
	{
		Name: "a restart forgets a gap that was not checked", CaughtBy: Simulation, Says: "duplicate order", Seeds: "Rollback", With: "copy",
		File: "pkg/core/book/gaps.go",
		Old:  "if gaps == nil {\n\t\treturn &model",
		New:  "if gaps == nil || PLANTED {\nreturn &model",
	},
}

// For returns the faults that a check must catch.
func For(check Check) (faults []Fault) {
	for _, fault := range Faults {
		if fault.CaughtBy == check {
			faults = append(faults, fault)
		}
	}
	return faults
}
