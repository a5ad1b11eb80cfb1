package projector

import (
	"context"
	"time"

	"github.com/truefill/truefill/pkg/book"
	"github.com/truefill/truefill/pkg/ledger"
	"github.com/truefill/truefill/pkg/pb"
)

const snapshotInterval = 10 * time.Second

// projection is one reader's book, and the snapshot that spares it a full replay.
type projection struct {
	*worker
	book *book.Book
	path string
	// waiting is saved one interval late, so that it is still behind a store that lost its tail.
	waiting *pb.Snapshot
	takenAt time.Time
}

// resume returns a projection whose book stands at or before the record notAfter.
func (w *worker) resume(ctx context.Context, name string, l *ledger.Ledger, notAfter uint64) (*projection, error) {
	path := w.path + "." + name + ".snapshot"
	b, err := book.Load(ctx, path, w.settings.Name, l, notAfter)
	return &projection{worker: w, book: b, path: path, takenAt: time.Now()}, err
}

// stored says that everything applied so far has reached its store, and reports whether a snapshot was due.
func (p *projection) stored() bool {
	if time.Since(p.takenAt) < snapshotInterval {
		return false
	}
	if p.waiting != nil {
		if err := book.Save(p.path, p.waiting); err != nil {
			p.log.Warn("cannot save the projector's snapshot", "error", err)
		}
	}
	p.waiting, p.takenAt = p.book.Snapshot(), time.Now()
	return true
}
