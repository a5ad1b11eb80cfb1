package stack

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"strings"

	"github.com/truefill/truefill/pkg/config"
	"github.com/truefill/truefill/pkg/datadir"
	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/binance"
)

// configuredVenue reads the one key that a part needs, and checks it. A simulator fills in what it leaves out.
func configuredVenue(a config.Account, trades bool) (c binance.Config, err error) {
	c = binance.Config{RESTURL: a.RESTURL, WSURL: a.WSURL}
	if a.Environment != config.Sim && a.RESTURL == "" {
		c.Environment = a.Environment
	}
	key, secret := a.Key(trades)
	if c.APIKey, err = key.Read(); err != nil {
		return c, fmt.Errorf("account %s: its API key: %w", a.Name, err)
	}
	if c.Secret, err = secret.Read(); err != nil {
		return c, fmt.Errorf("account %s: its API secret: %w", a.Name, err)
	}
	if a.Environment != config.Sim {
		if _, err := binance.New(c); err != nil {
			return c, fmt.Errorf("account %s: %w", a.Name, err)
		}
	}
	return c, nil
}

// CheckSecrets reads every secret that the configuration names, and connects to nothing.
func CheckSecrets(c config.Config) error {
	for _, a := range c.Accounts {
		_, tradeErr := configuredVenue(a, true)
		_, readErr := configuredVenue(a, false)
		if err := cmp.Or(tradeErr, readErr); err != nil {
			return err
		}
	}
	_, writerErr := c.ClickHouse.Writer().DSN()
	_, analystErr := c.ClickHouse.Analyst().DSN()
	return cmp.Or(checkNATS(c.NATS), writerErr, analystErr)
}

// simulatedVenue completes c with the simulator's present address and credentials.
func (p *process) simulatedVenue(a config.Account, c binance.Config, trades bool) (binance.Config, error) {
	return withSimulator(p.Dir, p.SimURL, a, c, trades)
}

func withSimulator(dir datadir.Dir, simURL string, a config.Account, c binance.Config, trades bool) (binance.Config, error) {
	if c.APIKey == "" || c.RESTURL == "" {
		address, credentials, err := findSim(dir, cmp.Or(a.RESTURL, simURL))
		if err != nil {
			return c, err
		}
		c.RESTURL = address
		switch {
		case c.APIKey != "":
		case trades && !a.WatchOnly:
			c.APIKey, c.Secret = credentials.Ed25519APIKey, credentials.Ed25519PEM
		default:
			c.APIKey, c.Secret = credentials.ReadOnlyAPIKey, credentials.ReadOnlySecret
		}
	}
	c.WSURL = cmp.Or(c.WSURL, "ws"+strings.TrimPrefix(c.RESTURL, "http"))
	return c, nil
}

func venueHost(c binance.Config) (string, error) {
	address, err := url.Parse(cmp.Or(c.RESTURL, binance.Hosts()[c.Environment].RESTURL))
	if err != nil {
		return "", err
	}
	return address.Host, nil
}

// VenueOptions say how a command reaches an account's venue. All but Dir are optional.
type VenueOptions struct {
	Dir datadir.Dir
	// SimURL names a simulator in place of the data folder's.
	SimURL string
	// Trades takes the key that can trade. Otherwise the read-only one is taken, if there is one.
	Trades bool
	// Budget gives the rate budget for the venue's host. By default the venue has its own.
	Budget func(host string) (*venue.Budget, error)
	Logger *slog.Logger
}

// OpenVenue returns an account's venue to a command. It needs no NATS and no service, and connects to nothing yet.
func OpenVenue(a config.Account, options VenueOptions) (venue.Venue, error) {
	c, err := configuredVenue(a, options.Trades)
	if err == nil && a.Environment == config.Sim {
		c, err = withSimulator(options.Dir, options.SimURL, a, c, options.Trades)
	}
	if err != nil {
		return nil, err
	}
	host, err := venueHost(c)
	if err == nil && options.Budget != nil {
		c.Budget, err = options.Budget(host)
	}
	if err != nil {
		return nil, err
	}
	c.Logger = options.Logger
	return binance.New(c)
}

// openVenue returns a client, and what it draws on: this process's one budget for the venue's host.
func (s *services) openVenue(ctx context.Context, c binance.Config, log *slog.Logger) (venue.Venue, *venue.Budget, error) {
	s.remember(log)
	host, err := venueHost(c)
	if err != nil {
		return nil, nil, err
	}
	if c.Budget, err = s.budget(ctx, host, log); err != nil {
		return nil, nil, err
	}
	c.Logger = log
	client, err := binance.New(c)
	return client, c.Budget, err
}

// remember lets `truefill panic` find the accounts, before the fsm can place an order on any.
func (s *services) remember(log *slog.Logger) {
	if s.each[datadir.FSM] == nil {
		return
	}
	if err := rememberAccounts(s.Dir, s.Config.Accounts); err != nil {
		log.Warn("the accounts cannot be remembered, so `truefill panic` will need --config", "error", err)
	}
}

func (s *services) budget(ctx context.Context, host string, log *slog.Logger) (*venue.Budget, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if budget := s.budgets[host]; budget != nil {
		return budget, nil
	}
	budget := venue.NewBudget()
	budget.KeepPauses(s.Dir, host, log) // For `truefill panic`, which has no NATS.
	if err := s.shared.SharePauses(ctx, host, budget); err != nil {
		return nil, err
	}
	s.budgets[host] = budget
	return budget, nil
}
