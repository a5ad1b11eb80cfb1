package warehouse

import (
	"fmt"
	"math/bits"

	chproto "github.com/ClickHouse/ch-go/proto"

	"github.com/truefill/truefill/pkg/dec"
)

// encode appends the column in ClickHouse's Native format.
func (c *cells) encode(out *chproto.Buffer, columnType string) error {
	switch columnType {
	case "LowCardinality(String)":
		putDictionary(out, c.texts)
	case "Nullable(Decimal(38, 18))":
		for _, text := range c.texts {
			out.PutBool(text == "")
		}
		return putAmounts(out, c.texts)
	case "Decimal(38, 18)":
		return putAmounts(out, c.texts)
	case "UInt64", "DateTime64(6, 'UTC')":
		for _, number := range c.numbers {
			out.PutUInt64(number)
		}
	case "UInt32":
		for _, number := range c.numbers {
			out.PutUInt32(uint32(number))
		}
	case "Bool":
		for _, number := range c.numbers {
			out.PutBool(number != 0)
		}
	default:
		return fmt.Errorf("its type %s is not one that Truefill writes", columnType)
	}
	return nil
}

// putDictionary writes the distinct texts, and then each row's index among them.
func putDictionary(out *chproto.Buffer, texts []string) {
	const (
		ownDictionary = 1<<9 | 1<<10
		keysOf32Bits  = 2
	)
	distinct := []string{""} // ClickHouse expects the default value first.
	keys := map[string]uint32{"": 0}
	rows := chproto.Buffer{Buf: make([]byte, 0, 4*len(texts))}
	var key uint32
	for _, text := range texts {
		if text != distinct[key] {
			var known bool
			if key, known = keys[text]; !known {
				key = uint32(len(distinct))
				keys[text], distinct = key, append(distinct, text)
			}
		}
		rows.PutUInt32(key)
	}
	out.PutUInt64(ownDictionary | keysOf32Bits)
	out.PutUInt64(uint64(len(distinct)))
	for _, text := range distinct {
		out.PutString(text)
	}
	out.PutUInt64(uint64(len(texts)))
	out.PutRaw(rows.Buf)
}

func putAmounts(out *chproto.Buffer, texts []string) error {
	var previous string
	var units chproto.Int128
	for _, text := range texts {
		if text != previous {
			var err error
			if units, err = toUnits(text); err != nil {
				return err
			}
			previous = text
		}
		out.PutInt128(units)
	}
	return nil
}

// toUnits returns an amount in units of 10^-18. An empty one is 0.
func toUnits(text string) (chproto.Int128, error) {
	if text == "" {
		return chproto.Int128{}, nil
	}
	amount, err := dec.Parse(text)
	if err != nil {
		return chproto.Int128{}, err
	}
	negative, high, low, places, ok := amount.ToHiLo()
	if !ok {
		return chproto.Int128{}, fmt.Errorf("%s does not fit Decimal(38, 18)", text)
	}
	scale := uint64(1)
	for range dec.MaxPlaces - places {
		scale *= 10
	}
	// dec.Parse allows 38 digits, so this cannot overflow.
	carry, low := bits.Mul64(low, scale)
	high = high*scale + carry
	if negative {
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		high, _ = bits.Sub64(0, high, borrow)
	}
	return chproto.Int128{Low: low, High: high}, nil
}
