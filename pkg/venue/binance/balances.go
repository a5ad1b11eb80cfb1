package binance

import (
	"context"
	"errors"
	"fmt"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

// Balances reads the account's non-zero balances. An asset whose amounts cannot
// be read is listed with empty ones, since leaving it out would say zero.
func (c *Client) Balances(ctx context.Context) (venue.Balances, error) {
	body, err := c.get(ctx, venue.Poll, getAccount, form("omitZeroBalances=true"))
	if err != nil {
		return venue.Balances{}, err
	}
	balances, err := readBalances(body, func(problem error) {
		c.log.Warn("a Binance balance cannot be read", "error", problem)
	})
	if err != nil {
		return venue.Balances{}, fmt.Errorf("the venue's account cannot be read: %w", err)
	}
	return balances, nil
}

func readBalances(body []byte, unreadable func(error)) (venue.Balances, error) {
	var balances venue.Balances
	var s scanner
	s.reset(body)
	listed := false
	for open := s.open('{'); open && s.more(); {
		switch string(s.name()) {
		case "updateTime":
			balances.UpdatedAt = s.value().time()
		case "balances":
			for listed = s.open('['); listed && s.more(); {
				balance, err := scanBalance(&s)
				if err != nil {
					unreadable(err)
				}
				if balance.GetAsset() != "" && (balance.GetFree() != "0" || balance.GetLocked() != "0") {
					balances.Assets = append(balances.Assets, balance)
				}
			}
		default:
			s.value()
		}
	}
	if err := s.finish(); err != nil || listed {
		return balances, err
	}
	return balances, errors.New("it has no list of balances")
}

func scanBalance(s *scanner) (*pb.Balance, error) {
	var asset, free, locked value
	for open := s.open('{'); open && s.more(); {
		switch name, v := s.name(), s.value(); string(name) {
		case "asset":
			asset = v
		case "free":
			free = v
		case "locked":
			locked = v
		}
	}
	var c converter
	balance := &pb.Balance{
		Asset:  c.label("asset", asset),
		Free:   c.amount("free balance", free).String(),
		Locked: c.amount("locked balance", locked).String(),
	}
	if c.err != nil {
		balance.Free, balance.Locked = "", ""
	}
	return balance, c.err
}
