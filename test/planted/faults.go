package planted

// Faults lists every planted fault.
var Faults = []Fault{
	{
		Name: "blind resend", CaughtBy: Simulation, Says: "duplicate order",
		File: "pkg/order/advance.go",
		Old:  "case place.awaited():",
		New:  "case place.State == pb.Call_UNKNOWN && now.Before(d.SendBy()):\nd.start(pb.Place)\ncase place.awaited():",
	},
	{
		Name: "no snapshot after reconnect", CaughtBy: Simulation, Says: "live without a snapshot",
		File: "services/fsm/desk/stream.go",
		Old:  `d.changeStream(&pb.StreamChanged{State: pb.StreamState_VERIFYING, Session: beat.GetSession(), Reason: "newly subscribed"})`,
		New: `state := pb.StreamState_VERIFYING
			if d.book.Account.GetLastVerifiedAt() != nil { state = pb.StreamState_LIVE }
			d.changeStream(&pb.StreamChanged{State: state, Session: beat.GetSession()})`,
	},
	{
		Name: "no trade deduplication", CaughtBy: Simulation, Says: "trade counted twice",
		File: "pkg/order/reports.go",
		Old:  "case !known || booked.voided:",
		New:  "case !known || booked.trade != nil:",
	},
	{
		Name: "timeout read as rejection", CaughtBy: Simulation, Says: "as never placed, but the venue has it",
		File: "services/fsm/desk/reports.go",
		Old:  "Unknown: answer.Outcome != venue.Failed,",
		New:  "Unknown: false,",
	},
	{
		Name: "cancel shown before the venue confirms it", CaughtBy: Simulation, Says: "false ending",
		File: "pkg/order/advance.go",
		Old:  "case place.awaited():",
		New:  "case place.awaited() && !d.wantsCancel():",
	},
	{
		Name: "age never makes an order stale", CaughtBy: Simulation, Says: "unverified and unmarked",
		File: "pkg/order/order.go",
		Old:  "age.Abs() > after",
		New:  "age > 1000*after",
	},
	{
		Name: "a pass vouches for an order that left the open list", CaughtBy: Simulation, Says: "stale and unmarked",
		File: "services/reconciler/inspector/pass.go",
		Old:  "if len(open) == 0 && len(moved) == 0 {",
		New:  "if clear(open); len(moved) == 0 {",
	},
	{
		Name: "a redelivery overturns a refusal", CaughtBy: Simulation, Says: "refusal overturned",
		File: "services/fsm/desk/place.go",
		Old:  "d.decided(r.id)",
		New:  `d.decided("no such request")`,
	},
	{
		Name: "a busted trade stays booked", CaughtBy: Simulation, Says: "wrong state",
		File: "services/reconciler/inspector/trades.go",
		Old:  "denied[key.venueOrderID] = true",
		New:  "_ = key",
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
