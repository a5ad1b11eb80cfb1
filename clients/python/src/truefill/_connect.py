"""Opens a client."""

import asyncio
from collections.abc import Callable, Coroutine, Generator
from contextlib import AsyncExitStack
from typing import Any

from truefill._calls import RETRY_PAUSE, Caller, now
from truefill._link import Link, NoAnswer
from truefill._login import Login, NotYet, StrPath, locate
from truefill.client import Client
from truefill.errors import ConnectError, Refused


class Connecting:
    """A client to be. Enter it with `async with`, or await it and close it yourself."""

    def __init__(self, open_client: Callable[[], Coroutine[Any, Any, Client]]) -> None:
        self._open = open_client

    def __await__(self) -> Generator[Any, None, Client]:
        return self._open().__await__()

    async def __aenter__(self) -> Client:
        self._client = await self
        return self._client

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()


def connect(
    credential: StrPath | None = None,
    *,
    data: StrPath | None = None,
    account: str | None = None,
    strategy: str | None = None,
    patience: float = 10,
) -> Connecting:
    """Connects with a credential file, or to the instance that runs in a data folder.

    With neither it tries TRUEFILL_CREDENTIAL, TRUEFILL_DATA and the user's own data folder, in that order. The account
    may be left out where there is one, and the strategy where the credential is a strategy's. Patience bounds each
    call with all its retries, in seconds.
    """
    if not patience > 0:
        raise ValueError(f"patience must be positive, and is {patience}")
    read_login = locate(credential, data)

    async def open_client() -> Client:
        deadline = now() + patience
        while True:
            try:
                return await _open(read_login, account, strategy, patience)
            except NotYet:
                if now() > deadline:
                    raise
            await asyncio.sleep(RETRY_PAUSE)

    return Connecting(open_client)


def _default_account(accounts: tuple[str, ...]) -> str:
    """Gives the only account, or sim where the others are the demo's sim-VENUE."""
    if len(accounts) == 1:
        return accounts[0]
    return "sim" if "sim" in accounts and all(f"{name}-".startswith("sim-") for name in accounts) else ""


async def _open(read_login: Callable[[], Login], account: str | None, strategy: str | None, patience: float) -> Client:
    login, link = read_login(), Link(read_login)
    caller = Caller(link, _default_account(login.accounts), login.strategy, patience)
    client = Client(caller, login).scoped(account=account, strategy=strategy)
    async with AsyncExitStack() as on_failure:
        on_failure.push_async_callback(link.close)
        try:
            await link.ready(now() + patience)
        except NoAnswer as failure:
            if failure.code == "FORBIDDEN":
                raise Refused(failure.code, str(failure)) from None
            # An embedded server takes its lock before it listens.
            raise (NotYet if login.embedded else ConnectError)(str(failure)) from None
        on_failure.pop_all()
    return client
