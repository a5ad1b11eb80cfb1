package binance

import (
	"context"
	"errors"
	"fmt"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/scan"
)

// Balances reads the account's non-zero balances. An asset whose amounts cannot
// be read is listed with empty ones, since leaving it out would say zero.
func (c *Client) Balances(ctx context.Context) (venue.Balances, error) {
	body, err := c.get(ctx, venue.Poll, getAccount, form("omitZeroBalances=true"))
	if err != nil {
		return venue.Balances{}, err
	}
	balances, err := readBalances(body, func(problem error) {
		c.Log.Warn("a Binance balance cannot be read", "error", problem)
	})
	if err != nil {
		return venue.Balances{}, fmt.Errorf("the venue's account cannot be read: %w", err)
	}
	return balances, nil
}

func readBalances(body []byte, unreadable func(error)) (venue.Balances, error) {
	var balances venue.Balances
	var s scan.Scanner
	s.Reset(body)
	listed := false
	for open := s.Open('{'); open && s.More(); {
		switch string(s.Name()) {
		case "updateTime":
			balances.UpdatedAt = s.Value().Time()
		case "balances":
			for listed = s.Open('['); listed && s.More(); {
				balance, err := scanBalance(&s)
				if err != nil {
					unreadable(err)
				}
				if balance.GetAsset() != "" && (balance.GetFree() != "0" || balance.GetLocked() != "0") {
					balances.Assets = append(balances.Assets, balance)
				}
			}
		default:
			s.Value()
		}
	}
	if err := s.Finish(); err != nil || listed {
		return balances, err
	}
	return balances, errors.New("it has no list of balances")
}

func scanBalance(s *scan.Scanner) (*pb.Balance, error) {
	var asset, free, locked scan.Value
	for open := s.Open('{'); open && s.More(); {
		switch name, v := s.Name(), s.Value(); string(name) {
		case "asset":
			asset = v
		case "free":
			free = v
		case "locked":
			locked = v
		}
	}
	var c scan.Converter
	balance := &pb.Balance{
		Asset:  c.Label("asset", asset),
		Free:   c.Amount("free balance", free).String(),
		Locked: c.Amount("locked balance", locked).String(),
	}
	if c.Err != nil {
		balance.Free, balance.Locked = "", ""
	}
	return balance, c.Err
}
