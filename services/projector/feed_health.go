package projector

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/base/retry"
	"github.com/truefill/truefill/pkg/core/api"
	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
)

const (
	pulseInterval = 500 * time.Millisecond
	// endInterval is also how long a record has to be applied. Asking for the ledger's end costs the server far more than a pulse.
	endInterval = time.Second
	// quietAfter is how long the fsm may neither write nor answer, and the ledger's end go unseen.
	quietAfter = 2 * time.Second
)

// pulse is what the ledger's records cannot say: whether more should have come.
type pulse struct {
	fsmSeenAt, ledgerSeenAt time.Time
	// due is a record that has been in the ledger long enough to have been applied.
	due uint64
}

func (s *feedServer) takePulse(ctx context.Context) {
	go repeat(ctx, pulseInterval, func(ctx context.Context) {
		s.snapshots.dropUnread()
		// Balances is the cheapest call that only a working fsm answers.
		message, err := s.conn.NATS.RequestWithContext(ctx, api.Balances.Subject(s.settings.Name, ""), nil)
		if reply := new(pb.BalancesReply); err == nil && reply.UnmarshalVT(message.Data) == nil && reply.GetError() == nil {
			s.Lock()
			defer s.Unlock()
			s.pulse.fsmSeenAt = time.Now()
		}
	})
	end := s.Ledger.LastSeq
	repeat(ctx, endInterval, func(ctx context.Context) {
		if stream, err := s.conn.JS.Stream(ctx, s.Ledger.Name); err == nil {
			s.Lock()
			defer s.Unlock()
			s.pulse.due, s.pulse.ledgerSeenAt, end = end, time.Now(), stream.CachedInfo().State.LastSeq
		}
	})
}

func repeat(ctx context.Context, interval time.Duration, probe func(context.Context)) {
	for running := true; running; running = retry.Beat(ctx, interval) {
		probing, cancel := context.WithTimeout(ctx, quietAfter)
		probe(probing)
		cancel()
	}
}

// health keeps the details of a problem from strategies, as they may name another's order.
func (s *feedServer) health(reader audience) *pb.FeedHealth {
	s.Lock()
	defer s.Unlock()
	account, now := &s.Book.Account, time.Now()
	health := &pb.FeedHealth{
		Stream: cmp.Or(account.Stream.State, pb.StreamState_RECONNECTING), LastVerifiedAt: pb.At(account.LastVerifiedAt), At: pb.At(now),
	}
	add := func(holds bool, format string, args ...any) {
		if holds {
			health.Reasons = append(health.Reasons, fmt.Sprintf(format, args...))
		}
	}
	detail := func(text string) string {
		if reader != operators || text == "" {
			return ""
		}
		return ": " + text
	}
	quiet, unseen := now.Sub(s.pulse.fsmSeenAt), now.Sub(s.pulse.ledgerSeenAt)
	unverified := now.Sub(account.LastVerifiedAt)
	add(quiet > quietAfter, "the fsm has been quiet for %s", quiet.Round(time.Second))
	add(unseen > quietAfter, "the ledger has been out of reach for %s", unseen.Round(time.Second))
	add(s.tail.head().Seq < s.pulse.due, "the feed trails the ledger by %d records", s.pulse.due-s.tail.head().Seq)
	add(!s.Book.StreamLive(), "reconnecting, verifying orders%s", detail(account.Stream.Reason))
	add(!account.LastVerifiedAt.IsZero() && unverified.Abs() > s.Book.StaleAfter(s.settings.StaleAfter()),
		"the account was last verified %s ago", unverified.Round(time.Second))
	add(account.Recovering != nil, "the ledger was restored, and may lack orders that the venue has")
	if problems := account.Problems; len(problems) > 0 {
		add(true, "a part of the account could not be verified%s", detail(problems[0]))
	}

	own, halted := string(reader), []string{"", string(reader)}
	if reader == operators {
		own, halted = "", slices.Sorted(maps.Keys(account.Halts))
	}
	var halts []model.Halt
	for _, strategy := range halted[:min(len(halted), maxHalts)] {
		halts = append(halts, s.Book.Halts(strategy)...)
	}
	health.Halts = codec.Halt.Messages(s.Book.WithLossHalts(halts[:min(len(halts), maxHalts)], own, maxHalts))
	return health
}

// maxHalts keeps the health within its part of a message. The account's own halts sort first.
const maxHalts = 64
