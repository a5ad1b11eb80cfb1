package binance

import (
	"testing"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim"
	"github.com/truefill/truefill/pkg/venue"
)

// BenchmarkPlaceAndReply covers a filled order's whole path but for the socket.
func BenchmarkPlaceAndReply(b *testing.B) {
	t := offline(b).newTrader()
	t.deliver = func(a venue.Answer) {
		if a.Outcome != venue.Done {
			b.Fatal(a.Refusal)
		}
	}
	r := t.buy("0.3", "60000")
	r.ClientOrderID = ourID
	reply := []byte(`{"id":2,"status":200,"result":` + filledOrder + `}`)
	l := &link{calls: map[int64]call{}}
	var f frame
	b.ReportAllocs()
	for b.Loop() {
		t.Send(r)
		ticket, _ := t.admit(t.outbox.Next(false), r.SignedAt, r.SignedAt)
		l.calls[2] = call{request: r, ticket: ticket}
		t.framer.order(2, r, t.symbols.theirs(r.Terms.GetSymbol()), false)
		t.receive(l, &f, reply)
	}
}

// BenchmarkFilledOrders goes over a real socket, and so includes the simulator's work.
func BenchmarkFilledOrders(b *testing.B) {
	server, err := sim.Start(sim.Options{})
	check(b, err)
	b.Cleanup(func() { _ = server.Close() })
	credentials := server.Credentials()
	c, err := New(Config{RESTURL: server.URL(), WSURL: server.WebSocketURL(), APIKey: credentials.APIKey, Secret: credentials.APISecret})
	check(b, err)
	d := trade(b, c).connected()
	const inFlight = 512
	for range inFlight {
		d.Send(d.buy("0.001", ""))
	}
	for b.Loop() {
		equal(b, (<-d.answers).Outcome, venue.Done)
		d.Send(d.buy("0.001", ""))
	}
}

type counter struct {
	venue.StreamHandler
	reports int
}

func (c *counter) Reports(reports []*pb.Report) { c.reports += len(reports) }

func BenchmarkStreamFill(b *testing.B) {
	var to counter
	r := eventReader{stream: &stream{Client: offline(b), to: &to}}
	message, ctx := []byte(fillEvent), b.Context()
	b.ReportAllocs()
	for b.Loop() {
		_ = r.receive(ctx, message)
		r.flush()
	}
	equal(b, to.reports, b.N)
}
