"""Quotes three pairs at six levels, and hedges each fill once.

    TRUEFILL_CREDENTIAL=maker.json python market_maker.py maker.cursor

Kill it at any point: Truefill pulls its quotes, and the next run hedges the fills that this one had not.
"""

import asyncio
import logging
import sys
import time
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from uuid import uuid4

import truefill
from truefill import Client, Fill, Health, Heartbeat, Instrument, Intent, OutcomeUnknown, Refused, Side, VoidedFill

SIZES = {"BTC-USDT": "0.01", "ETH-USDT": "0.2", "SOL-USDT": "4"}
LEVELS = (-3, -2, -1, 1, 2, 3)  # Steps from the mid: bids below, and offers above.
STEP = Decimal("0.001")
REQUOTE_SECONDS = 1
PULL_SECONDS = 3
FRESH = timedelta(seconds=2)  # A quote that cannot leave by then expires unsent.

log = logging.getLogger("maker")


async def requote(tf: Client, rules: Instrument) -> None:
    """Moves each resting quote to its price, and places those that are missing."""
    mid = (await tf.quote(rules.symbol)).mid
    resting = {order.tags.get("level"): order for order in await tf.list_orders(symbol=rules.symbol, open=True)}
    missing = []
    for level in LEVELS:
        side = Side.BUY if level < 0 else Side.SELL
        price = rules.round_price(mid * (1 + level * STEP), side)
        key, qty, tags = uuid4().hex, SIZES[rules.symbol], {"level": str(level)}
        if (order := resting.get(str(level))) is None:
            missing.append(
                Intent(key, rules.symbol, side, qty=qty, price=price, post_only=True, send_by=FRESH, tags=tags)
            )
        elif order.price != price and not order.amending and not order.cancel_requested:
            await tf.amend(order, key, price=price, send_by=FRESH)
    for outcome in await tf.place_batch(missing):
        if isinstance(outcome, Exception):
            log.warning("a %s quote: %s", rules.symbol, outcome)


async def hedge(tf: Client, fill: Fill) -> None:
    """Trades a fill back. The key names the fill, so one that comes again after a restart is not hedged again."""
    try:
        await tf.place(Intent(f"hedge-{fill.id}", fill.order.symbol, fill.order.side.opposite, qty=fill.qty))
    except Refused as refusal:
        if refusal.code not in ("QTY_OUT_OF_RANGE", "NOTIONAL_OUT_OF_RANGE"):
            raise  # The cursor stays before this fill, for the next run.
        log.warning("%s %s is too small to hedge", fill.qty, fill.order.symbol)


async def main(cursor_file: str) -> None:
    """Runs until it is stopped, or cannot hedge."""
    async with truefill.connect() as tf, tf.cancel_on_disconnect(PULL_SECONDS) as guard:
        instruments, due = await tf.instruments(), 0.0
        async for event in tf.feed(cursor_file=cursor_file):
            await guard.beat()
            match event:
                case Fill() if "level" in event.order.tags:
                    await hedge(tf, event)
                case truefill.Order(done=True) if event.key.startswith("hedge-") and event.executed_qty < event.qty:
                    log.error("left unhedged: %r, %s", event, event.end_reason)
                case VoidedFill(fill):
                    log.error("the venue took back %s of %r", fill.qty, fill.order)
                case Health(ok=False):
                    log.warning("not quoting: %s", event)
                    with suppress(Refused, OutcomeUnknown):  # Out of reach, the guard pulls them.
                        await tf.cancel_batch(o for o in await tf.list_orders(open=True) if "level" in o.tags)
                case Heartbeat(health=Health(ok=True), behind=False) if time.monotonic() >= due:
                    due = time.monotonic() + REQUOTE_SECONDS
                    try:
                        for symbol in SIZES:
                            await requote(tf, instruments[symbol])
                    except (Refused, OutcomeUnknown) as error:
                        log.warning("left to the next round: %s", error)


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s")
    with suppress(KeyboardInterrupt):
        asyncio.run(main(sys.argv[1] if len(sys.argv) > 1 else "maker.cursor"))
