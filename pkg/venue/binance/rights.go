package binance

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/truefill/truefill/pkg/venue"
)

// KeyRights proves the key, and asks what it may do. It sends no order. A key
// that Binance refuses gives a *pb.Refusal with the code VENUE_CREDENTIALS.
func (c *Client) KeyRights(ctx context.Context) (venue.KeyRights, error) {
	// This reply's canTrade and canWithdraw describe the account, and so say nothing of the key.
	if _, err := c.get(ctx, venue.Poll, getAccount, nil); err != nil {
		return venue.KeyRights{}, err
	}
	var rights struct {
		CanTrade    *bool `json:"enableSpotAndMarginTrading"`
		CanWithdraw *bool `json:"enableWithdrawals"`
	}
	// The testnet has no such call.
	if body, err := c.get(ctx, venue.Poll, getKeyRights, nil); err != nil || json.Unmarshal(body, &rights) != nil {
		return venue.KeyRights{}, ctx.Err()
	}
	return venue.KeyRights(rights), nil
}
