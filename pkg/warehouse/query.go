package warehouse

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/column"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// Format is a way to print a query's result.
type Format int

const (
	// Table is aligned columns under a header, safe to show on a terminal.
	Table Format = iota
	// TSV has no header, escapes as ClickHouse does, and prints NULL as \N.
	TSV
	// JSON is one document, {"rows":[{column: value}]}, with decimals as strings.
	JSON
)

// Query runs one statement read-only, whatever the URL's login may do, and
// streams the result to out. If it fails part way, out holds the start of the result.
func Query(ctx context.Context, url, sql string, out io.Writer, format Format) error {
	if strings.Trim(sql, "; \t\r\n") == "" {
		return errors.New("the query is empty")
	}
	s, err := parseURL(url)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(out)
	err = s.query(ctx, sql, buffered, format)
	if writeErr := buffered.Flush(); writeErr != nil {
		return writeErr
	}
	if unsupported, ok := errors.AsType[*column.UnsupportedColumnTypeError](err); ok {
		return fmt.Errorf("%w: convert it with toString or finalizeAggregation", unsupported)
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return s.explain(err)
}

func (s server) query(ctx context.Context, query string, out *bufio.Writer, format Format) error {
	conn, err := s.connect(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()

	// The driver would pass a deadline on as a setting, which a read-only login may not change.
	cancelable, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	ctx = cancelable

	// Only readonly=1 forbids every write, and a login that is at 2 may not ask for it.
	var level uint8
	if err := conn.QueryRow(ctx, "SELECT toUInt8(getSetting('readonly'))").Scan(&level); err != nil {
		return err
	}
	if level == 0 {
		ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"readonly": 1}))
	}
	rows, err := conn.Query(ctx, query)
	if err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection.
		// The statement has no result, as SET has none.
		return newPrinter(out, format, nil).end(nil)
	}
	if err != nil {
		return err
	}
	defer func() {
		cancel() // Or Close would read the rest of the result.
		_ = rows.Close()
	}()
	return printRows(rows, out, format)
}

func printRows(rows driver.Rows, out *bufio.Writer, format Format) error {
	columns := rows.ColumnTypes()
	types := make([]valueType, len(columns))
	for i, c := range columns {
		types[i] = parseType(c.DatabaseTypeName())
	}
	read := func(scan func(...any) error) ([]value, error) {
		targets := make([]any, len(columns))
		for i, c := range columns {
			targets[i] = new(any)
			if scanType := c.ScanType(); scanType != nil {
				targets[i] = reflect.New(scanType).Interface()
			}
		}
		if err := scan(targets...); err != nil {
			return nil, err
		}
		values := make([]value, len(columns))
		for i, target := range targets {
			values[i] = types[i].render(target)
		}
		return values, nil
	}

	printer := newPrinter(out, format, rows.Columns())
	for rows.Next() {
		values, err := read(rows.Scan)
		if err != nil {
			return err
		}
		if err := printer.row(values); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	totals, err := read(rows.Totals)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	return printer.end(totals)
}
