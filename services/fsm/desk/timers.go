package desk

import (
	"container/heap"
	"time"

	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
)

// Timed reports whether an order or a guard waits for a moment to come, so that a Tick should come often.
func (d *Desk) Timed() bool {
	return len(d.timers.due) > 0 || d.watch.waiting() || len(d.book.Account.Guards)+len(d.book.Account.Flattens) > 0
}

// tick does the work that is left over or has come due, until the record is full.
func (d *Desk) tick() {
	for ; len(d.inherited) > 0 && !d.full(); d.inherited = d.inherited[1:] {
		if entry := d.book.Get(d.inherited[0]); entry != nil {
			d.inform(entry.ID, entry, order.Takeover{})
			d.schedule(entry)
		}
	}
	for ; len(d.reopened) > 0 && !d.full(); d.reopened = d.reopened[1:] {
		if entry := d.book.Get(d.reopened[0]); entry != nil {
			d.inform(entry.ID, entry, order.Reopened{})
		}
	}
	d.sweep()
	for ; len(d.backlog) > 0 && !d.full(); d.backlog = d.backlog[1:] {
		d.sharesHeld = d.backlog[0].Source == model.FromREST
		d.route(d.backlog[0])
	}
	d.shareHeld()
	d.tickGaps()
	for !d.full() {
		owner, due := d.timers.pop(d.env.Now)
		if !due {
			break
		}
		d.wake(owner)
	}
	d.watchHeartbeat()
	if !d.Busy() { // A heartbeat may be among the input that is waiting.
		d.watchGuards()
	}
}

// wake lets time act on the owner of a timer that has come due.
func (d *Desk) wake(owner model.Owner) {
	d.wakeWatch(owner)
	if entry := d.book.Get(model.OrderID(owner.ID)); entry != nil && owner.Kind == model.OrderOwner {
		d.noticeSilence(entry.Order)
		if _, refusal := d.decide(entry.ID, entry, order.Tick{}); refusal == nil {
			d.schedule(entry)
		}
	}
}

// timers holds at most one live timer for each owner: its earliest.
type timers struct {
	queue timerHeap
	due   map[model.Owner]int64
}

type timer struct {
	due   int64
	owner model.Owner
}

func (t *timers) schedule(owner model.Owner, at time.Time) {
	if at.IsZero() {
		delete(t.due, owner)
		return
	}
	if due, set := t.due[owner]; set && due <= at.UnixNano() {
		return
	}
	if t.due == nil {
		t.due = map[model.Owner]int64{}
	}
	t.due[owner] = at.UnixNano()
	heap.Push(&t.queue, timer{at.UnixNano(), owner})
	if len(t.queue) > 4*len(t.due)+maxDeadTimers {
		t.dropDead()
	}
}

// maxDeadTimers is how many timers may outlive their use in any case. Nearly every order is answered before its own is due.
const maxDeadTimers = 1024

func (t *timers) dropDead() {
	clear(t.queue)
	t.queue = t.queue[:0]
	for owner, due := range t.due {
		t.queue = append(t.queue, timer{due, owner})
	}
	heap.Init(&t.queue)
}

func (t *timers) pop(now time.Time) (owner model.Owner, found bool) {
	for len(t.queue) > 0 && t.queue[0].due <= now.UnixNano() {
		if next, _ := heap.Pop(&t.queue).(timer); t.due[next.owner] == next.due {
			delete(t.due, next.owner)
			return next.owner, true
		}
	}
	return model.Owner{}, false
}

type timerHeap []timer

func (h timerHeap) Len() int      { return len(h) }
func (h timerHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

func (h timerHeap) Less(i, j int) bool {
	return h[i].due < h[j].due || (h[i].due == h[j].due && h[i].owner.ID < h[j].owner.ID)
}

func (h *timerHeap) Push(x any) {
	next, _ := x.(timer)
	*h = append(*h, next)
}

func (h *timerHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
