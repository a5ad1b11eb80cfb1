package fsm

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/truefill/truefill/pkg/pb"
)

var (
	byAccount = []string{"account"}

	eventsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "truefill_ledger_events_total", Help: "Events appended to the ledger.",
	}, byAccount)
	anomaliesTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "truefill_anomalies_total", Help: "Venue facts that fitted no rule.",
	}, byAccount)
	divergencesTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "truefill_divergences_total", Help: "Disagreements with the venue beyond an ordinary race.",
	}, byAccount)
	unsettledOrders = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "truefill_unsettled_orders", Help: "Orders that are open, disputed or missing fills.",
	}, byAccount)
	appendSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "truefill_ledger_append_seconds", Help: "Time for one synced append.",
		Buckets: prometheus.ExponentialBuckets(100e-6, 2, 15),
	}, byAccount)
)

type metrics struct {
	events, anomalies, divergences prometheus.Counter
	unsettled                      prometheus.Gauge
	appends                        prometheus.Observer
}

func newMetrics(account string) metrics {
	return metrics{
		events: eventsTotal.WithLabelValues(account), anomalies: anomaliesTotal.WithLabelValues(account),
		divergences: divergencesTotal.WithLabelValues(account), unsettled: unsettledOrders.WithLabelValues(account),
		appends: appendSeconds.WithLabelValues(account),
	}
}

func (m metrics) appended(record *pb.Record, took time.Duration) {
	m.appends.Observe(took.Seconds())
	m.events.Add(float64(len(record.GetEvents())))
	for _, e := range record.GetEvents() {
		switch e.GetKind().(type) {
		case *pb.Event_Anomaly:
			m.anomalies.Inc()
		case *pb.Event_Diverged:
			m.divergences.Inc()
		}
	}
}
