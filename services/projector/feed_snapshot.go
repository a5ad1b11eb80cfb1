package projector

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/truefill/truefill/pkg/order"
	"github.com/truefill/truefill/pkg/pb"
)

const (
	// A snapshot of several pages is kept for this long after one was read, within these bounds.
	snapshotLife     = 30 * time.Second
	maxSnapshots     = 256
	maxSnapshotBytes = 256 << 20
	// snapshotSharing is how long it also serves new readers, as taking one holds the book up.
	snapshotSharing = time.Second
)

// snapshot is what one audience sees of the book between two records.
type snapshot struct {
	id     uint64
	reader audience
	end    cursor
	// parts are each an encoded FeedSnapshot of one order or position.
	parts   [][]byte
	bytes   int
	takenAt time.Time
	readAt  time.Time
}

// snapshots holds those that are being paged through, the least recently read first.
type snapshots struct {
	taking sync.Mutex
	mu     sync.Mutex
	kept   []*snapshot
}

// readSnapshot fills a page with the next part of the snapshot that from is in, or with the first of a new one.
func (s *feedServer) readSnapshot(reader audience, from cursor, p *page) (cursor, error) {
	if from.Snapshot == 0 {
		s.snapshots.taking.Lock()
		defer s.snapshots.taking.Unlock()
	}
	shot := s.snapshots.find(func(kept *snapshot) bool {
		return kept.reader == reader && (kept.id == from.Snapshot || (from.Snapshot == 0 && time.Since(kept.takenAt) < snapshotSharing))
	})
	if shot == nil && from.Snapshot != 0 {
		return cursor{}, expired("the snapshot that this cursor is in has gone")
	}
	if shot == nil {
		var err error
		if shot, err = s.takeSnapshot(reader); err != nil {
			return cursor{}, err
		}
	}
	for i := int(from.Offset); i < len(shot.parts); i++ {
		if !p.add(shot.parts[i]) {
			s.snapshots.keep(shot)
			return cursor{Snapshot: shot.id, Offset: uint32(i)}, nil
		}
	}
	return shot.end, nil
}

// takeSnapshot encodes each order as soon as it has its view, so that all the views need the memory of one.
func (s *feedServer) takeSnapshot(reader audience) (*snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	shot, now := &snapshot{id: rand.Uint64() | 1, reader: reader, end: s.tail.head()}, time.Now()
	if shot.end.Seq < s.ledger.LastSeq {
		return nil, errors.New("the projector is still reading the ledger")
	}
	sees := func(strategy string) bool { return reader == operators || audience(strategy) == reader }
	type dated struct {
		createdAt int64
		*order.Order
	}
	var orders []dated
	for entry := range s.book.Unsettled() {
		if sees(entry.Intent.GetStrategy()) {
			orders = append(orders, dated{entry.CreatedAt.UnixNano(), entry.Order})
		}
	}
	slices.SortFunc(orders, func(a, b dated) int { return cmp.Compare(a.createdAt, b.createdAt) })
	var views order.Views
	one := &pb.FeedSnapshot{Orders: make([]*pb.Order, 1)}
	for _, o := range orders {
		one.Orders[0] = s.book.ViewIn(&views, o.Order, now, s.settings.StaleAfter())
		err := shot.add(one)
		if views.Reset(); err != nil {
			return nil, err
		}
	}
	for _, holding := range s.book.Holdings() {
		if sees(holding.GetStrategy()) {
			if err := shot.add(&pb.FeedSnapshot{Positions: []*pb.Holding{holding}}); err != nil {
				return nil, err
			}
		}
	}
	shot.takenAt = time.Now()
	return shot, nil
}

func (s *snapshot) add(one *pb.FeedSnapshot) error {
	data, err := one.MarshalVT()
	s.parts, s.bytes = append(s.parts, data), s.bytes+len(data)
	return err
}

func (s *snapshots) find(wanted func(*snapshot) bool) *snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.kept, wanted); i >= 0 {
		return s.kept[i]
	}
	return nil
}

func (s *snapshots) keep(shot *snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	shot.readAt = time.Now()
	s.kept = append(slices.DeleteFunc(s.kept, func(kept *snapshot) bool { return kept == shot }), shot)
	bytes := 0
	for _, kept := range s.kept {
		bytes += kept.bytes
	}
	for len(s.kept) > maxSnapshots || (bytes > maxSnapshotBytes && len(s.kept) > 1) {
		bytes -= s.kept[0].bytes
		s.kept = slices.Delete(s.kept, 0, 1)
	}
}

func (s *snapshots) dropUnread() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept = slices.DeleteFunc(s.kept, func(kept *snapshot) bool { return time.Since(kept.readAt) > snapshotLife })
}
