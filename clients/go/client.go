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
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/truefill/truefill/pkg/base/retry"
	"github.com/truefill/truefill/pkg/core/api"
	"github.com/truefill/truefill/pkg/core/ids"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/store/access"
	"github.com/truefill/truefill/pkg/store/datadir"
)

// Credential is the content of a credential file.
type Credential = access.Credential

// Options configure a client.
type Options struct {
	// Credential says where the server is and who calls it. A strategy's
	// credential also stands in for the strategy wherever a request names none.
	Credential *Credential
	// URL, User and Password are those of NATS, for a login without a credential.
	URL, User, Password string
	// NATS holds further options, such as TLS or a credentials file.
	NATS []nats.Option
	// Strategy confines a client to one strategy, as that strategy's credential would.
	Strategy string
	// Accounts are by default the credential's, or the data folder's.
	Accounts []string
	// Patience bounds a call with all its retries. It is 10 s by default.
	Patience time.Duration
}

const defaultPatience = 10 * time.Second

// Client is a connection to Truefill. It is safe for concurrent use, and reconnects by itself.
type Client struct {
	nats     *nats.Conn
	rights   rights
	accounts []string
	// strategy is the only one that the client may name, or "".
	strategy string
	// credential is the name of the one that the client has logged in with, or "".
	credential string
	patience   time.Duration
	clocks     map[string]*serverClock // By account.

	mu    sync.Mutex
	feeds map[string]*feed // By account.
}

// Connect connects to the NATS server that options name.
func Connect(_ context.Context, options Options) (*Client, error) {
	c := &Client{
		rights: rights{tries: map[*try]struct{}{}}, accounts: slices.Clone(options.Accounts),
		patience: cmp.Or(options.Patience, defaultPatience), clocks: map[string]*serverClock{}, feeds: map[string]*feed{},
	}
	login := []nats.Option{nats.UserInfo(options.User, options.Password)}
	var err error
	if credential := options.Credential; credential != nil {
		if login, err = credential.Options(); err != nil {
			return nil, err
		}
		options.URL, c.strategy, c.credential = cmp.Or(options.URL, credential.NATSURL), credential.Strategy(), credential.Name
		if len(c.accounts) == 0 {
			c.accounts = slices.Clone(credential.Accounts)
		}
	}
	if options.Strategy != "" {
		if err := c.checkStrategy(options.Strategy); err != nil {
			return nil, err
		}
		c.strategy = options.Strategy
	}
	if options.URL == "" || len(c.accounts) == 0 {
		return nil, errors.New("a credential is required, or else the URL of NATS and the accounts")
	}
	for _, name := range c.accounts {
		if err := api.CheckName(name); err != nil {
			return nil, fmt.Errorf("the account %w", err)
		}
		c.clocks[name] = &serverClock{}
	}
	c.nats, err = nats.Connect(options.URL, slices.Concat([]nats.Option{
		nats.Name("truefill-client"),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(200 * time.Millisecond),
		nats.IgnoreAuthErrorAbort(),
		nats.PingInterval(5 * time.Second),
		// A buffered intent could leave long after its caller was told that it had not.
		nats.ReconnectBufSize(-1),
		nats.ErrorHandler(c.rights.noticeError),
		nats.ReconnectHandler(c.rights.noticeLogin),
	}, login, options.NATS)...)
	if errors.Is(err, nats.ErrAuthorization) && options.Credential != nil {
		return nil, pb.Refuse(pb.CodeForbidden, "NATS does not accept the credential %s: it may have been revoked", options.Credential.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	return c, nil
}

// Open connects with the credential in options, or in the file that
// TRUEFILL_CREDENTIAL names. Without one, it is OpenFolder.
func Open(ctx context.Context, path string, options Options) (*Client, error) {
	if file := os.Getenv(access.CredentialEnv); file != "" && options.Credential == nil {
		credential, err := access.ReadCredential(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", access.CredentialEnv, err)
		}
		options.Credential = &credential
	}
	if options.Credential != nil {
		return Connect(ctx, options)
	}
	return OpenFolder(ctx, path, options)
}

// OpenFolder connects to the instance in a data folder, with that folder's own login:
// the one at path or, with no path, the one that TRUEFILL_DATA names, or else the
// user's own. While the instance is starting, it waits. If there is none, the error
// matches datadir.ErrNotRunning.
func OpenFolder(ctx context.Context, path string, options Options) (*Client, error) {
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
	options.URL, options.NATS = url, append(login, options.NATS...)
	if len(options.Accounts) == 0 {
		options.Accounts = instance.Accounts
	}
	return Connect(ctx, options)
}

// Accounts lists the accounts that the client knows.
func (c *Client) Accounts() []string { return slices.Clone(c.accounts) }

// Close ends the connection, and with it every call and wait.
func (c *Client) Close() { c.nats.Close() }

// Strategy is the one strategy that the client is confined to, or "".
func (c *Client) Strategy() string { return c.strategy }

// trader is the strategy of a call that always has one.
func (c *Client) trader(strategy string) string {
	return cmp.Or(strategy, c.strategy, ids.DefaultStrategy)
}

func (c *Client) checkStrategy(strategy string) error {
	if err := api.CheckName(strategy); err != nil {
		return pb.Refuse(pb.CodeInvalidStrategy, "the strategy %v", err)
	}
	if c.strategy != "" && strategy != c.strategy {
		return pb.Refuse(pb.CodeForbidden, "this client may act for strategy %s, and not for %s", c.strategy, strategy)
	}
	return nil
}

// scope checks and completes the names that will enter a subject. The account
// may be left out where there is only one.
func (c *Client) scope(account, strategy string) (string, string, error) {
	if strategy = cmp.Or(strategy, c.strategy); strategy != "" {
		if err := c.checkStrategy(strategy); err != nil {
			return "", "", err
		}
	}
	switch {
	case account == "" && len(c.accounts) == 1:
		return c.accounts[0], strategy, nil
	case account == "" && onlySimulated(c.accounts):
		return simAccount, strategy, nil
	case account == "":
		return "", "", pb.Refuse(pb.CodeUnknownAccount, "name an account: there are %s", strings.Join(c.accounts, ", "))
	case !slices.Contains(c.accounts, account):
		return "", "", pb.Refuse(pb.CodeUnknownAccount, "there is no account %.80q: the accounts are %s", account, strings.Join(c.accounts, ", "))
	}
	return account, strategy, nil
}

const simAccount = "sim"

// onlySimulated reports whether the accounts are sim and others named sim-VENUE, as in the demo.
// Beside any other account there is no default: a forgotten name must not go unnoticed.
func onlySimulated(accounts []string) bool {
	return slices.Contains(accounts, simAccount) &&
		!slices.ContainsFunc(accounts, func(name string) bool { return !strings.HasPrefix(name+"-", simAccount+"-") })
}
