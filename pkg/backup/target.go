package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/truefill/truefill/pkg/bus"
	"github.com/truefill/truefill/pkg/datadir"
	"github.com/truefill/truefill/pkg/ledger"
	"github.com/truefill/truefill/pkg/natsd"
	"github.com/truefill/truefill/pkg/streamfile"
)

// Target is a server on which nothing trades, and to which a backup can be restored.
type Target interface {
	ledgers(ctx context.Context) ([]ledger.Source, error)
	// remove takes an account's ledger, if it has one, out of the way. Given a folder, it keeps copies there.
	remove(ctx context.Context, account string, old *ledger.Source, keepIn string) (kept []string, err error)
	// connect is called after the last remove.
	connect() (*bus.Conn, error)
}

// Extension ends the names of the backups that Truefill names itself.
const Extension = ".tfb"

type embedded struct {
	dir     datadir.Dir
	closers []func()
}

// Embedded runs work on the data folder's own server, which nothing else can start meanwhile.
func Embedded(dir datadir.Dir, work func(Target) error) error {
	e := &embedded{dir: dir}
	defer func() {
		for _, closer := range slices.Backward(e.closers) {
			closer()
		}
	}()
	for _, part := range append(datadir.Services(), datadir.NATS) {
		unlock, err := dir.Lock(part)
		if inUse, ok := errors.AsType[*datadir.InUseError](err); ok {
			return fmt.Errorf("%w: pid %d runs %s in %s", ErrRunning, inUse.PID, part, dir)
		} else if err != nil {
			return err
		}
		e.closers = append(e.closers, unlock)
	}
	return work(e)
}

func (e *embedded) serverDir() string { return e.dir.Path(string(datadir.NATS)) }

func (e *embedded) ledgers(context.Context) ([]ledger.Source, error) {
	return ledger.InFolder(e.serverDir())
}

// remove moves the stream's files before any server sees them, so that damaged ones are kept as they are.
func (e *embedded) remove(ctx context.Context, account string, old *ledger.Source, keepIn string) (kept []string, err error) {
	streams, err := streamfile.Find(e.serverDir(), bus.LedgerStreamPrefix+account)
	if err != nil || len(streams) == 0 {
		return nil, err
	}
	stream := streams[0]
	if keepIn == "" {
		// In one step, as half a folder would no longer say that it is an unfinished restore.
		scrap := e.serverDir() + ".scrap"
		return nil, errors.Join(os.RemoveAll(scrap), os.Rename(stream.Dir, scrap), os.RemoveAll(scrap))
	}
	file, folder := filepath.Join(keepIn, account+Extension), filepath.Join(keepIn, stream.Name())
	// The files are the copy that counts. A backup of them is only handier.
	if _, err := Write(ctx, file, []ledger.Source{*old}, Options{Salvage: true}); err == nil {
		kept = append(kept, file)
	}
	if err := os.Rename(stream.Dir, folder); err != nil {
		return kept, err
	}
	return append(kept, folder), syncDirs(keepIn, filepath.Dir(stream.Dir))
}

func (e *embedded) connect() (*bus.Conn, error) {
	dir, err := e.dir.Make(string(datadir.NATS))
	if err != nil {
		return nil, err
	}
	options := natsd.Options{Dir: dir, User: "restore", Password: rand.Text()}
	server, err := natsd.Start(options)
	if err != nil {
		return nil, err
	}
	e.closers = append(e.closers, server.Close)
	conn, err := bus.Connect(server.URL(), "restore", slog.New(slog.DiscardHandler), nats.UserInfo(options.User, options.Password))
	if err == nil {
		e.closers = append(e.closers, conn.Close)
	}
	return conn, err
}

// leasePatience outlasts the lease of a writer that was killed.
const leasePatience = 5 * time.Second

type external struct{ conn *bus.Conn }

// External runs work on a server that runs elsewhere, while it holds the place of each account's writer.
func External(ctx context.Context, conn *bus.Conn, accounts []Account, work func(context.Context, Target) error) error {
	if len(accounts) == 0 {
		return work(ctx, external{conn})
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	name := accounts[0].Name
	waiting := time.AfterFunc(leasePatience, func() { cancel(fmt.Errorf("%w: an fsm is serving account %s", ErrRunning, name)) })
	defer waiting.Stop()
	err := conn.WithLease(ctx, "fsm."+name, "restore", func(ctx context.Context) error {
		waiting.Stop()
		return External(ctx, conn, accounts[1:], work)
	})
	if cause := context.Cause(ctx); err != nil && errors.Is(cause, ErrRunning) {
		return cause
	}
	return err
}

func (e external) ledgers(ctx context.Context) ([]ledger.Source, error) {
	return ledger.OnBus(ctx, e.conn)
}

func (e external) connect() (*bus.Conn, error) { return e.conn, nil }

func (e external) remove(ctx context.Context, account string, old *ledger.Source, keepIn string) (kept []string, err error) {
	if keepIn != "" {
		kept = []string{filepath.Join(keepIn, account+Extension)}
		if _, err := Write(ctx, kept[0], []ledger.Source{*old}, Options{unchecked: true}); err != nil {
			return nil, fmt.Errorf("it cannot be copied, so save it with NATS's own tools, delete it and repeat: %w", err)
		}
	}
	// The inbox goes too: the restored ledger does not know which of its requests have been answered.
	for _, name := range []string{"INBOX_" + account, bus.LedgerStreamPrefix + account} {
		if err := e.conn.JS.DeleteStream(ctx, name); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return kept, fmt.Errorf("delete stream %s: %w", name, err)
		}
	}
	return kept, nil
}
