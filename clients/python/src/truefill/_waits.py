"""Wakes those who wait for an order, whether its update has a message of its own or shares one with a burst."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from nats import errors
from nats.aio.client import Client as Nats
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription

from truefill.v1 import ledger_pb2


@dataclass
class _Subject:
    waiting: dict[str, list[asyncio.Event]] = field(default_factory=dict)
    subscription: Subscription | None = None

    async def hear(self, message: Msg) -> None:
        for update in ledger_pb2.Updates.FromString(message.data).updates:
            for heard in self.waiting.get(update.order.order_id, ()):
                heard.set()


class Waits:
    """Holds one subscription for each subject that somebody waits on."""

    def __init__(self, nats: Nats) -> None:
        self._nats = nats
        self._subjects: dict[str, _Subject] = {}

    @asynccontextmanager
    async def on(self, name: str, order_id: str, heard: asyncio.Event) -> AsyncIterator[None]:
        """Has an update of the order on this subject set the event."""
        subject = self._subjects.setdefault(name, _Subject())
        first = not subject.waiting
        subject.waiting.setdefault(order_id, []).append(heard)
        try:
            if first and self._nats.is_connected:
                subject.subscription = await self._nats.subscribe(name, cb=subject.hear)
            yield
        finally:
            subject.waiting[order_id].remove(heard)
            if not subject.waiting[order_id]:
                del subject.waiting[order_id]
            if not subject.waiting:
                del self._subjects[name]
                if subject.subscription:
                    with suppress(OSError, errors.Error):
                        await subject.subscription.unsubscribe()
