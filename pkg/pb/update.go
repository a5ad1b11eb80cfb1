package pb

import "google.golang.org/protobuf/encoding/protowire"

const (
	updateOrderField  protowire.Number = 4
	orderVersionField protowire.Number = 27
)

// OrderAfter returns the order in an encoded Update, if it is past a version. It decodes no more than that, and adopts update.
func OrderAfter(version uint32, update []byte) *Order {
	data, _ := protowire.ConsumeBytes(field(update, updateOrderField))
	if its, _ := protowire.ConsumeVarint(field(data, orderVersionField)); its <= uint64(version) {
		return nil
	}
	order := new(Order)
	if Adopt(data, order) != nil {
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
