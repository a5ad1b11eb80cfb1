package stack

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/truefill/truefill/pkg/bus"
	"github.com/truefill/truefill/pkg/datadir"
	"github.com/truefill/truefill/pkg/natsd"
	"github.com/truefill/truefill/pkg/retry"
)

const (
	retryPause = 100 * time.Millisecond
	// A wait shorter than this is an ordinary start, and is not logged.
	quietWait     = 2 * time.Second
	watchInterval = 500 * time.Millisecond
)

const howToCheckSync = "an external NATS must run with `sync_interval: always`, which an ordinary client cannot see: " +
	"configure nats.system_user and nats.system_password (or nats.system_creds_file) or, for a single server, nats.monitor_url"

// await repeats try until it succeeds, ctx ends, or it fails in a way that waiting will not mend.
func await(ctx context.Context, log *slog.Logger, what string, try func() (again bool, err error)) error {
	for started, told := time.Now(), false; ; {
		again, err := try()
		if err == nil || !again {
			return err
		}
		if !told && time.Since(started) > quietWait {
			told = true
			log.Warn("waiting for "+what, "reason", err)
		}
		if !retry.Sleep(ctx, retryPause) {
			return context.Cause(ctx)
		}
	}
}

// dial waits for NATS, and returns a connection that lasts until the process stops.
func (p *process) dial(ctx context.Context, name string) (conn *bus.Conn, err error) {
	log := p.Logger.With("part", name)
	err = await(ctx, log, "NATS", func() (bool, error) {
		url, options, err := p.natsLogin()
		if err != nil {
			return errors.Is(err, datadir.ErrNotRunning), err
		}
		conn, err = bus.Connect(url, name, log, options...)
		return !errors.Is(err, nats.ErrAuthorization), err
	})
	if err == nil {
		p.onStop(conn.Close)
	}
	return conn, err
}

func (p *process) natsLogin() (string, []nats.Option, error) {
	if p.Config.NATS.URL != "" {
		options, err := p.Config.NATS.Login().Options()
		return p.Config.NATS.URL, options, err
	}
	// The folder may remember an external server from another configuration, whose syncing nobody has checked.
	if instance, err := p.Dir.Instance(); err == nil && !instance.EmbeddedNATS {
		return "", nil, p.Dir.NotRunning()
	}
	return p.Dir.NATSLogin()
}

// checkSync makes sure that the external server behind conn syncs every write.
func (p *process) checkSync(ctx context.Context, conn *bus.Conn) error {
	err := p.askAboutSync(ctx, conn.NATS.ConnectedServerId())
	if err != nil && !errors.Is(err, natsd.ErrUnsynced) {
		return fmt.Errorf("check NATS: %w; %s", err, howToCheckSync)
	}
	return err
}

func (p *process) askAboutSync(ctx context.Context, serverID string) error {
	login, ok := p.Config.NATS.SystemLogin()
	if !ok {
		return natsd.CheckSyncByMonitor(ctx, p.Config.NATS.MonitorURL, serverID)
	}
	options, err := login.Options()
	if err != nil {
		return err
	}
	system, err := nats.Connect(login.URL, options...)
	if err != nil {
		return fmt.Errorf("log in to the system account: %w", err)
	}
	defer system.Close()
	return natsd.CheckSyncBySystem(system, serverID)
}

// watchSync checks again after each reconnection, since a server may come back with other settings.
func (p *process) watchSync(ctx context.Context, conn *bus.Conn, checked uint64) {
	for wait := watchInterval; retry.Sleep(ctx, wait); {
		breaks := conn.Breaks()
		if wait = watchInterval; breaks == checked || !conn.NATS.IsConnected() {
			continue
		}
		switch err := p.checkSync(ctx, conn); {
		case err == nil:
			checked = breaks
		case errors.Is(err, natsd.ErrUnsynced):
			p.fail(err)
		default:
			wait = 10 * time.Second
			p.Logger.Warn("NATS is back, but its settings could not be read", "error", err)
		}
	}
}
