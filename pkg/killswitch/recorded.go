package killswitch

import (
	"context"
	"time"

	"github.com/truefill/truefill/pkg/ids"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/retry"
)

// reading is one result of Options.Recorded.
type reading struct {
	orders []*pb.Report
	err    error
}

// readRecords reads our own records now, and again after the watch, when an order that was in
// flight has arrived or never will. No cancel waits for it. The channel is closed after the last reading.
func (r *run) readRecords(ctx context.Context, watchUntil time.Time) <-chan reading {
	if r.Recorded == nil {
		return nil
	}
	readings := make(chan reading, 2)
	read := func() {
		orders, err := r.Recorded(ctx)
		readings <- reading{orders, err}
	}
	go func() {
		defer close(readings)
		if read(); !r.DryRun && r.Watch > 0 && retry.Sleep(ctx, time.Until(watchUntil)) {
			read()
		}
	}()
	return readings
}

// takeRecorded adds the orders that no listing has shown. They are cancelled by
// client id alone, as a venue that was reset has given their venue ids to others.
func (r *run) takeRecorded(next reading, more bool) {
	if !more {
		r.readings = nil
		return
	}
	r.recordsErr = next.err
	known := make(map[string]bool, len(r.targets))
	for _, t := range r.targets {
		known[t.report.GetClientOrderId()] = true
	}
	for _, report := range next.orders {
		id := report.GetClientOrderId()
		if _, _, ours := ids.ParseClient(r.Prefix, id); ours && !known[id] {
			r.targets[unlistedKey(report)] = &target{report: report, why: "open in the ledger, though the venue does not list it"}
		}
	}
}

func unlistedKey(report *pb.Report) orderKey {
	return orderKey{symbol: report.GetSymbol(), clientOrderID: report.GetClientOrderId()}
}
