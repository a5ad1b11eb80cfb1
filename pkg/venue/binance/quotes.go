package binance

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

const (
	// maxNamed bounds the symbols in one URL. Past it, all the venue's are read, for the same weight.
	maxNamed = 100
	// unlistedRounds is how many quiet periods a symbol that the venue lacks is left out for.
	unlistedRounds = 6
)

// quoter is one run of Quotes. The stream sends only changes, so its silence
// proves nothing: REST gives each first quote, and confirms the quiet ones.
type quoter struct {
	*Client
	board *venue.Board
	// listed signals that REST has found a symbol, and stale that one is due sooner than it was.
	listed, stale chan struct{}

	mu     sync.Mutex
	quoted map[string]*quoted // By Binance's name.
}

type quoted struct {
	symbol string
	listed bool
	// reread survives a read that was already under way when the subscription began.
	reread bool
	// streamedAt is when the stream last spoke of it, and dueAt when REST is next asked.
	streamedAt, dueAt time.Time
}

// Quotes keeps the board's wanted symbols current until ctx ends, and then withdraws them.
func (c *Client) Quotes(ctx context.Context, board *venue.Board) {
	q := &quoter{Client: c, board: board, listed: make(chan struct{}, 1), stale: make(chan struct{}, 1), quoted: map[string]*quoted{}}
	var running sync.WaitGroup
	running.Go(func() { q.keepStream(ctx) })
	q.keepPolling(ctx)
	running.Wait()
	c.transport.CloseIdleConnections()
	for _, s := range q.quoted {
		board.Set(s.symbol, nil)
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (q *quoter) keepPolling(ctx context.Context) {
	tick := time.NewTicker(q.timing.quiet / 10)
	defer tick.Stop()
	q.adopt()
	for warned := false; ctx.Err() == nil; {
		if names := q.due(time.Now()); len(names) > 0 {
			err := q.poll(ctx, names)
			if err != nil && !warned && ctx.Err() == nil {
				q.log.Warn("cannot confirm Binance's quotes; the quiet ones are withdrawn", "error", err)
			}
			warned = err != nil
		}
		select {
		case <-ctx.Done():
		case <-q.board.Changed():
			q.adopt()
		case <-q.stale:
		case <-tick.C:
		}
	}
}

// adopt takes on the symbols that are newly wanted. They are due at once.
func (q *quoter) adopt() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, symbol := range q.board.Wanted() {
		if name := q.symbols.theirs(symbol); q.quoted[name] == nil {
			q.quoted[name] = &quoted{symbol: symbol}
		}
	}
}

// due names what to read now. Those that are nearly due go along, so that one call serves all.
func (q *quoter) due(now time.Time) (names []string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	needed := false
	for name, s := range q.quoted {
		needed = needed || s.reread || !s.dueAt.After(now)
		if s.reread || s.dueAt.Sub(now) < q.timing.quiet/2 {
			names, s.reread = append(names, name), false
		}
	}
	if !needed {
		return nil
	}
	return names
}

func (q *quoter) poll(ctx context.Context, names []string) error {
	asked := time.Now()
	quotes, err := q.readQuotes(ctx, names, asked)
	if refusal, _ := errors.AsType[*pb.Refusal](err); errors.Is(err, venue.ErrUnknownSymbol) || refusal.GetCode() == pb.CodeVenueRejected {
		// One unlisted or ill-formed symbol fails the whole call, and the venue does not say which.
		quotes, err = q.readQuotes(ctx, nil, asked)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, name := range names {
		s := q.quoted[name]
		if s.streamedAt.After(asked) {
			continue
		}
		quote, listed := quotes[name]
		q.board.Set(s.symbol, quote)
		switch {
		case err != nil:
			s.dueAt = time.Now().Add(q.timing.quiet / 4)
		case !listed:
			s.dueAt = asked.Add(unlistedRounds * q.timing.quiet)
		default:
			s.dueAt = asked.Add(q.timing.quiet)
			if !s.listed {
				s.listed = true
				signal(q.listed)
			}
		}
	}
	return err
}

// readQuotes reads the named symbols or, given none, all.
func (q *quoter) readQuotes(ctx context.Context, names []string, asked time.Time) (map[string]*pb.Quote, error) {
	e, query := getQuotes, form(nil)
	switch {
	case len(names) == 1:
		e = getQuote
		query.text("symbol", names[0])
	case len(names) > 1 && len(names) <= maxNamed:
		list, err := json.Marshal(names)
		if err != nil {
			return nil, err
		}
		query.text("symbols", string(list))
	}
	// Orders are refused without a quote, so quotes rank with them.
	body, err := q.get(ctx, venue.Place, e, query)
	if err != nil {
		return nil, err
	}
	if e == getQuote {
		body = fmt.Appendf(nil, "[%s]", body)
	}
	return readTickers(body, asked)
}

// readTickers returns quotes by Binance's name. A symbol that is listed but has no usable quote has nil.
func readTickers(body []byte, at time.Time) (map[string]*pb.Quote, error) {
	var s scanner
	quotes := map[string]*pb.Quote{}
	err := s.rows(body, func(func() []byte) {
		row := scanTicker(&s)
		quotes[row.symbol.text(venue.MaxName)] = row.quote(at)
	})
	if err != nil {
		return nil, fmt.Errorf("the venue's quotes cannot be read: %w", err)
	}
	return quotes, nil
}

// tickerRow gathers a row of bookTicker, or any message of a market stream.
type tickerRow struct{ symbol, bid, ask, event, id, problem value }

func scanTicker(s *scanner) (t tickerRow) {
	for open := s.open('{'); open && s.more(); {
		switch name, v := s.name(), s.value(); string(name) {
		case "symbol", "s":
			t.symbol = v
		case "bidPrice", "b":
			t.bid = v
		case "askPrice", "a":
			t.ask = v
		case "e":
			t.event = v
		case "id":
			t.id = v
		case "error", "msg":
			t.problem = v
		}
	}
	return t
}

// quote is nil if a side of the book is empty, as during a halt, or the prices make no sense.
func (t *tickerRow) quote(at time.Time) *pb.Quote {
	var c converter
	bid, ask := c.positive("bid", t.bid), c.positive("ask", t.ask)
	if c.err != nil || bid.GreaterThan(ask) {
		return nil
	}
	return &pb.Quote{Bid: bid.String(), Ask: ask.String(), At: pb.At(at)}
}
