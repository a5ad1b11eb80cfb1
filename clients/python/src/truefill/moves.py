"""Changes to a strategy's position that are no fill of its own."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from truefill._schema import read
from truefill.account import _EXACT, Position
from truefill.enums import MoveCause
from truefill.v1 import portfolio_pb2, position_pb2


@dataclass(frozen=True, slots=True)
class PositionMove:
    """A share of a forced trade or of funding, a transfer, or a netting. A position is its fills and these."""

    cause: MoveCause
    symbol: str
    from_strategy: str
    """Empty for the unassigned position. Likewise to_strategy."""
    to_strategy: str
    qty: Decimal
    """What to_strategy gains, as if traded at the price. Negative for a sale."""
    price: Decimal | None
    opening_qty: Decimal
    """The part of qty that is opening inventory, which no position held before."""
    fee: Decimal
    """In the quote asset: the fee that to_strategy takes over. Likewise cash, such as funding, that it receives."""
    cash: Decimal
    order_id: str
    """With trade_id, the trade that is shared. A cash entry has an entry_id."""
    trade_id: str
    entry_id: str
    venue_time: datetime | None
    reverses: bool
    """It takes back some of an earlier move, as after a bust. Its amounts already have the other sign."""
    unpriced: bool
    """The venue has yet to give the trades. The share is taken back, and made again, when they come."""
    key: str
    reason: str

    def qty_for(self, strategy: str) -> Decimal:
        """What the move adds to a strategy's position. Name the unassigned position with ""."""
        if strategy == self.to_strategy:
            return self.qty
        return _EXACT.subtract(self.opening_qty, self.qty) if strategy == self.from_strategy else Decimal(0)


def read_move(move: position_pb2.PositionMove) -> PositionMove:
    """Reads a move, one of whose fields has a keyword for its name."""
    return read(PositionMove, move, from_strategy=getattr(move, "from"), to_strategy=move.to)


@dataclass(frozen=True, slots=True)
class Transferred:
    """A transfer is on disk or, in a dry run, would be accepted."""

    move: PositionMove
    positions: tuple[Position, ...]
    """Both sides afterwards."""
    repeated: bool
    dry_run: bool


def read_transferred(reply: portfolio_pb2.TransferReply) -> Transferred:
    """Reads the answer to a transfer."""
    return read(Transferred, reply, move=read_move(reply.move))
