package pb

import (
	"bytes"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// UpdatesField is the number of the updates in both Updates and FeedPage.
const UpdatesField protowire.Number = 3

const (
	orderIDField      protowire.Number = 1
	updateOrderField  protowire.Number = 4
	orderVersionField protowire.Number = 27
)

// EachUpdate yields the fields of an encoded Updates, undecoded. Each is also an encoded Updates, of one.
func EachUpdate(updates []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for {
			_, _, size := protowire.ConsumeField(updates)
			if size < 0 || !yield(updates[:size:size]) {
				return
			}
			updates = updates[size:]
		}
	}
}

// OrderIn returns the ID and the encoding of the order in the first of some encoded Updates. Both are empty for account events.
func OrderIn(updates []byte) (orderID, order []byte) {
	update, _ := protowire.ConsumeBytes(field(updates, UpdatesField))
	order, _ = protowire.ConsumeBytes(field(update, updateOrderField))
	orderID, _ = protowire.ConsumeBytes(field(order, orderIDField))
	return orderID, order
}

// OrderAfter decodes an order, if it is past a version.
func OrderAfter(version uint32, data []byte) *Order {
	if its, _ := protowire.ConsumeVarint(field(data, orderVersionField)); its <= uint64(version) {
		return nil
	}
	order := new(Order)
	if Adopt(bytes.Clone(data), order) != nil {
		return nil
	}
	return order
}

// field returns a message from the value of one field on, or nil.
func field(message []byte, wanted protowire.Number) []byte {
	for {
		number, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil
		}
		if number == wanted {
			return message[protowire.SizeTag(number):]
		}
		message = message[size:]
	}
}

// LastUpdate decodes only the last of some encoded Updates. It is nil if that cannot be read.
func LastUpdate(updates []byte) *Update {
	var last []byte
	for last = range EachUpdate(updates) {
		continue
	}
	if one := new(Updates); one.UnmarshalVT(last) == nil && len(one.GetUpdates()) == 1 {
		return one.GetUpdates()[0]
	}
	return nil
}
