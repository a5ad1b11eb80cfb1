package e2e

import (
	"testing"

	"github.com/truefill/truefill/test/harness"
)

func TestSimCommandsFindTheirVenue(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.Configure(`accounts:
  - {name: by, venue: bybit, environment: sim}
  - {name: ok, venue: okx, environment: sim}`)
	f.Start("sim serve --ports auto").AwaitOutput("has started")

	const long = "sim place --json --symbol btc-usdt-perp --side buy --qty 2"
	f.Run(long).Exits(2).Says("bybit and okx", "--account")
	f.Run(long + " --account nobody").Exits(2).Says("by, ok")
	f.Run(long + " --venue binance").Exits(1).Says("no symbol")
	f.Run("sim fund BTC-USDT-PERP").Exits(1).Says("no venue has a position")
	f.Run(long + " --account ok --price 59000 --client-order-id mine").Has("status=NEW")
	f.Run("sim fill mine --json").Has("status=FILLED")
	f.Run("sim price BTC-USDT-PERP 61000").Exits(0)
	f.Run("sim fund BTC-USDT-PERP --rate -0.001 --json").Has("amount=122")

	f.Run(long + " --account by --client-order-id mine").Has("status=FILLED")
	f.Run("sim bust mine").Exits(2).Says("mine fits an order on bybit and okx")
	f.Run("sim liquidate BTC-USDT-PERP").Exits(2).Says("bybit and okx")
	f.Run("sim liquidate BTC-USDT-PERP --adl --account ok --json").Has("origin=AUTO_DELEVERAGING trades.0.realized_pnl=4000")
	f.Run("sim positions --json").Has("positions.0.venue=bybit positions.0.qty=2 positions.1.qty=0 cash.#=1")
	f.Run("sim orders --json").Has("orders.#=3")

	f.Run("sim fault outage --account by").Exits(0)
	f.Run("sim fault hedge-mode --json").Has("venues.bybit.#=2 venues.okx.#=1")
	f.Run("sim heal --json").Has("faults.#=0")
}
