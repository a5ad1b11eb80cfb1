package journal

import (
	"encoding/binary"
	"errors"

	"github.com/truefill/truefill/pkg/sim/exchange"
)

// A change is stored as its small fields, a byte each; its numbers, as varints; and its two texts, after their lengths.
const smallFields = 8

var errMalformed = errors.New("a frame does not hold whole changes")

func numbers(c *exchange.Change) [8]*int64 {
	return [...]*int64{
		(*int64)(&c.At), &c.ID, (*int64)(&c.Qty), (*int64)(&c.Price), (*int64)(&c.QuoteQty), (*int64)(&c.TriggerPrice),
		(*int64)(&c.Received), (*int64)(&c.Fee),
	}
}

func encode(b []byte, c *exchange.Change) []byte {
	var maker byte
	if c.Maker {
		maker = 1
	}
	b = append(b, byte(c.Kind), byte(c.Side), byte(c.Type), byte(c.TimeInForce), byte(c.SelfTrade), byte(c.Expiry), maker, byte(c.Trigger))
	for _, number := range numbers(c) {
		b = binary.AppendUvarint(b, uint64(*number))
	}
	for _, text := range [...]string{c.Symbol, c.ClientID} {
		b = append(binary.AppendUvarint(b, uint64(len(text))), text...)
	}
	return b
}

func decode(b []byte, visit func(exchange.Change) error) error {
	for len(b) > 0 {
		if len(b) < smallFields {
			return errMalformed
		}
		c := exchange.Change{
			Kind: exchange.ChangeKind(b[0]),
			Terms: exchange.Terms{
				Side: exchange.Side(b[1]), Type: exchange.Type(b[2]), TimeInForce: exchange.TimeInForce(b[3]),
				SelfTrade: exchange.Prevention(b[4]), Trigger: exchange.Trigger(b[7]),
			},
			Expiry: exchange.Expiry(b[5]), Maker: b[6] == 1,
		}
		b = b[smallFields:]
		for _, number := range numbers(&c) {
			value, size := binary.Uvarint(b)
			if size <= 0 {
				return errMalformed
			}
			*number, b = int64(value), b[size:]
		}
		for _, text := range [...]*string{&c.Symbol, &c.ClientID} {
			length, size := binary.Uvarint(b)
			if size <= 0 || length > uint64(len(b)-size) {
				return errMalformed
			}
			*text, b = string(b[size:][:length]), b[size:][length:]
		}
		if err := visit(c); err != nil {
			return err
		}
	}
	return nil
}
