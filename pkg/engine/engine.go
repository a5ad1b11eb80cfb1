// Package engine runs embedded ClickHouse: its makers' engine library, in a
// supervised child process, serving the native and HTTP protocols on loopback.
package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

// The engine's logins, and the database that they use. Both may also use any
// database whose name starts with Database.
const (
	WriterUser  = "writer"
	AnalystUser = "analyst"
	Database    = "truefill"
)

const (
	loopback = "127.0.0.1"
	// How long the engine of a killed parent may take to let go of its folder, and then of its ports.
	lockPatience = 10 * time.Second
	portPatience = 250 * time.Millisecond
	pollInterval = 20 * time.Millisecond
	minBackoff   = 100 * time.Millisecond
	maxBackoff   = 10 * time.Second
)

// Options configures Start.
type Options struct {
	// Library is the engine library. When empty, Find supplies it.
	Library string
	// Dir holds the engine's configuration and tables.
	Dir string
	// A port of 0 takes a free one.
	TCPPort, HTTPPort int
	// Both passwords are required.
	WriterPassword, AnalystPassword string
	// Logger hears of restarts and of the engine's own errors. It may be nil.
	Logger *slog.Logger
}

// Engine is a running embedded ClickHouse.
type Engine struct {
	options Options
	lock    *os.File
	child   atomic.Pointer[process]
	stop    context.CancelFunc
	stopped chan struct{}
}

// Start returns once the engine answers queries. The context bounds only that
// wait: the engine then runs, and is restarted if it dies, until Close or the
// end of this process. The program must call RunIfChild first.
func Start(ctx context.Context, options Options) (*Engine, error) {
	e := &Engine{options: options, stopped: make(chan struct{})}
	if err := e.start(ctx); err != nil {
		_ = e.lock.Close() // Nil if it was never taken.
		return nil, fmt.Errorf("start embedded ClickHouse: %w", err)
	}
	ctx, e.stop = context.WithCancel(context.WithoutCancel(ctx))
	go e.supervise(ctx)
	return e, nil
}

func (e *Engine) start(ctx context.Context) (err error) {
	o := &e.options
	switch {
	case os.Getenv(childEnv) != "":
		// Going on would start children without end.
		return errors.New("this program does not call engine.RunIfChild first")
	case o.Dir == "" || o.WriterPassword == "" || o.AnalystPassword == "":
		return errors.New("a folder and both passwords are required")
	}
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	if o.Library == "" {
		o.Library, err = Find()
	} else {
		o.Library, err = filepath.Abs(o.Library)
	}
	if err != nil {
		return err
	}
	if o.Dir, err = filepath.Abs(o.Dir); err != nil {
		return err
	}
	if e.lock, err = lockFolder(ctx, o.Dir); err != nil {
		return err
	}
	if err := o.writeConfig(); err != nil {
		return err
	}
	if err := choosePorts(ctx, &o.TCPPort, &o.HTTPPort); err != nil {
		return err
	}
	return e.launch(ctx)
}

func (e *Engine) supervise(ctx context.Context) {
	defer close(e.stopped)
	defer func() { _ = e.lock.Close() }()
	backoff := minBackoff
	for {
		child, since := e.child.Load(), time.Now()
		select {
		case <-ctx.Done():
			child.kill()
			return
		case <-child.exited:
		}
		if time.Since(since) > maxBackoff {
			backoff = minBackoff
		}
		for err := child.failure(); err != nil; err = e.launch(ctx) {
			if ctx.Err() != nil {
				return
			}
			e.options.Logger.Warn("embedded ClickHouse is down", "error", err, "restart_in", backoff)
			select {
			case <-ctx.Done():
				return
			case <-time.After(backoff):
			}
			backoff = min(2*backoff, maxBackoff)
		}
		e.options.Logger.Info("embedded ClickHouse is running again")
	}
}

// Close ends the engine and waits until its folder and ports are free. It may be called again.
func (e *Engine) Close() error {
	e.stop()
	<-e.stopped
	return nil
}

// TCPAddr is the host and port of the native protocol.
func (e *Engine) TCPAddr() string { return address(e.options.TCPPort) }

// HTTPAddr is the host and port of the HTTP protocol and its /play page.
func (e *Engine) HTTPAddr() string { return address(e.options.HTTPPort) }

// WriterURL is the projector's DSN. It holds a password.
func (e *Engine) WriterURL() string { return e.url(WriterUser, e.options.WriterPassword) }

// AnalystURL is the read-only DSN. It holds a password.
func (e *Engine) AnalystURL() string { return e.url(AnalystUser, e.options.AnalystPassword) }

// PID is the id of the engine's newest process.
func (e *Engine) PID() int { return e.child.Load().cmd.Process.Pid }

func (e *Engine) url(user, password string) string {
	dsn := url.URL{Scheme: "clickhouse", User: url.UserPassword(user, password), Host: e.TCPAddr(), Path: Database}
	return dsn.String()
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// lockFolder returns the open lock file. Children inherit it, so the lock
// lasts until both this process and its engine have gone.
func lockFolder(ctx context.Context, dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	err = retry(ctx, lockPatience, func() error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) })
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("another engine is using %s: %w", dir, err)
	}
	return file, nil
}

// choosePorts checks that each port is free, and replaces each 0 with one that is.
func choosePorts(ctx context.Context, ports ...*int) error {
	for _, port := range ports {
		var listener net.Listener
		err := retry(ctx, portPatience, func() (err error) {
			listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address(*port))
			return err
		})
		if errors.Is(err, syscall.EADDRINUSE) {
			return fmt.Errorf("port %d is in use", *port)
		}
		if err != nil {
			return err
		}
		// Held until all are chosen, so that they differ.
		defer func() { _ = listener.Close() }()
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return nil
}

// retry repeats try until it succeeds or time runs out, and returns its last error.
func retry(ctx context.Context, patience time.Duration, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pollInterval):
		}
	}
}
