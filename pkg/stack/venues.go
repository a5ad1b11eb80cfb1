package stack

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"strings"

	"github.com/truefill/truefill/pkg/config"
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
	if c.APIKey == "" || c.RESTURL == "" {
		address, credentials, err := findSim(p.Dir, cmp.Or(a.RESTURL, p.SimURL))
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

// openVenue returns a client that draws on this process's one budget for the venue's host.
func (s *services) openVenue(ctx context.Context, c binance.Config, log *slog.Logger) (venue.Venue, error) {
	address, err := url.Parse(cmp.Or(c.RESTURL, binance.Hosts()[c.Environment].RESTURL))
	if err != nil {
		return nil, err
	}
	if c.Budget, err = s.budget(ctx, address.Host); err != nil {
		return nil, err
	}
	c.Logger = log
	return binance.New(c)
}

func (s *services) budget(ctx context.Context, host string) (*venue.Budget, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if budget := s.budgets[host]; budget != nil {
		return budget, nil
	}
	budget := venue.NewBudget()
	if err := s.shared.SharePauses(ctx, host, budget); err != nil {
		return nil, err
	}
	s.budgets[host] = budget
	return budget, nil
}
