package exchange

import "strings"

// History is stored without pointers, so that the garbage collector never walks
// it, and in chunks, so that growing it never copies it.

const chunkSize = 1024

// series is an append-only list whose items are numbered from 1; 0 stands for none.
type series[T any] struct {
	chunks []*[chunkSize]T
	last   int64
}

func (s *series[T]) add(item T) int64 {
	if s.last%chunkSize == 0 {
		s.chunks = append(s.chunks, new([chunkSize]T))
	}
	s.last++
	*s.at(s.last) = item
	return s.last
}

func (s *series[T]) at(n int64) *T { return &s.chunks[(n-1)/chunkSize][(n-1)%chunkSize] }

func (s *series[T]) has(n int64) bool { return n >= 1 && n <= s.last }

// countUpTo returns how many items are no later than moment. Items are in time order.
func (s *series[T]) countUpTo(moment Time, timeOf func(*T) Time) int64 {
	low, high := int64(0), s.last
	for low < high {
		if middle := (low + high + 1) / 2; timeOf(s.at(middle)) <= moment {
			low = middle
		} else {
			high = middle - 1
		}
	}
	return low
}

const textChunkSize = 1 << 15

// text locates a client id in a texts.
type text struct {
	chunk      uint32
	start, end uint16
}

type texts struct{ chunks []*strings.Builder }

func (t *texts) add(s string) text {
	if len(t.chunks) == 0 || t.chunks[len(t.chunks)-1].Len()+len(s) > textChunkSize {
		t.chunks = append(t.chunks, new(strings.Builder))
		t.chunks[len(t.chunks)-1].Grow(textChunkSize)
	}
	chunk := t.chunks[len(t.chunks)-1]
	start := chunk.Len()
	chunk.WriteString(s)
	return text{chunk: uint32(len(t.chunks) - 1), start: uint16(start), end: uint16(chunk.Len())}
}

func (t *texts) get(ref text) string { return t.chunks[ref.chunk].String()[ref.start:ref.end] }

type orderRecord struct {
	Terms
	State
	clientID, cancelID       text
	received, created, ended Time
	lastTrade, lastAmend     uint32
	sameHash                 uint32 // The previous order whose client id hashes as this one's does.
}

// amendRecord keeps what an amend replaced, for queries about the past.
type amendRecord struct {
	at       Time
	oldQty   Amount
	newID    text
	previous uint32 // The same order's amend before this one.
}

type tradeRecord struct {
	Trade
	busted   Time
	previous uint32 // The same order's trade before this one.
}

// visible reports whether the trade was in the history at a moment.
func (t *tradeRecord) visible(asOf Time) bool {
	return t.At <= asOf && (t.busted == 0 || t.busted > asOf)
}

// update notes that one call changed an order.
type update struct {
	at    Time
	order int64
}

type orderKey struct{ market, order uint32 }

func createdAt(o *orderRecord) Time { return o.created }
func tradedAt(t *tradeRecord) Time  { return t.At }
func updatedAt(u *update) Time      { return u.at }
