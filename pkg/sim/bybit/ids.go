package bybit

import (
	"encoding/binary"
	"encoding/hex"
	"strconv"

	"github.com/truefill/truefill/pkg/sim/exchange"
)

// A spot order's id has 19 digits, and all others are UUIDs. Each holds its Seq, and none sorts by it but spot's.
const spotIDs = 1_900_000_000_000_000_000

// The kinds of UUID.
const (
	orderIDs = iota + 1
	executionIDs
	fundingOrderIDs
)

func appendUUID(b []byte, kind uint64, seq int64) []byte {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], (uint64(seq)<<2|kind)*0x9e3779b97f4a7c15&^0xf000|0x4000)
	binary.BigEndian.PutUint64(id[8:], (0x8000|kind)<<48|uint64(seq))
	for _, group := range [...][]byte{id[:4], id[4:6], id[6:8], id[8:10]} {
		b = append(hex.AppendEncode(b, group), '-')
	}
	return hex.AppendEncode(b, id[10:])
}

func appendOrderID(b []byte, o *exchange.Order) []byte {
	if o.Market.Perpetual {
		return appendUUID(b, orderIDs, o.Seq)
	}
	return strconv.AppendInt(b, spotIDs+o.Seq, 10)
}

// orderSeq reads an order's id, and gives 0 for anything else.
func orderSeq(id string) int64 {
	var uuid [36]byte
	if len(id) != len(uuid) {
		n, _ := strconv.ParseInt(id, 10, 64)
		return max(n, spotIDs) - spotIDs
	}
	if seq, _ := strconv.ParseInt(id[24:], 16, 64); string(appendUUID(uuid[:0], orderIDs, seq)) == id {
		return seq
	}
	return 0
}

// named finds an order of a category by either id, and in one market if m is not nil. The venue's id wins.
func (s *Server) named(c category, m *exchange.Market, orderID, linkID string, asOf exchange.Time) (o exchange.Order, found bool) {
	if orderID != "" {
		o, found = s.x.OrderBySeq(orderSeq(orderID), asOf)
	} else {
		o, found = s.x.OrderNamed(m, linkID, asOf)
	}
	return o, found && categoryOf(o.Market) == c && (m == nil || o.Market == m)
}
