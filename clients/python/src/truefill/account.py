"""An account: its holdings, its trading rules, and whether to trust what it shows."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Context, Decimal, localcontext
from difflib import get_close_matches
from typing import Generic, TypeVar

from truefill._schema import Amount, exact
from truefill.enums import SelfTrade, Side, StreamState
from truefill.orders import Order
from truefill.oversight import Finding, ForcedOrder
from truefill.risk import Flatten, LossLimit, Margin, Protection

T = TypeVar("T")
_ZERO = Decimal(0)
# An amount has up to 38 digits, and the caller's context has 28 or whatever it was set to.
_EXACT = Context(prec=100)


@dataclass(frozen=True, slots=True)
class Position:
    """What one strategy's fills, shares and transfers on one symbol add up to. Money is in the quote asset."""

    symbol: str
    strategy: str
    """Empty for the unassigned position."""
    qty: Decimal = _ZERO
    """Bought less sold, less the fees paid in the base asset."""
    cash: Decimal = _ZERO
    """Received less paid in the quote asset, less the fees paid in it."""
    fees: Mapping[str, Decimal] = field(default_factory=dict, hash=False)
    working_buy_qty: Decimal = _ZERO
    """What open orders may yet buy, also those in doubt."""
    working_sell_qty: Decimal = _ZERO
    open_orders: int = 0
    unpriced_qty: Decimal = _ZERO
    """The part of qty whose trades are still being fetched, so that its cash and fees are not yet counted."""
    entry_price: Decimal | None = None
    """Its average cost, unless it is flat."""
    realized_pnl: Decimal | None = None
    """What closing has realised, before fees and funding."""
    other_cash: Mapping[str, Decimal] = field(default_factory=dict, hash=False)
    """As cash, by asset, for trades that were paid in another asset than the quote asset."""
    cost: Decimal = _ZERO
    """What the open position cost, with nothing cut off. Negative for a short."""
    funding: Decimal = _ZERO
    """Positive when received. Likewise adjustments, such as a liquidation's penalty."""
    adjustments: Decimal = _ZERO
    fees_paid: Decimal = _ZERO
    """Every fee at its worth when it was paid, but for the unvalued_fees."""
    unvalued_fees: Mapping[str, Decimal] = field(default_factory=dict, hash=False)
    disputed: bool = False
    """It includes a fill that the venue's records dispute."""
    mark_price: Decimal | None = None
    """None while no price is known. Likewise unrealized_pnl and net_pnl."""
    marked_at: datetime | None = None
    mark_stale: bool = False
    unrealized_pnl: Decimal | None = None
    net_pnl: Decimal | None = None
    """Realised and unrealised profit, funding and adjustments, less fees_paid."""
    protected_qty: Decimal = _ZERO
    """What protective orders would close."""
    unprotected_since: datetime | None = None
    """Since when it has been without the protection that it had."""


@dataclass(frozen=True, slots=True)
class Perpetual:
    """The whole account's position in one perpetual. Money is in the quote asset."""

    symbol: str
    qty: Decimal
    """Negative for a short."""
    entry_price: Decimal | None
    realized_pnl: Decimal
    """Before fees and funding."""
    fees: Decimal
    """Positive when paid."""
    funding: Decimal
    """Positive when received."""
    venue_qty: Decimal | None
    """As the venue last showed it."""
    venue_entry_price: Decimal | None
    disputed_since: datetime | None
    """Since when the venue has shown another position than the ledger's."""
    other_cash: Decimal = _ZERO
    """Cash entries other than funding, such as liquidation penalties. Positive when received."""
    mark_price: Decimal | None = None
    marked_at: datetime | None = None
    mark_stale: bool = False
    unrealized_pnl: Decimal | None = None
    net_pnl: Decimal | None = None


@dataclass(frozen=True, slots=True)
class Balance:
    """The whole account's holding of one asset."""

    asset: str
    free: Decimal = _ZERO
    locked: Decimal = _ZERO


@dataclass(frozen=True, slots=True)
class _Verified(Generic[T]):
    rows: tuple[T, ...]
    stale: bool
    """Fills may be missing: the venue's stream is not live, or nothing recent vouches for the account."""
    last_verified_at: datetime | None
    _listed: frozenset[str] = field(default=frozenset(), kw_only=True, repr=False, compare=False)
    """The names that the venue knows. It is empty until the venue has given its rules."""

    def __iter__(self) -> Iterator[T]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def _unlisted(self, kind: str, name: str, held: Iterable[str], advice: str) -> ValueError:
        likely = get_close_matches(name[:80], {*self._listed, *held}, n=1, cutoff=0.5)
        problem = f"the venue has no {kind}" if self._listed else "the venue has not yet said whether it lists"
        return ValueError(f"{problem} {name!r:.80}; {f'did you mean {likely[0]}?' if likely else advice}")


@dataclass(frozen=True, slots=True)
class Positions(_Verified[Position]):
    """A position for each strategy and symbol that has had an order, a share or a transfer."""

    perpetuals: tuple[Perpetual, ...] = ()
    """The whole account's, which is what reduce-only orders, funding and liquidations go by."""
    margin: Margin | None = None

    def of(self, symbol: str) -> Position:
        """The position in a symbol, which is flat if there is none. Several strategies' are not added up.

        A symbol that the venue does not list is a ValueError.
        """
        symbol = symbol.strip().upper()
        found = [position for position in self if position.symbol == symbol]
        if len(found) > 1:
            raise ValueError(f"{len(found)} strategies hold {symbol}: ask as one of them, with scoped(strategy=...)")
        if not found and symbol not in self._listed:
            held = (position.symbol for position in self)
            raise self._unlisted("symbol", symbol, held, "symbols are BASE-QUOTE, such as BTC-USDT")
        return found[0] if found else Position(symbol, "")


