from decimal import Decimal

import pytest
from support import PATIENCE, Stack, eventually

import truefill
from truefill import Intent, Origin, Status

SYMBOL = "ETH-USDT-PERP"


@pytest.fixture
def okx(tmp_path):
    stack = Stack(tmp_path)
    account = "{name: sim, venue: okx, environment: sim, reconcile_interval: 300ms}"
    (tmp_path / "truefill.yaml").write_text(f"clickhouse: off\naccounts: [{account}]\n")
    try:
        stack.start()
        yield stack
    finally:
        stack.kill()


async def test_a_short_is_reduced_funded_and_liquidated(okx):
    async with truefill.connect(okx.credential("mm"), patience=PATIENCE) as tf:
        rules = (await tf.instruments())[SYMBOL]
        assert (rules.perpetual, rules.amendable, rules.settle, rules.contract_size) == (
            True,
            True,
            "USDT",
            Decimal("0.1"),
        )
        await tf.wait(await tf.place(Intent("open", SYMBOL, "sell", qty=3)), timeout=PATIENCE)
        okx.move_price(SYMBOL, 2900)
        placed = await tf.place(Intent("exit", SYMBOL, "buy", qty=1, reduce_only=True))
        order = await tf.wait(placed, timeout=PATIENCE)
        assert (order.status, order.reduce_only, order.origin) == (Status.FILLED, True, None)
        assert "at market reduce-only, FILLED" in repr(order)
        okx.run("sim", "fund", SYMBOL)
        okx.run("sim", "liquidate", SYMBOL, "--price", "3500")

        async def settled():
            whole = (await tf.positions()).perpetuals[0]
            return whole.funding and whole.qty == whole.venue_qty == 0

        await eventually(settled)
        positions = await tf.positions()
        own, (whole,) = positions.of(SYMBOL), positions.perpetuals
        assert (own.qty, own.entry_price, own.realized_pnl, own.funding) == (0, None, -900, Decimal("0.58"))
        assert (whole.entry_price, whole.realized_pnl, whole.funding) == (None, -900, Decimal("0.58"))
    assert okx.run("positions")["perpetuals"][0]["realized_pnl"] == "-900"
    async with truefill.connect(data=okx.data, patience=PATIENCE) as owner:
        assert [order.origin for order in await owner.list_orders()] == [Origin.LIQUIDATION, None, None]
