package binance

import (
	"context"

	"github.com/truefill/truefill/pkg/venue"
)

// Quotes implements venue.Streamer.
func (c *Client) Quotes(context.Context, *venue.Board) {}
