package ledger

import (
	"bytes"
	"crypto/sha256"
	"sync"
	"weak"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/truefill/truefill/pkg/pb"
)

// decoding is what the bytes with one hash decode to.
type decoding struct {
	hash   [sha256.Size]byte
	once   sync.Once
	record pb.Record
	err    error
}

// decode gives each event a copy of its own bytes for its strings to point into. An
// order that stays open then keeps its own events alive, and not their whole records.
func (d *decoding) decode(raw []byte) *decoding {
	d.once.Do(func() {
		for len(raw) > 0 && d.err == nil {
			_, _, size := protowire.ConsumeField(raw)
			if d.err = protowire.ParseError(size); d.err == nil {
				d.err, raw = pb.Adopt(bytes.Clone(raw[:size]), &d.record), raw[size:]
			}
		}
	})
	return d
}

// lately lets the followers in one process, who all get a record at about the same
// time, decode it once. It keeps no record alive.
var lately struct {
	sync.Mutex
	byHash [256]weak.Pointer[decoding]
}

func decodeShared(raw []byte) *decoding {
	hash := sha256.Sum256(raw)
	lately.Lock()
	slot := &lately.byHash[hash[0]]
	d := slot.Value()
	if d == nil || d.hash != hash {
		d = &decoding{hash: hash}
		*slot = weak.Make(d)
	}
	lately.Unlock()
	return d.decode(raw)
}
