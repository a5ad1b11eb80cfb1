// Package natsd runs an embedded NATS server that syncs every write, and checks
// that an external one does.
package natsd

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/truefill/truefill/pkg/access"
)

const (
	userAccount   = "TRUEFILL"
	systemAccount = "SYS"
	// A server whose only named account is the system's lets anyone into the
	// global one, so ours has a name too.
	accounts = `accounts { ` + userAccount + ` { jetstream: enabled }, ` + systemAccount + ` {} }
system_account: ` + systemAccount

	readyTimeout = 10 * time.Second
	// maxSubscriptions is for each connection. A service has about 20 for each account.
	maxSubscriptions = 1 << 15
)

// Options configure Start.
type Options struct {
	// Dir holds the streams. One server uses it at a time.
	Dir string
	// IP is by default 127.0.0.1. One beyond loopback requires TLS.
	IP netip.Addr
	// Port 0 takes a free one.
	Port int
	TLS  *tls.Config
	// User and Password are required. They have every right.
	User, Password string
	// SystemUser, if set, may read the server's own state.
	SystemUser, SystemPassword string
	// Grants, if set, holds the further users and their rights.
	Grants access.Grants
	// Logger is by default silent.
	Logger *slog.Logger
}

// Server is a running embedded NATS server.
type Server struct {
	server       *server.Server
	address      netip.AddrPort
	stopWatching func()
}

// Start returns once the server has recovered its streams and accepts clients.
func Start(options Options) (*Server, error) {
	options.IP = cmp.Or(options.IP, netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	door := &doorman{options: options, log: options.Logger, inside: map[login]map[uint64]struct{}{}}
	config, err := options.config(door)
	if err == nil {
		err = syncLedgers(options.Dir)
	}
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	s, err := server.NewServer(config)
	if err == nil {
		err = door.attach(s)
	}
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	log := &logger{to: options.Logger}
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
	stopped := make(chan struct{})
	go door.watch(stopped)
	address := netip.AddrPortFrom(options.IP, s.Addr().(*net.TCPAddr).AddrPort().Port())
	return &Server{server: s, address: address, stopWatching: sync.OnceFunc(func() { close(stopped) })}, nil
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

func (o Options) config(door *doorman) (*server.Options, error) {
	if o.Dir == "" || o.User == "" || o.Password == "" || (o.SystemUser != "" && o.SystemPassword == "") {
		return nil, errors.New("a folder, a user and a password for each user are required")
	}
	if !o.IP.IsLoopback() && o.TLS == nil {
		return nil, fmt.Errorf("listening on %s, beyond loopback, requires TLS", o.IP)
	}
	config := &server.Options{}
	if err := config.ProcessConfigString(accounts); err != nil {
		return nil, err
	}
	config.ServerName = "truefill"
	config.Host, config.Port = o.IP.String(), cmp.Or(o.Port, server.RANDOM_PORT)
	config.JetStream, config.StoreDir, config.SyncAlways = true, o.Dir, true
	config.NoSigs = true
	config.NoSublistCache = true // Nearly every subject names an order, and so is new.
	config.CustomClientAuthentication = door
	config.TLSConfig, config.MaxSubs = o.TLS, maxSubscriptions
	return config, nil
}

// URL is the server's address, without credentials.
func (s *Server) URL() string { return "nats://" + s.address.String() }

// InProcess is a nats.Option for a client in this process. Its connection crosses no socket, and so needs no TLS.
func (s *Server) InProcess(options *nats.Options) error {
	options.InProcessServer, options.CustomDialer, options.Secure, options.TLSConfig = s.server, nil, false, nil
	options.Url, options.Servers = s.URL(), nil     // It is not dialled, but tls:// would ask for TLS.
	options.PingInterval = nats.DefaultPingInterval // It cannot break unnoticed.
	return nil
}

// Port is the port that the server listens on.
func (s *Server) Port() int { return int(s.address.Port()) }

// Close stops the server and waits until its folder and port are free. It may be called again.
func (s *Server) Close() {
	s.stopWatching()
	s.server.Shutdown()
	s.server.WaitForShutdown()
}
