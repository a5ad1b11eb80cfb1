package fsm

import (
	"context"
	"log/slog"

	"github.com/truefill/truefill/pkg/pb"
)

// Warnings about orders are limited to this many a second, after a first burst. The ledger has them all.
const warningRate, warningBurst = 1, 20

// logEvents warns of doubts, anomalies and divergences and, at the debug level, logs every event of an order.
func (w *writer) logEvents(ctx context.Context, record *pb.Record) {
	debug := w.log.Enabled(ctx, slog.LevelDebug)
	for _, e := range record.GetEvents() {
		level, message := slog.LevelDebug, "recorded an event"
		if warning := warningFor(e); warning != "" && w.warnings.Allow() {
			level, message = slog.LevelWarn, warning
		} else if !debug || e.GetOrderId() == "" {
			continue
		}
		attrs := []slog.Attr{slog.String("event", e.KindName())}
		for _, attr := range [][2]string{{"code", codeOf(e)}, {"order_id", e.GetOrderId()}, {"trace_id", pb.TraceID(traceparentOf(e, w.book))}} {
			if attr[1] != "" {
				attrs = append(attrs, slog.String(attr[0], attr[1]))
			}
		}
		w.log.LogAttrs(ctx, level, message, attrs...)
	}
}

func warningFor(e *pb.Event) string {
	switch e.GetKind().(type) {
	case *pb.Event_PlaceInDoubt, *pb.Event_CancelInDoubt, *pb.Event_ResizeInDoubt:
		return "an attempt's outcome is unknown, and is being looked up"
	case *pb.Event_Anomaly:
		return "the venue said something that fits no rule"
	case *pb.Event_Diverged:
		return "the ledger and the venue disagreed"
	case *pb.Event_Parked:
		return "parked a message that could not be handled"
	}
	return ""
}
