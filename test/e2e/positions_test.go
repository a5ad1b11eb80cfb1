package e2e

import (
	"testing"

	"github.com/truefill/truefill/test/harness"
)

func TestPositionsFollowLiquidationsFundingAndTransfers(t *testing.T) {
	t.Parallel()
	// Bybit shows a penalty as a part of the fee.
	for venue, penalty := range map[string]string{"bybit": "fees_paid=82", "okx": "adjustments=-25"} {
		t.Run(venue, func(t *testing.T) {
			t.Parallel()
			f := harness.New(t)
			f.Configure(`clickhouse: off
accounts: [{name: sim, venue: %s, environment: sim, reconcile_interval: 500ms, strategy_limits: {a: {position: {BTC-USDT-PERP: 1}}}}]`, venue)
			up := f.Up()
			const perp = " --symbol BTC-USDT-PERP"
			f.Run("order place --wait --key in --strategy a --side buy --qty 1" + perp).Exits(0)
			f.Run("order place --wait --key in --strategy b --side buy --qty 3" + perp).Exits(0)
			f.Run("sim price BTC-USDT-PERP 54000").Exits(0)
			f.Run("sim fund BTC-USDT-PERP --rate 0.001").Exits(0)
			f.Run("sim liquidate BTC-USDT-PERP --penalty 100").Exits(0)
			borne := "positions.#=2 positions.0.strategy=a positions.0.qty=0 positions.0.realized_pnl=-6000 positions.0.funding=-54 positions.0." + penalty + " " +
				"positions.1.qty=0 positions.1.realized_pnl=-18000 positions.1.funding=-162 perpetuals.0.qty=0"
			f.Await("positions"+perp, borne)
			f.Run("order place --key out --strategy a --side sell --qty 2 --json" + perp).Exits(1).Has("error.code=POSITION_LIMIT")
			f.Run("replay --kind position_moved --strategy a").Exits(0).Says("liquidation on BTC-USDT-PERP, from the unassigned position to strategy a: -1 at 54000")

			const opening = "positions transfer --key coins --symbol eth-usdt --price 2000 --to c --reason inherited --qty "
			f.Run(opening + "1e14 --json").Exits(1).Has("error.code=INSUFFICIENT_FUNDS")
			f.Run(opening+"2 --dry-run").Exits(0).Says("Would record", "2 of it opening inventory")
			f.Run(opening + "2 --json").Exits(0).Has("repeated=false positions.1.qty=2")
			f.Run("order place --wait --key out --strategy c --symbol ETH-USDT --side sell --qty 2").Exits(0)
			f.Await("positions --symbol ETH-USDT", "positions.#=1 positions.0.qty=0 positions.0.realized_pnl=2000")

			up.Kill()
			f.Up()
			f.Run(opening + "2").Exits(0).Says("Already recorded")
			f.Run(opening + "3 --json").Exits(1).Has("error.code=KEY_CONFLICT")
			f.Await("positions"+perp, borne)
			f.Run("verify --json").Exits(0).Has("ok=true")
		})
	}
}

func TestAFeeKeepsTheWorthThatItWasPaidAt(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.Configure("clickhouse: off")
	up := f.Up()
	f.Run("sim fee-asset ETH").Exits(0)
	f.Run("order place --wait --key in --symbol BTC-USDT --side buy --qty 1").Exits(0)
	const paid = "positions.0.fees_paid=45 positions.0.fees.ETH=0.015"
	f.Await("positions", paid)
	f.Run("sim price ETH-USDT 6000").Exits(0)
	f.Run("order place --wait --key other --strategy other --symbol ETH-USDT --side sell --qty 1").Exits(0)
	up.Kill()
	f.Up()
	f.Await("positions", paid)
}
