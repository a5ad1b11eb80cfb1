package fsm

import (
	"crypto/rand"
	"time"

	"github.com/truefill/truefill/pkg/pb"
)

// readHaltFiles obeys the halts in the data folder. They are removed once they are in the ledger.
func (w *writer) readHaltFiles() {
	w.haltsReadAt = time.Now()
	halts, err := w.Halts.Waiting(w.haltsReadAt)
	if (err != nil) != w.haltsUnreadable {
		if w.haltsUnreadable = err != nil; w.haltsUnreadable { // One may be in there.
			halts = append(halts, &pb.Halt{Reason: "the folder of halts cannot be read: " + err.Error(), RequestId: rand.Text(), ReceivedAt: pb.At(time.Now())})
		}
	}
	for _, halt := range halts {
		w.desk.Halt(halt)
	}
	w.obeyed = halts
}