class Balances(_Verified[Balance]):
    """The whole account's balances, as the last verification read them."""

    def of(self, asset: str) -> Balance:
        """The balance of an asset, which is zero if there is none. One that the venue does not list is a ValueError."""
        asset = asset.strip().upper()
        held = {balance.asset: balance for balance in self}
        if asset not in held and asset not in self._listed:
            raise self._unlisted("asset", asset, held, "name one such as BTC")
        return held.get(asset) or Balance(asset)


@dataclass(frozen=True, slots=True)
class Range:
    """The values that a venue takes. A part that is zero is no bound."""

    min: Decimal
    max: Decimal
    step: Decimal

    def __contains__(self, value: Decimal) -> bool:
        return self.min <= value <= (self.max or value) and self.snap(value) == value

    def snap(self, value: Decimal, *, up: bool = False) -> Decimal:
        """Rounds to a whole number of steps: towards zero, or away from it."""
        if not self.step:
            return value
        with localcontext(_EXACT):
            steps, rest = divmod(value, self.step)
            return (steps + Decimal(up and rest != 0).copy_sign(value)) * self.step


@dataclass(frozen=True, slots=True)
class Instrument:
    """A symbol's trading rules."""

    symbol: str
    base: str
    quote: str
    trading: bool
    status: str
    """The venue's own word for the symbol's state."""
    price: Range
    qty: Range
    market_qty: Range
    """Applies to market orders, on top of qty."""
    notional: Range
    resizable: bool
    """An amend that only lowers the quantity keeps its place in the queue."""
    triggers: bool
    quote_sized: bool
    self_trade: tuple[SelfTrade, ...]
    amendable: bool = False
    """Any amend of price or quantity is made in place."""
    perpetual: bool = False
    settle: str = ""
    contract_size: Decimal | None = None
    """The base quantity of one of the venue's contracts. Quantities here are in the base asset all the same."""
    post_only: bool = False
    """For now the symbol takes only post-only orders. Likewise limit_only and reduce_only."""
    limit_only: bool = False
    reduce_only: bool = False
    buy_band: Range | None = None
    """The prices that a buy may have, as multiples of the venue's reference price."""
    sell_band: Range | None = None
    market_notional: Range | None = None
    """Applies to market orders, in place of notional."""

    def round_price(self, price: Amount, side: Side | str) -> Decimal:
        """Rounds to the tick, never to a worse price: down to buy, and up to sell."""
        return self.price.snap(exact(price, "price"), up=Side(side) is Side.SELL)

    def round_qty(self, qty: Amount, *, market: bool = False) -> Decimal:
        """Rounds towards zero to the lot, or to the lot of a market order."""
        lots = self.qty.snap(exact(qty, "qty"))
        return self.market_qty.snap(lots) if market else lots

    def fits(self, qty: Amount, price: Amount) -> bool:
        """Whether a limit order of this size and price is within the venue's steps and bounds."""
        qty, price = exact(qty, "qty"), exact(price, "price")
        value = _EXACT.multiply(qty, price)
        return qty > 0 and price > 0 and qty in self.qty and price in self.price and value in self.notional


@dataclass(frozen=True, slots=True)
class Halt:
    """A halt in force."""

    strategy: str
    """Empty for the whole account."""
    reason: str
    received_at: datetime
    request_id: str = ""
    """What a resume names it by."""

    @property
    def for_loss(self) -> bool:
        """It is a daily loss limit that has been reached. Unlike an operator's halt, it lets exits pass."""
        return self.request_id.startswith("loss-")


@dataclass(frozen=True, slots=True)
class Stopped:
    """What a cancel-all, a halt or a resume did or, in a dry run, would do."""

    dry_run: bool
    matched: int
    """How many open orders it asks to cancel."""
    orders: tuple[Order, ...]
    """The newest 100 of them."""
    halts: tuple[Halt, ...]
    """The halts in force afterwards."""
    repeated: bool
    warning: str
    """Set if the strategy has never had an order on the account, and so may be misspelt."""
    lifted: tuple[Halt, ...] = ()
    """The halts that a resume lifted."""
    spared_count: int = 0
    """How many protective orders a halt left open."""
    spared: tuple[Order, ...] = ()
    """The newest 100 of them."""


@dataclass(frozen=True, slots=True)
class AccountStatus:
    """Answers "is what I see true?"."""

    name: str
    venue: str
    environment: str
    watch_only: bool
    stream: StreamState | None
    last_verified_at: datetime | None
    open_orders: int
    orders_in_doubt: int
    orders_disputed: int
    orders_stale: int
    anomalies: int
    divergences: int
    halts: tuple[Halt, ...]
    reasons: tuple[str, ...]
    """Why it may not be."""
    warnings: tuple[str, ...] = ()
    """What needs attention soon, though the account is safe."""
    unprotected: tuple[Protection, ...] = ()
    loss_limits: tuple[LossLimit, ...] = ()
    flattens: tuple[Flatten, ...] = ()
    """Those that are running, or have left something."""
    margin: Margin | None = None
    open_anomalies: int = 0
    """Those that nobody has acknowledged. Likewise open_divergences, and the newest 100 in open_findings."""
    open_divergences: int = 0
    open_findings: tuple[Finding, ...] = ()
    forced_orders: tuple[ForcedOrder, ...] = ()

    @property
    def safe(self) -> bool:
        """There is no reason for doubt, and no halt."""
        return not self.reasons and not self.halts
