// Package truefill is the Go client of Truefill.
//
// A call that changes something ends in one of three ways: it is durably
// accepted; it is refused, with a *pb.Refusal; or its outcome is unknown, with
// ErrOutcomeUnknown, and it should be repeated with the same key.
package truefill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/truefill/truefill/pkg/bus"
	"github.com/truefill/truefill/pkg/datadir"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/retry"
)

// Options configure a client.
type Options struct {
	// URL, User and Password are those of NATS. Open finds them itself.
	URL, User, Password string
	// NATS holds further options, such as TLS or a credentials file.
	NATS []nats.Option
	// Accounts are by default those that have a ledger when the client connects.
	Accounts []string
	// Patience bounds a call with all its retries. It is 10 s by default.
	Patience time.Duration
}

const defaultPatience = 10 * time.Second

// Client is a connection to Truefill. It is safe for concurrent use, and reconnects by itself.
type Client struct {
	nats     *nats.Conn
	js       jetstream.JetStream
	accounts []string
	patience time.Duration

	mu    sync.Mutex
	feeds map[string]*feed // By account.
}

// Connect connects to the NATS server that options name.
func Connect(ctx context.Context, options Options) (*Client, error) {
	if options.URL == "" {
		return nil, errors.New("the URL of NATS is required")
	}
	conn, err := nats.Connect(options.URL, append([]nats.Option{
		nats.Name("truefill-client"),
		nats.UserInfo(options.User, options.Password),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(200 * time.Millisecond),
		nats.IgnoreAuthErrorAbort(),
		// A buffered intent could leave long after its caller was told that it had not.
		nats.ReconnectBufSize(-1),
		// Waits poll for whatever a slow subscription drops, so there is nothing to print.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}, options.NATS...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	c := &Client{
		nats: conn, accounts: slices.Clone(options.Accounts),
		patience: cmp.Or(options.Patience, defaultPatience), feeds: map[string]*feed{},
	}
	if c.js, err = jetstream.New(conn); err == nil && len(c.accounts) == 0 {
		err = c.findAccounts(ctx)
	}
	for _, name := range c.accounts {
		err = cmp.Or(err, bus.CheckName(name))
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("find the accounts: %w", err)
	}
	return c, nil
}

// Open connects to the instance in a data folder: the one at path or, with no
// path, the one that TRUEFILL_DATA names, or else the user's own. While the
// instance is starting, Open waits for it. If there is none, the error matches
// datadir.ErrNotRunning.
func Open(ctx context.Context, path string, options Options) (*Client, error) {
	dir, err := datadir.Find(path)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(options.Patience, defaultPatience))
	defer cancel()
	for {
		c, err := open(ctx, dir, options)
		if err == nil || !dir.Running(append(datadir.Services(), datadir.NATS)...) || !retry.Sleep(ctx, retryPause) {
			return c, err
		}
	}
}

func open(ctx context.Context, dir datadir.Dir, options Options) (*Client, error) {
	url, login, err := dir.NATSLogin()
	if err != nil {
		return nil, err
	}
	instance, err := dir.Instance()
	if err != nil {
		return nil, err
	}
	options.URL, options.NATS, options.Accounts = url, append(login, options.NATS...), instance.Accounts
	return Connect(ctx, options)
}

func (c *Client) findAccounts(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	streams := c.js.ListStreams(ctx, jetstream.WithStreamListSubject(bus.LedgerSubject("*", false)))
	for stream := range streams.Info() {
		if name, ok := strings.CutPrefix(stream.Config.Name, "LEDGER_"); ok {
			c.accounts = append(c.accounts, name)
		}
	}
	if streams.Err() == nil && len(c.accounts) == 0 {
		return errors.New("this NATS account holds no ledger, so Truefill has never run in it")
	}
	return streams.Err()
}

// Accounts lists the accounts that the client knows.
func (c *Client) Accounts() []string { return slices.Clone(c.accounts) }

// Close ends the connection, and with it every call and wait.
func (c *Client) Close() { c.nats.Close() }

// account checks the names that will enter a subject. It returns the account,
// which may be left out where there is only one.
func (c *Client) account(name, strategy string) (string, error) {
	if strategy != "" {
		if err := bus.CheckName(strategy); err != nil {
			return "", pb.Refuse(pb.CodeInvalidStrategy, "the strategy %v", err)
		}
	}
	switch {
	case name == "" && len(c.accounts) == 1:
		return c.accounts[0], nil
	case name == "":
		return "", pb.Refuse(pb.CodeUnknownAccount, "name an account: there are %s", strings.Join(c.accounts, ", "))
	case !slices.Contains(c.accounts, name):
		return "", pb.Refuse(pb.CodeUnknownAccount, "there is no account %.80q: the accounts are %s", name, strings.Join(c.accounts, ", "))
	}
	return name, nil
}
