"""Places two orders within a span, one by each form of the client, and prints the span's ids."""

import asyncio

from opentelemetry.sdk.trace import TracerProvider

import truefill
import truefill.blocking


def intent(key):
    return truefill.Intent(key, "BTC-USDT", "buy", qty="0.02", price="59000")


async def place():
    async with truefill.connect() as tf:
        await tf.place(intent("python"))


with truefill.blocking.connect() as tf, TracerProvider().get_tracer("strategy").start_as_current_span("rebalance") as span:
    asyncio.run(place())
    tf.place(intent("python-blocking"))
    print(f"{span.get_span_context().trace_id:032x} {span.get_span_context().span_id:016x}")
