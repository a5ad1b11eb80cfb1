package warehouse

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	chproto "github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// table gathers rows column by column. The first row written names the columns,
// and every later row must write the same ones in the same order.
type table struct {
	name    string
	columns []cells
	rows    int
	cursor  row
	wire    chproto.Buffer
}

// cells holds one column: texts for text and amounts, numbers for all else.
type cells struct {
	name    string
	texts   []string
	numbers []uint64
}

// row writes one row's cells from left to right.
type row struct {
	table         *table
	index, column int
}

func (t *table) add() *row { return t.row(t.rows) }

// row starts to write the row at index, which exists or is the next.
func (t *table) row(index int) *row {
	t.rows = max(t.rows, index+1)
	t.cursor = row{table: t, index: index}
	return &t.cursor
}

func (r *row) next(name string) *cells {
	if r.column == len(r.table.columns) {
		r.table.columns = append(r.table.columns, cells{name: name})
	}
	r.column++
	return &r.table.columns[r.column-1]
}

// text writes a string, or an amount. An empty amount is NULL where the column allows it, and otherwise 0.
func (r *row) text(name, value string) { put(&r.next(name).texts, r.index, value) }

func (r *row) number(name string, value uint64) { put(&r.next(name).numbers, r.index, value) }

func (r *row) flag(name string, value bool) {
	var bit uint64
	if value {
		bit = 1
	}
	r.number(name, bit)
}

func (r *row) time(name string, value *timestamppb.Timestamp) {
	r.number(name, uint64(value.GetSeconds()*1e6+int64(value.GetNanos())/1e3))
}

func put[T any](values *[]T, index int, value T) {
	if index < len(*values) {
		(*values)[index] = value
	} else {
		*values = append(*values, value)
	}
}

func (t *table) reset() {
	t.rows = 0
	for i := range t.columns {
		c := &t.columns[i]
		clear(c.texts)
		c.texts, c.numbers = c.texts[:0], c.numbers[:0]
	}
}

func (t *table) insert(ctx context.Context, conn clickhouse.Conn) error {
	if t.rows == 0 {
		return nil
	}
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.name
	}
	insert, err := conn.PrepareBatch(ctx, "INSERT INTO "+t.name+" ("+strings.Join(names, ", ")+")")
	if err != nil {
		return err
	}
	defer func() { _ = insert.Abort() }() // Nothing, once sent.

	// The driver's appenders take a big.Int for each amount and reflection for each
	// repeated string. Its decoders take the wire format, which is far cheaper to make.
	columns := insert.Columns()
	t.wire.Reset()
	for i, column := range columns {
		if err := t.columns[i].encode(&t.wire, string(column.Type())); err != nil {
			return fmt.Errorf("column %s: %w", column.Name(), err)
		}
	}
	reader := chproto.NewReader(bytes.NewReader(t.wire.Buf))
	for _, column := range columns {
		if err := column.Decode(reader, t.rows); err != nil {
			return fmt.Errorf("column %s: %w", column.Name(), err)
		}
	}
	return insert.Send()
}
