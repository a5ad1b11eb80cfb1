package bench

import (
	"context"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/truefill/truefill/pkg/book"
	"github.com/truefill/truefill/pkg/ledger"
	"github.com/truefill/truefill/pkg/retry"
	"github.com/truefill/truefill/pkg/rig"
	"github.com/truefill/truefill/pkg/sim"
)

// timePublish is the yardstick for latency: the one fsync that no order can do without.
func (in *instance) timePublish(ctx context.Context, r *Result) error {
	const subject = "bench.synced"
	if _, err := in.Conn.JS.CreateStream(ctx, jetstream.StreamConfig{
		Name: "BENCH", Subjects: []string{subject}, Storage: jetstream.FileStorage,
	}); err != nil {
		return err
	}
	payload := make([]byte, 160)
	var times []time.Duration
	for range idleOrders {
		started := time.Now()
		if _, err := in.Conn.JS.Publish(ctx, subject, payload); err != nil {
			return err
		}
		times = append(times, time.Since(started))
		retry.Sleep(ctx, idleGap) // As between the orders that it is compared with.
	}
	r.SyncedPublishP50 = percentile(times, 50).Microseconds()
	return nil
}

func (in *instance) timeIdleOrders(ctx context.Context, r *Result) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	calledAt := map[string]time.Time{}
	for n := range int64(idleOrders) {
		called := time.Now()
		order, err := in.fill(ctx, idleKey, n)
		if err != nil {
			return err
		}
		calledAt[order.GetLegs()[0].GetClientOrderId()] = called
		retry.Sleep(ctx, idleGap)
	}
	var times []time.Duration
	for id, called := range calledAt {
		order, err := in.Sim.Order(ctx, sim.Ref{Order: id})
		if err != nil {
			return err
		}
		times = append(times, time.UnixMicro(order.ReceivedAt).Sub(called))
	}
	r.IntentToWireP50, r.IntentToWireP99 = percentile(times, 50).Microseconds(), percentile(times, 99).Microseconds()
	return nil
}

func (in *instance) timeReplay(ctx context.Context, r *Result) (err error) {
	started := time.Now()
	if r.Events, err = book.Replay(ctx, in.Conn, rig.Account); err != nil {
		return err
	}
	r.ReplayEventsPerSecond = perSecond(r.Events, time.Since(started))

	started = time.Now()
	if err := ledger.Read(ctx, in.Conn, rig.Account, func([]byte) error { return nil }); err != nil {
		return err
	}
	r.RawReadEventsPerSecond = perSecond(r.Events, time.Since(started))
	return nil
}

// percentile is by nearest rank.
func percentile(times []time.Duration, p int) time.Duration {
	slices.Sort(times)
	return times[(len(times)*p+99)/100-1]
}
