"""Converts between the schema's messages and this package's dataclasses, by field name and annotation."""

import dataclasses
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from enum import Enum
from functools import cache
from operator import attrgetter
from types import NoneType, UnionType
from typing import Any, TypeAlias, TypeVar, cast, get_args, get_origin, get_type_hints

from google.protobuf.message import Message

Amount: TypeAlias = Decimal | str | int
"""An exact amount. A float is not one."""

T = TypeVar("T")
_Reader: TypeAlias = Callable[[Any], Any]


def exact(amount: Amount, name: str) -> Decimal:
    """Reads an amount that a caller gave, and never rounds it."""
    if isinstance(amount, bool) or not isinstance(amount, Decimal | str | int):
        kind = type(amount).__name__
        raise TypeError(f'{name} must be exact: give a Decimal, an int or a str such as "0.1", not a {kind}')
    try:
        number = Decimal(amount)
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite():
        raise ValueError(f"{name} {amount!r:.80} is not a number: use digits and a decimal point, with no separators")
    return number


def amounts(**given: Amount | None) -> dict[str, Any]:
    """Spells the amounts that are given as a message's fields."""
    return {name: str(exact(amount, name)) for name, amount in given.items() if amount is not None}


def moment(time: datetime, name: str) -> datetime:
    """Refuses a time that protobuf would silently take for UTC."""
    if time.utcoffset() is None:
        raise ValueError(f"{name} needs a time zone, as datetime.now(UTC) has")
    return time


def read(cls: type[T], message: Message, **given: Any) -> T:
    """Makes a dataclass from the message's fields of the same names, and from those given."""
    readers = _readers(cast(type, cls), message.DESCRIPTOR, frozenset(given))
    return cls(**{name: reader(message) for name, reader in readers}, **given)


@cache
def _readers(cls: type, descriptor: Any, given: frozenset[str]) -> list[tuple[str, _Reader]]:
    hints = get_type_hints(cls)
    names = [field.name for field in dataclasses.fields(cls) if field.name not in given]
    return [(name, _field_reader(hints[name], descriptor.fields_by_name[name])) for name in names]


def _field_reader(hint: Any, field: Any) -> _Reader:
    name, origin, parts = field.name, get_origin(hint), get_args(hint)
    get = attrgetter(name)
    if origin is Mapping:
        # A map, or a list of messages that each hold a name and a value.
        key_field, value_field = field.message_type.fields
        convert, pair = _converter(parts[1], value_field), attrgetter(key_field.name, value_field.name)
        if field.message_type.GetOptions().map_entry:
            return lambda message: {key: convert(value) for key, value in get(message).items()}
        return lambda message: {key: convert(value) for key, value in map(pair, get(message))}
    convert = _converter(parts[0] if parts else hint, field)
    if origin is tuple:
        return lambda message: tuple(map(convert, get(message)))
    if origin is not UnionType or NoneType not in parts:
        return lambda message: convert(get(message))
    if field.has_presence:
        return lambda message: convert(get(message)) if message.HasField(name) else None
    return lambda message: convert(value) if (value := get(message)) else None


def _converter(hint: Any, field: Any) -> _Reader:
    if hint is Decimal:
        return (lambda wrapper: Decimal(wrapper.value)) if field.message_type else (lambda text: Decimal(text or 0))
    if hint is datetime:
        return lambda timestamp: timestamp.ToDatetime(UTC)
    if issubclass(hint, Enum):
        return {value.number: hint[value.name] for value in field.enum_type.values if value.number}.__getitem__
    if field.message_type:
        return lambda message: read(hint, message)
    return lambda value: value
