package binance

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/truefill/truefill/pkg/sim/exchange"
)

const maxStreams = 1024

// feed is a socket's market streams.
type feed struct {
	combined bool // Each event is wrapped with the name of its stream.
	streams  []marketStream
}

type marketStream struct {
	name   string
	market *exchange.Market // Nil for a name that Binance would take, and send nothing for.
	price  exchange.Amount  // When last looked at.
}

// feedAt returns the feed that a URL asks for, or nil if it is not a market stream's.
func (s *Server) feedAt(u *url.URL) *feed {
	root, names, _ := strings.Cut(strings.TrimPrefix(u.Path, "/"), "/")
	if root != "ws" && root != "stream" {
		return nil
	}
	f := &feed{combined: root == "stream"}
	if f.combined {
		names = u.Query().Get("streams")
	}
	if !s.follow(f, strings.FieldsFunc(names, func(c rune) bool { return c == '/' })) {
		return nil
	}
	return f
}

// follow adds streams to a feed, unless that would be too many. They are silent until begin.
func (s *Server) follow(f *feed, names []string) bool {
	streams := slices.Clone(f.streams)
	for _, name := range names {
		if slices.ContainsFunc(streams, func(other marketStream) bool { return other.name == name }) {
			continue
		}
		if len(streams) == maxStreams {
			return false
		}
		stream := marketStream{name: name}
		if symbol, ok := strings.CutSuffix(name, "@bookTicker"); ok && symbol == strings.ToLower(symbol) {
			stream.market = s.markets[strings.ToUpper(symbol)]
		}
		streams = append(streams, stream)
	}
	f.streams = streams
	return true
}

// begin starts the new streams from the present price, which is not sent: only changes are. It needs the lock.
func (f *feed) begin() {
	if f == nil {
		return
	}
	for i := range f.streams {
		if stream := &f.streams[i]; stream.market != nil && stream.price == 0 {
			stream.price = stream.market.Price
		}
	}
}

func (s *Server) serveFeedFrame(c *socket, frame []byte) {
	var request struct {
		Method string          `json:"method"`
		Params []string        `json:"params"`
		ID     json.RawMessage `json:"id"`
	}
	err := json.Unmarshal(frame, &request)
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.severed.Load() {
		return
	}
	f, b := c.feed, s.frame[:0]
	refuse := func(code int, message string) out {
		return b.failure(&failure{code: code, message: message})
	}
	switch {
	case err != nil:
		b = refuse(3, "Invalid JSON: "+err.Error())
	case request.Method == "SUBSCRIBE" && !s.follow(f, request.Params):
		b = refuse(4, "Too many subscriptions")
	case request.Method == "SUBSCRIBE":
		f.begin()
		b = b.raw(`{"result":null`)
	case request.Method == "UNSUBSCRIBE":
		f.streams = slices.DeleteFunc(f.streams, func(stream marketStream) bool { return slices.Contains(request.Params, stream.name) })
		b = b.raw(`{"result":null`)
	case request.Method == "LIST_SUBSCRIPTIONS":
		b = b.raw(`{"result":[`)
		for _, stream := range f.streams {
			b = b.next().text("", stream.name)
		}
		b = b.raw("]")
	default:
		b = refuse(2, "Invalid request: unknown variant, expected one of SUBSCRIBE, UNSUBSCRIBE, LIST_SUBSCRIPTIONS")
	}
	s.frame = b.raw(`,"id":`).raw(cmp.Or(string(request.ID), "null")).raw("}")
	c.send(s.frame)
}

// publishQuotes sends each price that has changed to those who follow it.
func (s *Server) publishQuotes() {
	if s.quotedMoves == s.x.Moves() {
		return
	}
	s.quotedMoves = s.x.Moves()
	for _, c := range s.sockets {
		if c.feed == nil || c.severed.Load() {
			continue
		}
		for i := range c.feed.streams {
			stream := &c.feed.streams[i]
			m := stream.market
			if m == nil || m.Price == stream.price {
				continue
			}
			if stream.price = m.Price; s.x.Listed(m) && !s.x.Strikes(exchange.MuteQuotes, m) {
				s.sendOnFeed(c, stream.name, out(nil).int(`{"u":`, s.quotedMoves).symbol(`,"s":`, m).
					amount(`,"b":`, m.Price).amount(`,"B":`, m.MaxQty).amount(`,"a":`, m.Price).amount(`,"A":`, m.MaxQty).raw("}"))
			}
		}
	}
}

func (s *Server) sendOnFeed(c *socket, stream string, event out) {
	if c.feed.combined {
		event = append(s.frame[:0].text(`{"stream":`, stream).raw(`,"data":`), event...).raw("}")
	}
	c.send(event)
}
