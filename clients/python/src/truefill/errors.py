"""The ways in which a call can end without an answer that the caller wanted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from truefill.orders import Order


class TruefillError(Exception):
    """The base of this package's errors."""


class ConnectError(TruefillError):
    """There is no login to use, or Truefill could not be reached with it."""


@dataclass(unsafe_hash=True)
class Refused(TruefillError):
    """The request changed nothing. As a field, it says why an order ended or an amend failed."""

    code: str
    """A stable name, such as KEY_CONFLICT."""
    message: str
    by: str = "truefill"
    """Who refused: "truefill", "venue" or "operator"."""
    retryable: bool = False
    """The same request may succeed later."""
    earlier_attempt_may_be_live: bool = False
    """The key was not looked up, so an earlier call with it may have placed an order."""
    venue_code: str = ""
    venue_message: str = ""
    """The venue's own words, unedited."""

    def __post_init__(self) -> None:
        super().__init__(self.code, self.message)

    def __str__(self) -> str:
        unsaid = self.venue_message not in self.message
        return f"{self.code}: {self.message}" + (f" (the venue said: {self.venue_message})" if unsaid else "")


class CursorExpired(Refused):
    """The feed no longer reaches back to the cursor. Updates have been lost: start again from a snapshot."""


class OutcomeUnknown(TruefillError):
    """The request may or may not have been accepted. Repeating it with the same key is safe, and tells which."""

    def __str__(self) -> str:
        return f"outcome unknown: repeat the request with the same key ({self.args[0]})"


class WaitTimeout(TruefillError, TimeoutError):
    """A wait ran out of time. The order itself goes on."""

    order: Order
    """The order as last seen."""
