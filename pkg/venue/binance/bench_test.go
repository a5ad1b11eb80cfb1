package binance

import (
	"testing"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim"
	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/kit"
)

// BenchmarkPlaceAndReply covers a filled order's encoding and decoding.
func BenchmarkPlaceAndReply(b *testing.B) {
	t := offline(b).newTrading()
	batch := []*venue.Request{t.buy("0.3", "60000")}
	batch[0].ClientOrderID = ourID
	message, replies := []byte(`{"id":2,"status":200,"result":`+filledOrder+`}`), t.NewReplies()
	var reply kit.Reply
	b.ReportAllocs()
	for b.Loop() {
		t.Frame(2, batch, false)
		_, _ = replies.Scan(message)
		reply.Answers = reply.Answers[:0]
		replies.Answer(batch, &reply)
	}
	equal(b, reply.Answers[0].Outcome, venue.Done)
}

// BenchmarkFilledOrders goes over a real socket, and so includes the simulator's work.
func BenchmarkFilledOrders(b *testing.B) {
	server, err := sim.Start(sim.Options{})
	check(b, err)
	b.Cleanup(func() { _ = server.Close() })
	credentials := server.Credentials()
	c, err := New(venue.Config{RESTURL: server.URL(), WSURL: server.WebSocketURL(), APIKey: credentials.APIKey, Secret: credentials.APISecret})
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
	r, out := eventReader{Client: offline(b)}, kit.NewEvents(&to)
	message, ctx := []byte(fillEvent), b.Context()
	b.ReportAllocs()
	for b.Loop() {
		_ = r.receive(ctx, message, out)
		out.Flush()
	}
	equal(b, to.reports, b.N)
}
