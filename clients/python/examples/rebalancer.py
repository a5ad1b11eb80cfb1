"""Brings three holdings to their target values once a day, and exits without waiting for the fills.

    0 9 * * * TRUEFILL_CREDENTIAL=rebalancer.json python rebalancer.py

Run it as often as you like: a day has one key for each symbol, and a key places one order.
"""

import sys
from datetime import UTC, date, datetime
from decimal import Decimal

from truefill import Intent, Refused, Side, blocking

TARGETS = {"BTC-USDT": Decimal(6000), "ETH-USDT": Decimal(3000), "SOL-USDT": Decimal(1000)}  # In USDT.
DRIFT = Decimal("0.01")  # A holding this close to its target is left alone.
EDGE = Decimal("0.0005")  # How far from the mid an order rests.


def rebalance(tf: blocking.Client, day: date) -> bool:
    """Places the day's orders, and returns whether none was refused."""
    positions, instruments, complete = tf.positions(), tf.instruments(), True
    if positions.stale:
        sys.exit("fills may be missing from the positions, so nothing was placed")
    for symbol, target in TARGETS.items():
        rules, held, mid = instruments[symbol], positions.of(symbol), tf.quote(symbol).mid
        # Orders that still rest from earlier days count as filled.
        gap = target / mid - (held.qty + held.working_buy_qty - held.working_sell_qty)
        side = Side.BUY if gap > 0 else Side.SELL
        qty = rules.round_qty(abs(gap))
        price = rules.round_price(mid * (1 - EDGE.copy_sign(gap)), side)
        if qty * mid < target * DRIFT or not rules.fits(qty, price):
            print(f"{symbol}: on target")
            continue
        key = f"rebal-{day}-{symbol}"
        try:
            print(
                f"{symbol}: {tf.place(Intent(key, symbol, side, qty=qty, price=price, parent_id=f'rebal-{day}')).order}"
            )
        except Refused as refusal:
            if refusal.code == "KEY_CONFLICT":  # The day's order exists, from when prices or positions were others.
                print(f"{symbol}: already placed, {tf.get(key)}")
            else:
                print(f"{symbol}: {refusal}", file=sys.stderr)
                complete = False
    return complete


if __name__ == "__main__":
    today = date.fromisoformat(sys.argv[1]) if len(sys.argv) > 1 else datetime.now(UTC).date()
    with blocking.connect() as client:
        sys.exit(0 if rebalance(client, today) else 1)
