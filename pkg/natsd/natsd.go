// Package natsd runs an embedded NATS server that syncs every write, and checks
// that an external one does.
package natsd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	userAccount   = "TRUEFILL"
	systemAccount = "SYS"
	// A server whose only named account is the system's lets anyone into the
	// global one, so ours has a name too.
	accounts = `accounts { ` + userAccount + ` { jetstream: enabled }, ` + systemAccount + ` {} }
system_account: ` + systemAccount

	readyTimeout = 10 * time.Second
)

// Options configure Start.
type Options struct {
	// Dir holds the streams. One server uses it at a time.
	Dir string
	// Port is on 127.0.0.1. 0 takes a free one.
	Port int
	// User and Password are required, of Start and of every client.
	User, Password string
	// SystemUser, if set, may read the server's own state.
	SystemUser, SystemPassword string
	// Logger is by default silent.
	Logger *slog.Logger
}

// Server is a running embedded NATS server.
type Server struct {
	server *server.Server
	port   int
}

// Start returns once the server has recovered its streams and accepts clients.
func Start(options Options) (*Server, error) {
	config, err := options.config()
	if err == nil {
		err = syncLedgers(options.Dir)
	}
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	s, err := server.NewServer(config)
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	log := &logger{to: cmp.Or(options.Logger, slog.New(slog.DiscardHandler))}
	s.SetLogger(log, false, false)
	s.Start()
	if fatal := log.fatal.Load(); fatal != nil {
		err = errors.New(*fatal)
	} else if !s.ReadyForConnections(readyTimeout) {
		err = fmt.Errorf("not ready after %s", readyTimeout)
	}
	if err != nil {
		s.Shutdown()
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	log.started.Store(true)
	return &Server{server: s, port: s.Addr().(*net.TCPAddr).Port}, nil
}

// syncLedgers finishes the work of a server that was killed between a write and
// its fsync. Readers would otherwise see a record that a power loss can still take.
func syncLedgers(dir string) error {
	blocks, err := fs.Glob(os.DirFS(dir), "jetstream/*/streams/LEDGER_*/msgs/*.blk")
	if err != nil {
		return err
	}
	for _, name := range blocks {
		block, err := os.Open(filepath.Join(dir, name))
		if err == nil {
			err = errors.Join(block.Sync(), block.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o Options) config() (*server.Options, error) {
	if o.Dir == "" || o.User == "" || o.Password == "" || (o.SystemUser != "" && o.SystemPassword == "") {
		return nil, errors.New("a folder, a user and a password for each user are required")
	}
	config := &server.Options{}
	if err := config.ProcessConfigString(accounts); err != nil {
		return nil, err
	}
	config.ServerName = "truefill"
	config.Host, config.Port = "127.0.0.1", cmp.Or(o.Port, server.RANDOM_PORT)
	config.JetStream, config.StoreDir, config.SyncAlways = true, o.Dir, true
	config.NoSigs = true
	for _, account := range config.Accounts {
		switch {
		case account.Name == userAccount:
			config.Users = append(config.Users, &server.User{Username: o.User, Password: o.Password, Account: account})
		case o.SystemUser != "":
			config.Users = append(config.Users, &server.User{Username: o.SystemUser, Password: o.SystemPassword, Account: account})
		}
	}
	return config, nil
}

// URL is the server's address, without credentials.
func (s *Server) URL() string { return fmt.Sprintf("nats://127.0.0.1:%d", s.port) }

// Port is the port that the server listens on.
func (s *Server) Port() int { return s.port }

// Close stops the server and waits until its folder and port are free. It may be called again.
func (s *Server) Close() {
	s.server.Shutdown()
	s.server.WaitForShutdown()
}
