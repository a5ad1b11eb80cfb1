package warehouse

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/big"
	"math/bits"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/truefill/truefill/pkg/core/dec"
)

// column holds values as the driver reads them, so that each is written once.
// It ends at its last value that is not empty, since many columns hardly ever have one.
type column struct {
	name, sqlType string
	rows          int
	values        proto.Buffer
	// width is the size of an empty value, which is all zeros.
	width int
	// nulls has a 1 for each NULL, if the column is nullable.
	nulls      []byte
	isNullable bool
	// labels takes the place of values in a LowCardinality column.
	labels *labels
	// places is the most decimal places among its amounts. It is kept only if the column is narrowed, and beyond narrowPlaces.
	places     int
	isNarrowed bool
}

func newColumn(table, name string) *column {
	c := &column{name: name, sqlType: columnType(table, name), isNarrowed: slices.Contains(narrowed[table], name)}
	switch c.sqlType {
	case "LowCardinality(String)":
		c.labels = newLabels()
	case "String", "Bool":
		c.width = 1
	case "UInt32":
		c.width = 4
	case "UInt64", "DateTime64(6, 'UTC')":
		c.width = 8
	case "Decimal(38, 18)":
		c.width = 16
	case "Decimal(76, 18)":
		c.width = wideWidth
	case "Nullable(Decimal(38, 18))":
		c.width, c.isNullable = 16, true
	default:
		panic("the schema gives " + table + "." + name + " no type that can be written")
	}
	return c
}

// reserve makes room by doubling. Growing by a quarter, as append does, would copy each value four times.
func reserve[T any](values *[]T, room int) {
	if cap(*values)-len(*values) < room {
		*values = slices.Grow(*values, len(*values)+room)
	}
}

// pad adds empty values, up to this many rows.
func (c *column) pad(rows int) {
	for ; c.rows < rows; c.rows++ {
		switch {
		case c.labels != nil:
			c.labels.AppendKey(0)
		case c.isNullable:
			c.nulls = append(c.nulls, 1)
		}
		reserve(&c.values.Buf, c.width)
		c.values.PutRaw(zeros[:c.width])
	}
}

const wideWidth = 32

var zeros [wideWidth]byte

func (c *column) reset() {
	if c.labels != nil {
		c.labels.Reset()
	}
	c.values.Reset()
	c.rows, c.places, c.nulls = 0, 0, c.nulls[:0]
}

// encoded returns the column in ClickHouse's native format.
func (c *column) encoded() io.Reader {
	if c.labels != nil {
		c.values.Reset()
		c.labels.EncodeColumn(&c.values)
	}
	return io.MultiReader(bytes.NewReader(c.nulls), bytes.NewReader(c.values.Buf))
}

func (c *column) appendText(text string) {
	if c.labels != nil {
		c.labels.add(text)
		return
	}
	reserve(&c.values.Buf, binary.MaxVarintLen64+len(text))
	c.values.PutString(text)
}

func (c *column) appendNumber(number uint64) {
	reserve(&c.values.Buf, c.width)
	switch c.width {
	case 8:
		c.values.PutUInt64(number)
	case 4:
		c.values.PutUInt32(uint32(number))
	default:
		c.values.PutBool(number != 0)
	}
}

func (c *column) appendAmount(amount dec.D) error {
	units, err := toUnits(amount)
	reserve(&c.values.Buf, c.width)
	if c.width == wideWidth && err != nil {
		return c.appendHuge(amount)
	}
	if c.values.PutInt128(proto.Int128(units)); c.width == wideWidth {
		sign := uint64(int64(units.High) >> 63)
		c.values.PutInt128(proto.Int128{Low: sign, High: sign})
	}
	if c.isNullable {
		c.nulls = append(c.nulls, 0)
	}
	if c.isNarrowed && amount.Prec() > narrowPlaces {
		_, fraction, _ := strings.Cut(amount.String(), ".")
		c.places = max(c.places, len(fraction))
	}
	return err
}

// appendHuge is for a product that is beyond amountLimit. It writes the two's complement, lowest byte first.
func (c *column) appendHuge(amount dec.D) error {
	whole, fraction, _ := strings.Cut(amount.String(), ".")
	if len(fraction) > dec.MaxPlaces || len(whole) > 76-dec.MaxPlaces {
		return fmt.Errorf("%s does not fit a %s", amount, c.sqlType)
	}
	units, _ := new(big.Int).SetString(whole+fraction+strings.Repeat("0", dec.MaxPlaces-len(fraction)), 10)
	encoded := units.Mod(units, new(big.Int).Lsh(big.NewInt(1), 8*wideWidth)).FillBytes(make([]byte, wideWidth))
	slices.Reverse(encoded)
	c.values.PutRaw(encoded)
	return nil
}

// amountLimit is the first amount that Decimal(38, 18) cannot hold.
var amountLimit = dec.Of("1" + strings.Repeat("0", dec.MaxWholeDigits))

// toUnits returns an amount in units of 10^-18. It never rounds.
func toUnits(amount dec.D) (proto.Decimal128, error) {
	negative, high, low, places, ok := amount.ToHiLo()
	if !ok || places > dec.MaxPlaces || high > 0 && !amount.Abs().LessThan(amountLimit) {
		shortest, err := dec.Parse(amount.String()) // It may only have zeros at its end.
		if err != nil {
			return proto.Decimal128{}, err
		}
		negative, high, low, places, _ = shortest.ToHiLo()
	}
	scale := uint64(1)
	for range dec.MaxPlaces - places {
		scale *= 10
	}
	carry, low := bits.Mul64(low, scale)
	high = high*scale + carry
	if negative {
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		high, _ = bits.Sub64(0, high, borrow)
	}
	return proto.Decimal128{Low: low, High: high}, nil
}
