// Package warehouse keeps the ledger's projections in ClickHouse, embedded or
// external, and runs analysts' queries on them.
package warehouse

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"sync"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/pressly/goose/v3"

	"github.com/truefill/truefill/pkg/pb"
)

const (
	progressTable = "raw_progress"
	maxSpare      = 4
)

//go:embed migrations/*.sql
var migrations embed.FS

// writerSettings override whatever the server or the URL prefers.
var writerSettings = clickhouse.Settings{
	// An insert must be in its table when it is acknowledged.
	"async_insert": 0,
	// A replicated table would otherwise drop rows written again after Forget.
	"insert_deduplicate": 0,
	// Batches hold no duplicates to merge away.
	"optimize_on_insert":         0,
	"max_partition_size_to_drop": 0,
}

// Warehouse writes projections. It is safe for concurrent use, with one writer for each account.
type Warehouse struct {
	server server
	conn   clickhouse.Conn
	// claimed maps an account to the incarnation that its rows are known to come from.
	claimed sync.Map
	// spare keeps buffers between batches. A sync.Pool would lose them, as collections outnumber commits.
	spare chan *tables
}

// Open connects to the ClickHouse at url, creates its database (truefill,
// unless the URL names one) and brings the tables and views up to date. The
// Warehouse reconnects by itself after an outage.
func Open(ctx context.Context, url string) (*Warehouse, error) {
	s, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	maps.Copy(s.options.Settings, writerSettings)
	conn, err := s.connect(ctx)
	if errors.Is(err, errNoDatabase) {
		if err = s.createDatabase(ctx); err == nil {
			conn, err = s.connect(ctx)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open the warehouse: %w", s.explain(err))
	}
	if err := s.migrate(ctx); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("migrate the warehouse: %w", s.explain(err))
	}
	return &Warehouse{server: s, conn: conn, spare: make(chan *tables, maxSpare)}, nil
}

func (s server) createDatabase(ctx context.Context) error {
	conn, err := s.using("system").ping(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	return conn.Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+s.database())
}

// migrate may be interrupted and repeated, so each statement of a migration must be safe to run twice.
func (s server) migrate(ctx context.Context) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	db := clickhouse.OpenDB(s.options)
	defer func() { _ = db.Close() }()
	provider, err := goose.NewProvider(goose.DialectClickHouse, db, files, goose.WithTableName("raw_migrations"))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// Close ends the connections.
func (w *Warehouse) Close() error { return w.conn.Close() }

// Position returns the last ledger record of the account whose rows are all stored, or nil if there is none.
func (w *Warehouse) Position(ctx context.Context, account string) (*pb.Position, error) {
	position, err := w.progress(ctx, account)
	if err != nil {
		return nil, fmt.Errorf("read the warehouse position of %s: %w", account, w.server.explain(err))
	}
	if position.GetSeq() == 0 {
		return nil, nil
	}
	return position, nil
}

// Forget removes the account's rows and position. The position goes last, so
// that whatever called for it still does after an interruption.
func (w *Warehouse) Forget(ctx context.Context, account string) error {
	w.claimed.Delete(account)
	for _, table := range append(newTables().names(), progressTable) {
		if err := w.conn.Exec(ctx, "ALTER TABLE "+table+" DROP PARTITION ?", account); err != nil {
			return fmt.Errorf("remove %s from the warehouse: %w", account, w.server.explain(err))
		}
	}
	return nil
}

func (w *Warehouse) progress(ctx context.Context, account string) (*pb.Position, error) {
	var position pb.Position
	var hash string
	err := w.conn.QueryRow(ctx,
		"SELECT incarnation, ledger_seq, hash FROM "+progressTable+" WHERE account = ? ORDER BY ledger_seq DESC LIMIT 1", account,
	).Scan(&position.Incarnation, &position.Seq, &hash)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	position.Hash = []byte(hash)
	return &position, err
}

func (w *Warehouse) recordProgress(ctx context.Context, account string, position *pb.Position) error {
	insert, err := w.conn.PrepareBatch(ctx, "INSERT INTO "+progressTable+" (account, incarnation, ledger_seq, hash)")
	if err != nil {
		return err
	}
	if err := insert.Append(account, position.Incarnation, position.Seq, string(position.Hash)); err != nil {
		return err
	}
	return insert.Send()
}

// claim keeps two incarnations' rows from mixing. It records position 0 before
// an account's first rows, so that even those of an unfinished first commit
// have a known origin.
func (w *Warehouse) claim(ctx context.Context, account, incarnation string) error {
	if known, _ := w.claimed.Load(account); known == incarnation {
		return nil
	}
	stored, err := w.progress(ctx, account)
	if err != nil {
		return err
	}
	if stored != nil && stored.Incarnation != incarnation {
		if stored.Seq > 0 {
			return fmt.Errorf("the stored rows come from ledger %s, not %s", stored.Incarnation, incarnation)
		}
		if err := w.Forget(ctx, account); err != nil {
			return err
		}
		stored = nil
	}
	if stored == nil {
		if err := w.recordProgress(ctx, account, &pb.Position{Incarnation: incarnation}); err != nil {
			return err
		}
	}
	w.claimed.Store(account, incarnation)
	return nil
}
