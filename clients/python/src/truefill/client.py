"""The asyncio client."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar
from uuid import uuid4

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from truefill._arguments import OMITTED, Omitted, flags, not_none, symbol_filter
from truefill._calls import Caller, SendBy, check_name, inconclusive, now, refusal_in
from truefill._login import Login, StrPath
from truefill._schema import Amount, amounts, exact, read
from truefill.account import AccountStatus, Balance, Balances, Halt, Instrument, Position, Positions, Stopped
from truefill.enums import AmendState
from truefill.errors import OutcomeUnknown, Refused, WaitTimeout
from truefill.feed import Feed
from truefill.guard import Guard
from truefill.moves import Transferred, read_transferred
from truefill.orders import Accepted, AcceptedAmend, Amend, Intent, Order, Quote, Timeline, read_timeline, write_intent
from truefill.oversight import Acknowledged, Budget, Finding, Reconciled
from truefill.profit import ProfitLine, ProfitReport
from truefill.refs import OrderId, Ref, write_ref
from truefill.risk import Flattening
from truefill.v1 import api_pb2, budget_pb2, event_pb2, intent_pb2, oversight_pb2, portfolio_pb2, stop_pb2

Outcome: TypeAlias = Accepted | Refused | OutcomeUnknown
"""What became of one item of a batch."""
_Page = TypeVar("_Page", api_pb2.PositionsReply, api_pb2.InstrumentsReply)

# The feed may be down or may drop an update, so a wait also asks, ever more rarely.
_FIRST_POLL = 0.5
_LAST_POLL = 4.0
_LISTING_LIFE = 60.0
_PROGRESS_POLL = 0.2


class _Listing(NamedTuple):
    """The names that a venue knows, which tell a misspelt one from one that is not held."""

    symbols: frozenset[str] = frozenset()
    assets: frozenset[str] = frozenset()
    at: float = float("-inf")


class Client:
    """Acts on one account, as one strategy or for all of them. Get one from connect.

    It reconnects by itself, and any number of tasks on one event loop may share it. A call that changes something
    returns once the change is on disk, or raises Refused or OutcomeUnknown. Cancelling its task stops the retries,
    and leaves the outcome unknown.
    """

    def __init__(self, caller: Caller, login: Login) -> None:
        self._caller = caller
        self._login = login
        self._listings: dict[str, _Listing] = {}

    @property
    def account(self) -> str:
        """The account that every call is about."""
        return self._caller.account

    @property
    def strategy(self) -> str | None:
        """The strategy that every call is confined to. With none, orders are placed as "default"."""
        return self._caller.strategy or None

    def scoped(self, *, account: str | None = None, strategy: str | None = None) -> "Client":
        """Gives a client for another account or strategy, on the same connection."""
        account, accounts = self.account if account is None else account, self._login.accounts
        if account not in accounts:
            problem = f"there is no account {account!r:.80} for this login" if account else "name an account"
            raise Refused("UNKNOWN_ACCOUNT", f"{problem}: it has {', '.join(accounts)}")
        check_name(account, "UNKNOWN_ACCOUNT")
        if strategy is not None:
            check_name(strategy, "INVALID_STRATEGY")
        view = Client(replace(self._caller, account=account, strategy=strategy or self._caller.strategy), self._login)
        view._listings = self._listings
        return view

    async def close(self) -> None:
        """Ends the connection, and with it every call, wait and feed. Orders stay as they are."""
        await self._caller.link.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return f"<Client {self._login.user!r}: account {self.account}, strategy {self.strategy or 'any'}>"

    async def place(self, intent: Intent) -> Accepted:
        """Places an order once. A key that was used before, with the same terms, returns its order."""
        request = write_intent(intent)
        send_by = [(request.send_by, intent.send_by)]
        return read(Accepted, await self._caller.trader().call("place", request, api_pb2.OrderReply, send_by))

    async def place_batch(self, intents: Iterable[Intent]) -> list[Outcome]:
        """Places up to 200 orders, and returns the outcome of each. It raises only what holds for them all."""
        intents = list(intents)
        request = api_pb2.PlaceBatchRequest(intents=map(write_intent, intents))
        send_by = [(written.send_by, intent.send_by) for written, intent in zip(request.intents, intents, strict=True)]
        return await _batch(self._caller.trader(), "place-batch", request, send_by) if intents else []

    async def amend(
        self,
        order: Ref,
        key: str,
        *,
        qty: Amount | Omitted = OMITTED,
        price: Amount | Omitted = OMITTED,
        send_by: datetime | timedelta | None = None,
    ) -> AcceptedAmend:
        """Changes a resting limit order's total quantity, its price or both. The key is the amend's own."""
        not_none("to keep it as it is", qty=qty, price=price)
        request = intent_pb2.Amendment(order=self._ref(order), key=key, **amounts(qty=qty, price=price))
        reply = await self._caller.call("amend", request, api_pb2.OrderReply, [(request.send_by, send_by)])
        request.order.CopyFrom(self._ref(OrderId(reply.order.order_id)))
        return read(AcceptedAmend, reply, _request=request)

    async def cancel(self, order: Ref, *, external: bool = False) -> Accepted:
        """Asks for a cancel. The order is CANCELED only once the venue has confirmed it, which wait waits for.

        A key that has no order is refused, and spent: an intent that is still on its way with it is never sent.
        With external, an operator cancels an order that Truefill did not place.
        """
        request = self._ref(order)
        request.external = flags(external=external)["external"]
        return read(Accepted, await self._caller.call("cancel", request, api_pb2.OrderReply))

    async def cancel_batch(self, orders: Iterable[Ref]) -> list[Outcome]:
        """Cancels up to 200 orders, and returns the outcome of each. It raises only what holds for them all."""
        if isinstance(orders, str):
            raise TypeError("cancel_batch takes several orders, and cancel takes one")
        request = api_pb2.CancelBatchRequest(orders=map(self._ref, orders))
        return await _batch(self._caller, "cancel-batch", request) if request.orders else []

    async def cancel_all(
        self, *, symbol: str | Omitted = OMITTED, dry_run: bool = False, key: str | None = None
    ) -> Stopped:
        """Cancels the strategy's open orders or, with no strategy, all that Truefill placed on the account.

        A repeat with the same key gets the first answer, and spares newer orders. Each call has its own by default.
        """
        request = stop_pb2.CancelAllRequest(
            symbol=symbol_filter(symbol), key=key or uuid4().hex, **flags(dry_run=dry_run)
        )
        return await self._stop("cancel-all", request)

    async def halt(
        self, reason: str, *, cancel: bool = False, all: bool = False, dry_run: bool = False, key: str | None = None
    ) -> Stopped:
        """Stops the new orders of the strategy or, with none, of the account. Cancels still pass.

        With cancel it also cancels the open orders. It spares the protective ones, unless all is set too.
        """
        options = flags(cancel=cancel, all=all, dry_run=dry_run)
        request = stop_pb2.HaltRequest(reason=reason, key=key or uuid4().hex, **options)
        return await self._stop("halt", request)

    async def resume(self, *, halts: Iterable[Halt] | Omitted = OMITTED, dry_run: bool = False) -> Stopped:
        """Lifts the halts of the strategy or, with none, of the account. It takes an operator's login.

        Given the halts that were seen, it lifts none if there is another. By default it lifts those in force now.
        """
        not_none("for those in force now", halts=halts)
        if halts is OMITTED:
            halts = (await self._stop("resume", stop_pb2.ResumeRequest(dry_run=True))).lifted
        seen = [halt.request_id for halt in halts] or ["none"]  # An empty list would lift any.
        return await self._stop("resume", stop_pb2.ResumeRequest(halts=seen, key=uuid4().hex, **flags(dry_run=dry_run)))

    async def flatten(
        self, key: str, *, symbol: str | Omitted = OMITTED, collar: str | Omitted = OMITTED, dry_run: bool = False
    ) -> Flattening:
        """Cancels the open orders and closes the positions of the strategy or, with none, of the account.

        It works while halted, and returns once it has begun. A repeat of the key says how far it has come.
        The collar, such as "0.5%", is how far through the first quote it may trade.
        """
        not_none("for the default", collar=collar)
        terms = {"symbol": symbol_filter(symbol), "collar": collar or "", **flags(dry_run=dry_run)}
        return await _flatten(self._caller, portfolio_pb2.FlattenRequest(key=key, **terms))

    async def wait_flatten(self, begun: Flattening, *, timeout: float | None = None) -> Flattening:
        """Returns the flatten once it has ended: see whether it is flat, or what is remaining. It outlasts outages."""
        request, progress = _repeat_of(begun, dry_run=True), begun  # Asked so, it never begins another.
        async with asyncio.timeout(timeout):
            while not progress.done and (not begun.dry_run or begun.repeated):
                await asyncio.sleep(_PROGRESS_POLL)
                with self._outlasting():
                    if not (look := await _flatten(self._caller, request)).repeated:
                        raise Refused("FLATTEN_NOT_FOUND", "the ledger no longer has it, as after a restore")
                    progress = replace(look, repeated=begun.repeated, dry_run=False, _request=begun._request)
        return progress

    async def stop_flatten(self, begun: Flattening) -> Flattening:
        """Stops a flatten, which ends once its last order has. It takes an operator's login."""
        request = _repeat_of(begun, stop=True)
        request.dry_run = False
        return await _flatten(self._whole_account(), request)

    async def transfer(
        self,
        key: str,
        symbol: str,
        *,
        qty: Amount,
        price: Amount,
        reason: str,
        from_strategy: str | Omitted = OMITTED,
        to_strategy: str | Omitted = OMITTED,
        dry_run: bool = False,
    ) -> Transferred:
        """Moves a signed quantity between positions. A side that is left out is the unassigned position.

        Nothing is sent to the venue. It takes an operator's login.
        """
        not_none("for the unassigned position", from_strategy=from_strategy, to_strategy=to_strategy)
        terms = {"qty": str(exact(qty, "qty")), "price": str(exact(price, "price")), **flags(dry_run=dry_run)}
        for side, strategy in (("from", from_strategy), ("to", to_strategy)):
            if strategy is not OMITTED:
                check_name(strategy, "INVALID_STRATEGY")
                terms[side] = strategy
        request = portfolio_pb2.TransferRequest(key=key, symbol=symbol, reason=reason, **terms)
        return read_transferred(await self._whole_account().call("transfer", request, portfolio_pb2.TransferReply))

    async def reconcile(self, *, timeout: float | None = None) -> Reconciled:
        """Has the account compared with the venue now, and waits for the result. It takes an operator's login."""
        caller, kind = self._whole_account(), oversight_pb2.ReconcileReply
        async with asyncio.timeout(timeout):
            reply = await caller.call("reconcile", oversight_pb2.ReconcileRequest(), kind)
            while not reply.done:
                await asyncio.sleep(_PROGRESS_POLL)
                with self._outlasting():
                    reply = await caller.call("reconcile", oversight_pb2.ReconcileRequest(ticket=reply.ticket), kind)
        return read(Reconciled, reply)

    async def acknowledge(self, findings: Iterable[Finding | str], reason: str, *, by: str = "") -> Acknowledged:
        """Records an operator's word on divergences and anomalies, in the credential's name. by adds a person's."""
        if isinstance(findings, str):
            raise TypeError('acknowledge takes several findings, such as ["D12"]')
        refs = [finding.ref if isinstance(finding, Finding) else finding for finding in findings]
        request = oversight_pb2.AcknowledgeRequest(refs=refs, reason=reason, by=by)
        signer = replace(self._caller, strategy=self._login.credential)  # This verb's subject ends in that name.
        return read(Acknowledged, await signer.call("acknowledge", request, oversight_pb2.AcknowledgeReply))

    def cancel_on_disconnect(self, timeout: float) -> Guard:
        """Keeps the strategy's orders alive only within a block, and while it beats every timeout seconds."""
        return Guard(self._caller.trader(), timeout)

    async def get(self, order: Ref) -> Order:
        """Returns an order as it is now."""
        return read(Order, (await self._caller.call("get", self._ref(order), api_pb2.OrderReply)).order)

    async def list_orders(
        self,
        *,
        symbol: str | Omitted = OMITTED,
        open: bool | None = None,
        doubt: bool | None = None,
        limit: int | None = None,
    ) -> list[Order]:
        """Lists orders, newest first. True keeps those that are open, or in doubt, and False those that are not."""
        request = api_pb2.ListRequest(symbol=symbol_filter(symbol), open=bool(open), doubt=bool(doubt))
        orders = list[Order]()
        if limit and False not in (open, doubt):
            request.limit = limit
        while True:
            page = await self._caller.call("list", request, api_pb2.ListReply)
            found = (read(Order, order) for order in page.orders)
            orders += [o for o in found if open in (None, not o.ended) and doubt in (None, o.in_doubt)]
            if not page.next_cursor or (limit is not None and len(orders) >= limit):
                return orders[:limit]
            request.cursor = page.next_cursor

    async def explain(self, order: Ref) -> Timeline:
        """Returns an order with its events and its fills."""
        request, events = api_pb2.ExplainRequest(order=self._ref(order)), list[event_pb2.Event]()
        while True:
            page = await self._caller.call("explain", request, api_pb2.OrderReply)
            events += page.events
            if not page.more or not page.events:
                return read_timeline(read(Order, page.order), events)
            request.order.CopyFrom(self._ref(OrderId(page.order.order_id)))
            request.after_version = events[-1].version

    async def positions(self) -> Positions:
        """Returns the positions, net of fees, and whether they may be missing fills."""
        listed = (await self._listing()).symbols
        pages = await self._pages("positions", api_pb2.PositionsReply)
        rows = tuple(read(Position, position) for page in pages for position in page.positions)
        return read(Positions, pages[0], rows=rows, stale=any(page.stale for page in pages), _listed=listed)

    async def profit(self, *, symbol: str | Omitted = OMITTED) -> ProfitReport:
        """Returns the profit and exposure of the strategy or, with none, of the account, at live marks."""
        query = api_pb2.AccountQuery(symbol=symbol_filter(symbol))
        reply = await self._caller.call("profit", query, portfolio_pb2.ProfitReply)
        return read(ProfitReport, reply, whole=read(ProfitLine, reply.firm))

    async def budget(self) -> Budget:
        """Says who has lately spent the venue's rate budget."""
        return read(Budget, await self._caller.call("budget", api_pb2.AccountQuery(), budget_pb2.BudgetReply))

    async def balances(self) -> Balances:
        """Returns the whole account's balances."""
        listed = (await self._listing()).assets
        reply = await self._caller.call("balances", api_pb2.AccountQuery(), api_pb2.BalancesReply)
        return read(Balances, reply, rows=tuple(read(Balance, balance) for balance in reply.balances), _listed=listed)

    async def instruments(self) -> dict[str, Instrument]:
        """Returns every symbol's trading rules."""
        pages = await self._pages("instruments", api_pb2.InstrumentsReply)
        return {rules.symbol: read(Instrument, rules) for page in pages for rules in page.instruments}

    async def quote(self, symbol: str) -> Quote:
        """Returns a symbol's live bid and ask."""
        reply = await self._caller.call("quote", api_pb2.AccountQuery(symbol=symbol), api_pb2.QuoteReply)
        return read(Quote, reply.quote)

    async def status(self) -> AccountStatus:
        """Says whether what the account shows can be trusted. A service that does not answer is a reason."""
        reply = await self._caller.call("status", api_pb2.AccountQuery(), api_pb2.AccountStatus)
        problems = await asyncio.gather(self._caller.problem("ping"), self._caller.problem("projection"))
        return read(AccountStatus, reply, reasons=(*reply.reasons, *filter(None, problems)))

    def feed(self, *, cursor: str | None = None, cursor_file: StrPath | None = None) -> Feed:
        """Follows the orders from a snapshot or from a cursor, and resumes by itself after any outage.

        With a cursor_file it also resumes after a restart of this program. Events since the last Heartbeat then come
        again, so let a key such as f"hedge-{fill.id}" make the answer to each happen once.
        """
        return Feed(self._caller, cursor, cursor_file)

    async def wait(self, order: Ref, *, timeout: float | None = None) -> Order:
        """Returns the order once it has ended, in whatever way, with all its fills and fees. It outlasts outages."""
        if isinstance(order, Accepted | AcceptedAmend):
            order = order.order
        return await self._follow(
            order if isinstance(order, Order) else await self.get(order), lambda o: o.done, timeout
        )

    async def wait_amend(self, accepted: AcceptedAmend, *, timeout: float | None = None) -> Amend:
        """Returns the amend once it is APPLIED, or FAILED with a failure. It outlasts outages."""
        if accepted.amend.state is not AmendState.PENDING:
            return accepted.amend

        def ours(order: Order) -> Amend | None:
            return order.amend if order.amend and order.amend.key == accepted.amend.key else None

        order = await self._follow(accepted.order, lambda order: not (order.amending and ours(order)), timeout)
        # An order shows only its newest amend. A repeat of an older one changes nothing, and tells how it ended.
        return ours(order) or read(
            Amend, (await self._caller.call("amend", accepted._request, api_pb2.OrderReply)).amend
        )

    async def _follow(self, order: Order, finished: Callable[[Order], bool], timeout: float | None) -> Order:
        feed, pause = f"orders.{self.account}.{self.strategy or '*'}", _FIRST_POLL
        try:
            async with asyncio.timeout(timeout):
                while not finished(order):
                    async with self._caller.link.listening(feed, order.order_id) as changed:
                        order = await self._refresh(order)
                        if not finished(order):
                            with suppress(TimeoutError):
                                async with asyncio.timeout(pause):
                                    await changed.wait()
                    pause = _FIRST_POLL if changed.is_set() else min(2 * pause, _LAST_POLL)
        except TimeoutError:
            error = WaitTimeout(f"gave up after {timeout} s, with {order!r}")
            error.order = order
            raise error from None
        return order

    async def _refresh(self, order: Order) -> Order:
        with self._outlasting():
            return await self.get(order)
        return order

    @contextmanager
    def _outlasting(self) -> Iterator[None]:
        """Lets a wait go on after a call that an outage has failed."""
        try:
            yield
        except (Refused, OutcomeUnknown) as error:
            if self._caller.link.closed or (isinstance(error, Refused) and not error.retryable):
                raise

    def _whole_account(self) -> Caller:
        """The caller for an operator's verbs, whatever strategy the client is scoped to."""
        return replace(self._caller, strategy=self._login.strategy)

    def _ref(self, order: Ref) -> intent_pb2.OrderRef:
        return write_ref(order, self._caller.strategy or "default")

    async def _listing(self) -> _Listing:
        listing = self._listings.get(self.account, _Listing())
        if now() - listing.at < _LISTING_LIFE:
            return listing
        try:
            pages = await self._pages("instruments", api_pb2.InstrumentsReply)
        except Refused as refusal:
            if refusal.code != "VENUE_UNAVAILABLE":
                raise
            return listing
        listed = [rules for page in pages for rules in page.instruments]
        assets = frozenset(asset for rules in listed for asset in (rules.base, rules.quote))
        self._listings[self.account] = _Listing(frozenset(rules.symbol for rules in listed), assets, now())
        return self._listings[self.account]

    async def _stop(self, verb: str, request: Message) -> Stopped:
        return read(Stopped, await self._caller.call(verb, request, api_pb2.StopReply))

    async def _pages(self, verb: str, kind: type[_Page]) -> list[_Page]:
        pages = [await self._caller.call(verb, api_pb2.AccountQuery(), kind)]
        while cursor := pages[-1].next_cursor:
            pages.append(await self._caller.call(verb, api_pb2.AccountQuery(cursor=cursor), kind))
        return pages


async def _flatten(caller: Caller, request: portfolio_pb2.FlattenRequest) -> Flattening:
    return read(Flattening, await caller.call("flatten", request, portfolio_pb2.FlattenReply), _request=request)


def _repeat_of(begun: Flattening, **more: Any) -> portfolio_pb2.FlattenRequest:
    request = portfolio_pb2.FlattenRequest(strategy=begun.flatten.strategy, **more)
    request.MergeFrom(begun._request)
    return request


async def _batch(
    caller: Caller, verb: str, request: Message, send_by: Sequence[tuple[Timestamp, SendBy]] = ()
) -> list[Outcome]:
    batch, may_have_landed = await caller.call_items(verb, request, api_pb2.BatchReply, send_by)

    def outcome(reply: api_pb2.OrderReply) -> Outcome:
        if (refusal := refusal_in(reply)) is None:
            return read(Accepted, reply)
        if refusal.code == "SEND_BY_PASSED":
            caller.forget_clock()
        return OutcomeUnknown(refusal.message) if may_have_landed and inconclusive(refusal) else refusal

    return [outcome(reply) for reply in batch.replies]
