package desk

import (
	"testing"
	"time"

	"github.com/truefill/truefill/pkg/account"
	"github.com/truefill/truefill/pkg/book"
	"github.com/truefill/truefill/pkg/pb"
)

// accountOnly is a store for tests that have no orders.
type accountOnly struct{ Store }

func (accountOnly) Note(*pb.Event, *book.Entry) {}

// A recorded pass moves the trade cursors, so one whose reports may be lost must not be recorded, stream or no stream.
func TestAPassIsRecordedOnlyWithoutAnInboxGap(t *testing.T) {
	for _, session := range []string{"", "subscribed"} {
		for seq, want := range map[uint64]bool{2: true, 3: false} {
			now, b := time.Unix(1e9, 0), book.New("a", &pb.Position{}, accountOnly{})
			d := New(account.Defaults("a"), b, accountOnly{})
			d.Begin(now, now, 0)
			if err := d.Claim("writer", "tf0000"); err != nil {
				t.Fatal(err)
			}
			deliver := func(seq uint64, envelope *pb.Envelope) {
				data, err := envelope.MarshalVT()
				if err != nil {
					t.Fatal(err)
				}
				d.Inbox(&pb.Position{Incarnation: "inbox", Seq: seq}, "subject", data)
			}
			deliver(1, &pb.Envelope{Body: &pb.Envelope_StreamHealth{StreamHealth: &pb.StreamHealth{Session: session}}})
			pass := &pb.Verification{Epoch: b.Account.GetStream().GetEpoch(), StartedAt: pb.At(now)}
			deliver(seq, &pb.Envelope{Body: &pb.Envelope_Verification{Verification: pass}})

			if recorded := b.Account.GetLastVerifiedAt() != nil; recorded != want {
				t.Errorf("session %q, pass as message %d: recorded is %t", session, seq, recorded)
			}
		}
	}
}
