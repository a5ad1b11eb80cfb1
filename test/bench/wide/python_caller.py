"""The Python client's side of the wide benchmark. It reads one call a line, and answers on descriptor 3."""

import asyncio
import json
import os
import sys
import time

import truefill
from truefill.feed import Feed

LIST_LIMIT = 100


async def call(tf: truefill.Client, feed: Feed, request: dict[str, str]) -> int:
    """Make one call of callers.go, and count the orders, events or fills that came."""
    key = request["key"]
    match request["call"]:
        case "place":
            await tf.place(truefill.Intent(key, "BTC-USDT", "buy", qty=request["qty"], price=request["price"]))
        case "cancel":
            await tf.cancel(key)
        case "amend":
            await tf.amend(key, request["amend_key"], qty=request["qty"])
        case "get":
            await tf.get(key)
        case "list":
            return len(await tf.list_orders(open=True, limit=LIST_LIMIT))
        case "explain":
            return len((await tf.explain(key)).events)
        case "snapshot" | "hear":
            async for event in feed:
                if isinstance(event, truefill.Snapshot):
                    return len(event.orders)
                if isinstance(event, truefill.Fill):
                    break
    return 1


async def main() -> None:
    """Answer calls until the input ends."""
    async with truefill.connect() as tf:
        with os.fdopen(3, "w", buffering=1) as answers:
            print("{}", file=answers)
            feed = tf.feed()
            while line := await asyncio.to_thread(sys.stdin.readline):
                request, began = json.loads(line), time.time_ns() // 1000
                count = await call(tf, feed, request)
                print(json.dumps({"began": began, "ended": time.time_ns() // 1000, "count": count}), file=answers)
                if request["call"] == "hang-up":
                    feed = tf.feed()


asyncio.run(main())
