package simulation

import (
	"errors"
	"strconv"
	"time"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim/exchange"
	"github.com/truefill/truefill/pkg/venue"
)

// These are the Binance adapter's.
const (
	replyTimeout = 12 * time.Second
	readTimeout  = 5 * time.Second
	cancelSuffix = "-c"
)

// call is one request on its way to the venue and back. It gets exactly one answer.
type call struct {
	*fsmProcess
	request  *venue.Request
	market   *exchange.Market
	timesOut time.Duration
}

func (p *fsmProcess) send(request *venue.Request) {
	p.checker.sent(request)
	p.awaited++
	c := &call{fsmProcess: p, request: request, market: p.venue.market(request.Terms.GetSymbol())}
	p.later(p.upTo(time.Millisecond)+p.delay(p.weather.slowOutbox), func() {
		if answer, stopped := p.venue.outbox.Check(request, p.Now(), p.venue.measuredNow()); stopped {
			c.deliver(answer)
			return
		}
		p.pass(atTheWire, c.leave)
	})
}

func (c *call) deliver(answer venue.Answer) {
	answer.Request = c.request
	if c.trace != nil {
		c.tracef("answer %s cancel=%t attempt=%d outcome=%d %s", c.request.OrderID, c.request.Action == pb.Cancel, c.request.Attempt, answer.Outcome, answer.Refusal.GetCode())
	}
	c.answers = append(c.answers, answer)
	c.wake()
}

func (c *call) leave() {
	c.timesOut = c.elapsed + replyTimeout
	c.wait(c.toVenue()+c.delay(c.weather.slowRequests), c.arrive)
}

// wait lets time pass at the venue's end, and gives up on the answer if that is too long.
func (c *call) wait(delay time.Duration, then func()) {
	if c.elapsed+delay > c.timesOut {
		c.neverAnswer()
	}
	c.after(delay, then)
}

func (c *call) neverAnswer() {
	if c.timesOut > 0 {
		c.later(c.timesOut-c.elapsed, func() { c.deliver(unknown("no reply in time")) })
		c.timesOut = 0
	}
}

func (c *call) reply(answer venue.Answer) {
	c.wait(c.toVenue()+c.delay(c.weather.slowReplies), func() {
		if c.timesOut > 0 {
			c.resume(func() { c.deliver(answer) })
		}
	})
}

func unknown(why string) venue.Answer {
	return venue.Answer{Outcome: venue.Unknown, Refusal: pb.Refuse(pb.CodeVenueUnavailable, "%s", why)}
}

func failed(code string, retryable bool, retryAt time.Time) venue.Answer {
	return venue.Answer{Outcome: venue.Failed, RetryAt: retryAt, Refusal: &pb.Refusal{Code: code, Message: code, By: pb.ByVenue, Retryable: retryable}}
}

func (c *call) arrive() {
	x, class := c.venue.x, exchange.PlaceCall
	if c.request.Action == pb.Cancel {
		class = exchange.CancelCall
	}
	now := venueTime(x.Now())
	switch met := x.Gate(class, c.market); {
	case met == exchange.RateLimit || met == exchange.Ban:
		c.reply(failed(pb.CodeRateLimited, true, c.Now().Add(x.Delay(met))))
	case met.Silent() && !met.Executes():
		c.neverAnswer()
	case met != exchange.HoldCancels && !met.Executes():
		c.reply(unknown(met.Info().Name))
	case now.After(c.request.Deadline) || c.request.SignedAt.After(now.Add(time.Second)):
		c.after(c.toVenue(), c.venue.measureClock)
		c.reply(failed(pb.CodeClockSkew, true, c.Now().Add(250*time.Millisecond)))
	case met == exchange.HoldCancels:
		c.after(max(0, c.timesOut-c.elapsed), func() {
			if met == exchange.HoldCancels {
				c.neverAnswer()
			}
		})
		x.Hold(func() {
			met = exchange.NoFault
			c.execute(met)
		})
	default:
		c.wait(min(c.delay(c.weather.slowEngine), c.plan.maxEngineDelay()), func() { c.execute(met) })
	}
}

func (c *call) execute(met exchange.FaultKind) {
	act := c.place
	if c.request.Action == pb.Cancel {
		act = c.cancel
	}
	answer := act()
	c.venue.flush()
	switch met {
	case exchange.NoFault:
		c.reply(answer)
	case exchange.LoseReplies:
		c.neverAnswer()
	default:
		c.reply(unknown(met.Info().Name))
	}
}

func (c *call) place() venue.Answer {
	o, err := c.venue.x.Place(c.market, exchange.NewOrder{Terms: c.venue.terms(c.request.Terms), ClientID: c.request.ClientOrderID})
	var refusal *exchange.Refusal
	switch {
	case !errors.As(err, &refusal):
	case refusal.Code == exchange.DuplicateClientID:
		return unknown(refusal.Message)
	default:
		return failed(pb.CodeVenueRejected, false, time.Time{})
	}
	c.venue.letRest(o)
	report := c.venue.report(pb.Source_REPLY, o)
	for _, trade := range c.market.AppendTrades(nil, o.ID, exchange.Latest) {
		report.Trades = append(report.Trades, c.venue.trade(c.market, trade))
	}
	return venue.Answer{Outcome: venue.Done, Report: report}
}

func (c *call) cancel() venue.Answer {
	x := c.venue.x
	id, _ := strconv.ParseInt(c.request.VenueOrderID, 10, 64)
	if id == 0 {
		o, _ := x.OrderByClientID(c.market, c.request.ClientOrderID, exchange.Latest)
		id = o.ID
	}
	c.checker.cancelArrived(c.request, c.market, id)
	o, err := x.Cancel(c.market, id, c.request.ClientOrderID+cancelSuffix)
	if err != nil {
		return failed(pb.CodeNotOpen, true, time.Time{})
	}
	return venue.Answer{Outcome: venue.Done, Report: c.venue.report(pb.Source_REPLY, o)}
}
