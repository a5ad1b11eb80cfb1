package simulation

import (
	"math/rand/v2"
	"time"
)

var epoch = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

// clock is the event loop. Events at one moment run in the order that they were scheduled.
type clock struct {
	elapsed   time.Duration
	scheduled uint64
	// queue is a binary heap. container/heap would box every event.
	queue []event
}

type event struct {
	at     time.Duration
	number uint64
	run    func()
}

func (e *event) before(other *event) bool {
	return e.at < other.at || (e.at == other.at && e.number < other.number)
}

// Now is our own clock.
func (c *clock) Now() time.Time { return epoch.Add(c.elapsed) }

func (c *clock) after(delay time.Duration, run func()) {
	c.scheduled++
	c.queue = append(c.queue, event{c.elapsed + delay, c.scheduled, run})
	for q, i := c.queue, len(c.queue)-1; i > 0 && q[i].before(&q[(i-1)/2]); i = (i - 1) / 2 {
		q[i], q[(i-1)/2] = q[(i-1)/2], q[i]
	}
}

func (c *clock) every(interval time.Duration, run func()) {
	var again func()
	again = func() {
		run()
		c.after(interval, again)
	}
	c.after(interval, again)
}

// advance runs all that happens within a span.
func (c *clock) advance(span time.Duration) {
	until := c.elapsed + span
	for len(c.queue) > 0 && c.queue[0].at <= until {
		next := c.pop()
		c.elapsed = next.at
		next.run()
	}
	c.elapsed = until
}

func (c *clock) pop() event {
	first, last := c.queue[0], len(c.queue)-1
	c.queue[0], c.queue = c.queue[last], c.queue[:last]
	for q, i, child := c.queue, 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && q[child+1].before(&q[child]) {
			child++
		}
		if !q[child].before(&q[i]) {
			break
		}
		q[i], q[child] = q[child], q[i]
	}
	return first
}

// pipe is a connection: nothing overtakes what was sent before it.
type pipe struct{ lastAt time.Duration }

func (p *pipe) send(c *clock, latency time.Duration, arrive func()) {
	p.lastAt = max(p.lastAt, c.elapsed+latency)
	c.after(p.lastAt-c.elapsed, arrive)
}

// dice is a run's only source of chance.
type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 0))} }

func (d dice) chance(probability float64) bool { return probability > 0 && d.Float64() < probability }

func (d dice) between(least, most time.Duration) time.Duration {
	return least + time.Duration(d.Int64N(int64(most-least)+1))
}

// upTo is as likely to be thousandths of most as to be tenths, since races need the short spans.
func (d dice) upTo(most time.Duration) time.Duration { return d.between(0, most>>d.IntN(10)) }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }
