"""Positions that move without a fill, and the verbs that act on whole positions."""

import json
from decimal import Decimal

import pytest
from support import PATIENCE, Stack, eventually, reach, read_until

import truefill
from truefill import FlattenState, Intent, LossStop, MoveCause, PositionMove, Protection, Refused, Status, Triggered

SYMBOL = "ETH-USDT-PERP"


@pytest.fixture(scope="module")
def bybit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bybit")
    stack = Stack(folder)
    limits = "strategy_limits: {loser: {daily_loss: {USDT: 50}}}"
    account = f"{{name: sim, venue: bybit, environment: sim, reconcile_interval: 300ms, {limits}}}"
    (folder / "truefill.yaml").write_text(f"clickhouse: off\naccounts: [{account}]\n")
    try:
        stack.start()
        yield stack
    finally:
        stack.kill()


@pytest.fixture
async def operator(bybit):
    async with truefill.connect(data=bybit.data, patience=PATIENCE) as client:
        yield client


async def buy(tf, key, symbol, qty):
    return await tf.wait(await tf.place(Intent(key, symbol, "buy", qty=qty)), timeout=PATIENCE)


async def following(tf):
    feed = tf.feed()
    await read_until(feed, lambda event: isinstance(event, truefill.Snapshot))
    return feed


async def test_a_position_is_its_fills_and_its_moves(bybit, operator):
    async with truefill.connect(bybit.credential("carry"), patience=PATIENCE) as tf:
        feed = await following(tf)
        await buy(tf, "open", SYMBOL, 4)
        terms = {"qty": 1, "price": 3000, "reason": "a test", "from_strategy": "carry", "to_strategy": "other"}
        with pytest.raises(Refused, match="FORBIDDEN"):
            await tf.transfer("t", SYMBOL, **terms)
        moved = await operator.scoped(strategy="carry").transfer("t", SYMBOL, **terms)
        assert {position.strategy: position.qty for position in moved.positions} == {"carry": 3, "other": 1}
        assert (await operator.transfer("t", SYMBOL, **terms)).repeated
        bybit.run("sim", "liquidate", SYMBOL, "--qty", "2", "--price", "2900")

        events = await read_until(feed, lambda e: isinstance(e, PositionMove) and e.cause != "transfer" and e.price)
        moves = [event for event in events if isinstance(event, PositionMove)]
        fills = [event for event in events if isinstance(event, truefill.Fill)]
        assert (moves[0].cause, moves[-1].cause) == (MoveCause.TRANSFER, MoveCause.LIQUIDATION)
        assert sum(fill.qty for fill in fills) + sum(move.qty_for("carry") for move in moves) == Decimal("1.5")

        async def marked():
            position = (await tf.positions()).of(SYMBOL)
            return position.net_pnl is not None and position

        own = await eventually(marked)
        assert (own.qty, own.realized_pnl, own.mark_stale) == (Decimal("1.5"), -150, False)
        report = await tf.profit()
        assert (report.currency, report.whole.total.net_pnl) == ("USDT", own.net_pnl)
        assert [(it.asset, it.net_qty) for it in report.exposures] == [("ETH", own.qty)]

        await tf.halt("a test")
        assert not (await tf.flatten("flat", dry_run=True)).repeated
        ended = await tf.wait_flatten(await tf.flatten("flat", collar="5%"), timeout=PATIENCE)
        assert (ended.flat, ended.flatten.state, ended.remaining) == (True, FlattenState.FLAT, ())
        assert {it.strategy: it.qty for it in await operator.positions() if it.qty} == {"other": Decimal("0.5")}
        with pytest.raises(Refused, match="FORBIDDEN"):
            await tf.stop_flatten(ended)
        assert (await operator.stop_flatten(ended)).done


async def test_a_strategy_hears_of_its_stop_and_its_loss_limit(bybit):
    symbol = "BTC-USDT-PERP"
    async with truefill.connect(bybit.credential("loser"), patience=PATIENCE) as tf:
        feed = await following(tf)
        await buy(tf, "open", symbol, "0.1")
        stop = {"qty": "0.1", "price": 58_900, "trigger": "stop_loss", "trigger_price": 59_000, "reduce_only": True}
        await tf.place(Intent("stop", symbol, "sell", **stop))
        assert (await reach(tf, "stop", Status.WORKING)).protective
        assert [order.key for order in (await tf.halt("a test", cancel=True, dry_run=True)).spared] == ["stop"]

        bybit.move_price(symbol, 58_000)
        heard = {}
        await read_until(feed, lambda event: heard.update({type(event): event}) or {Triggered, LossStop} <= set(heard))
        assert heard[Triggered].order.triggered_at
        assert (heard[LossStop].in_force, heard[LossStop].limit) == (True, 50)
        status = await tf.status()
        assert status.loss_limits[0].reached_at
        assert [halt.for_loss for halt in status.halts] == [True]

        bybit.run("sim", "cancel", heard[Triggered].order.order_id)

        async def unprotected():
            return (await tf.status()).unprotected

        assert [state.symbol for state in await eventually(unprotected)] == [symbol]
        if Protection not in heard:
            heard[Protection] = (await read_until(feed, lambda event: isinstance(event, Protection)))[-1]
        assert heard[Protection].unprotected


async def test_an_operator_looks_into_a_stray_order(bybit, operator):
    bybit.run("sim", "fault", "mute-stream")
    try:
        await operator.place(Intent("missed", "SOL-USDT", "buy", qty=1, price=100))
        bybit.fill(await reach(operator, "missed", Status.WORKING), 1)

        async def found():
            return (await operator.status()).open_findings

        findings = await eventually(found)
    finally:
        bybit.run("sim", "heal")
    async with truefill.connect(bybit.credential("Meddler"), patience=PATIENCE) as strategy:
        with pytest.raises(Refused, match="FORBIDDEN"):
            await strategy.acknowledge(findings, "a test")
    async with truefill.connect(bybit.credential("Ops", "operator"), patience=PATIENCE) as named:
        assert (await named.acknowledge(findings, "a test", by="ann")).acknowledged == len(findings)
    assert '"Ops (as ann)"' in json.dumps(bybit.run("replay", "--kind", "acknowledged"))
    assert (await operator.acknowledge(findings, "a test")).repeated

    bybit.run("sim", "place", "--symbol", "SOL-USDT", "--side", "buy", "--qty", "1", "--price", "99")
    assert (await operator.reconcile(timeout=PATIENCE)).started_at

    async def strays():
        return [order for order in await operator.list_orders(open=True) if order.external]

    (stray,) = await eventually(strays)
    with pytest.raises(Refused):
        await operator.cancel(stray)
    assert (await operator.wait(await operator.cancel(stray, external=True), timeout=PATIENCE)).status == "canceled"
    assert "place" in {spent.purpose for spent in (await operator.budget()).spending}
