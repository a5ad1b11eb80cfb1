package desk

import (
	"testing"

	"github.com/truefill/truefill/pkg/pb"
)

// A recorded pass moves the trade cursors, so one whose reports may be lost must not be recorded, stream or no stream.
func TestAPassIsRecordedOnlyWithoutAnInboxGap(t *testing.T) {
	for _, session := range []string{"", "subscribed"} {
		for seq, want := range map[uint64]bool{2: true, 3: false} {
			b := newBench(t)
			b.deliver(&pb.Envelope{Body: &pb.Envelope_StreamHealth{StreamHealth: &pb.StreamHealth{Session: session}}})
			b.seq = seq - 1
			b.deliver(&pb.Envelope{Body: &pb.Envelope_Verification{Verification: &pb.Verification{Epoch: b.stream().GetEpoch(), StartedAt: pb.At(b.now)}}})

			if recorded := b.book.Account.GetLastVerifiedAt() != nil; recorded != want {
				t.Errorf("session %q, pass as message %d: recorded is %t", session, seq, recorded)
			}
		}
	}
}
