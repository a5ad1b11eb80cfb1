package binance

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/socket"
)

const (
	// A market stream that is sent more than 5 messages in a second, pings included, is cut off.
	subscribeGap  = 600 * time.Millisecond
	maxSubscribed = 200 // In one message.
)

// keepStream keeps a market stream up, from the moment that there is something to follow.
func (q *quoter) keepStream(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-q.listed:
	}
	var backoff socket.Backoff
	for warned := false; backoff.Wait(ctx); {
		conn, err := q.dial(ctx, q.hosts.MarketURL, 0)
		if err != nil {
			if !warned && ctx.Err() == nil {
				q.log.Warn("cannot open Binance's market stream; quotes come from REST while there is none", "error", err)
			}
			warned = true
			continue
		}
		warned = false
		q.follow(ctx, conn)
		q.log.Debug("the market stream ended", "reason", conn.Err())
	}
}

// follow reads one connection until it ends.
func (q *quoter) follow(ctx context.Context, conn *socket.Socket) {
	defer conn.CloseWith(ctx)()
	confirmed, subscribing := make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(subscribing)
		q.keepSubscribed(conn, confirmed)
	}()
	defer func() { <-subscribing }()
	var s scanner
	for {
		message, err := conn.Next()
		if err != nil {
			return
		}
		s.reset(message)
		switch row := scanTicker(&s); {
		case s.finish() != nil:
			conn.Close(fmt.Errorf("a message cannot be read: %w", s.finish()))
		case row.problem != nil:
			conn.Close(fmt.Errorf("the venue refused a subscription: %s", row.problem.text(venue.MaxMessage)))
		case row.event.is("serverShutdown"):
			conn.Close(errShutdown)
		case row.id != nil:
			signal(confirmed)
		default:
			q.streamed(&row)
		}
	}
}

func (q *quoter) streamed(row *tickerRow) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if s := q.quoted[string(row.symbol.bytes())]; s != nil {
		s.streamedAt = time.Now()
		s.dueAt = s.streamedAt.Add(q.timing.quiet)
		q.board.Set(s.symbol, row.quote(s.streamedAt))
	}
}

// keepSubscribed subscribes to each symbol that REST has found, one message at a time.
func (q *quoter) keepSubscribed(conn *socket.Socket, confirmed <-chan struct{}) {
	subscribed := map[string]bool{}
	for id := 1; ; id++ {
		names := q.unsubscribed(subscribed)
		if len(names) == 0 {
			if !await(conn, q.listed) {
				return
			}
			continue
		}
		streams := make([]string, len(names))
		for i, name := range names {
			streams[i], subscribed[name] = strings.ToLower(name)+"@bookTicker", true
		}
		message, _ := json.Marshal(map[string]any{"method": "SUBSCRIBE", "params": streams, "id": id}) // The names came out of JSON.
		conn.Queue(message)
		conn.Flush()
		if !await(conn, confirmed) {
			return
		}
		q.reread(names)
		if !await(conn, time.After(subscribeGap)) {
			return
		}
	}
}

// await reports whether c delivered while the connection was of use. One that is due is closed: REST bridges the gap.
func await[T any](conn *socket.Socket, c <-chan T) bool {
	select {
	case <-c:
		return true
	case <-conn.Due():
		conn.Close(errRetired)
	case <-conn.Life().Done():
	}
	return false
}

func (q *quoter) unsubscribed(subscribed map[string]bool) (names []string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for name, s := range q.quoted {
		if s.listed && !subscribed[name] && len(names) < maxSubscribed {
			names = append(names, name)
		}
	}
	return names
}

// reread has REST asked again, since a change just before the subscription is never sent.
func (q *quoter) reread(names []string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, name := range names {
		q.quoted[name].reread = true
	}
	signal(q.stale)
}
