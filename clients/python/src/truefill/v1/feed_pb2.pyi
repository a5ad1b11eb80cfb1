import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from truefill.v1 import event_pb2 as _event_pb2
from truefill.v1 import intent_pb2 as _intent_pb2
from truefill.v1 import ledger_pb2 as _ledger_pb2
from truefill.v1 import order_pb2 as _order_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class FeedRequest(_message.Message):
    __slots__ = ("account", "strategy", "cursor")
    ACCOUNT_FIELD_NUMBER: _ClassVar[int]
    STRATEGY_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    account: str
    strategy: str
    cursor: str
    def __init__(self, account: _Optional[str] = ..., strategy: _Optional[str] = ..., cursor: _Optional[str] = ...) -> None: ...

class FeedPage(_message.Message):
    __slots__ = ("error", "snapshot", "updates", "cursor", "health", "more")
    ERROR_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    UPDATES_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    HEALTH_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    error: _intent_pb2.Refusal
    snapshot: FeedSnapshot
    updates: _containers.RepeatedCompositeFieldContainer[_ledger_pb2.Update]
    cursor: str
    health: FeedHealth
    more: bool
    def __init__(self, error: _Optional[_Union[_intent_pb2.Refusal, _Mapping]] = ..., snapshot: _Optional[_Union[FeedSnapshot, _Mapping]] = ..., updates: _Optional[_Iterable[_Union[_ledger_pb2.Update, _Mapping]]] = ..., cursor: _Optional[str] = ..., health: _Optional[_Union[FeedHealth, _Mapping]] = ..., more: bool = ...) -> None: ...

class FeedSnapshot(_message.Message):
    __slots__ = ("orders", "positions", "complete")
    ORDERS_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    orders: _containers.RepeatedCompositeFieldContainer[_order_pb2.Order]
    positions: _containers.RepeatedCompositeFieldContainer[_order_pb2.Holding]
    complete: bool
    def __init__(self, orders: _Optional[_Iterable[_Union[_order_pb2.Order, _Mapping]]] = ..., positions: _Optional[_Iterable[_Union[_order_pb2.Holding, _Mapping]]] = ..., complete: bool = ...) -> None: ...

class FeedHealth(_message.Message):
    __slots__ = ("stream", "last_verified_at", "reasons", "halts", "at")
    STREAM_FIELD_NUMBER: _ClassVar[int]
    LAST_VERIFIED_AT_FIELD_NUMBER: _ClassVar[int]
    REASONS_FIELD_NUMBER: _ClassVar[int]
    HALTS_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    stream: _event_pb2.StreamState
    last_verified_at: _timestamp_pb2.Timestamp
    reasons: _containers.RepeatedScalarFieldContainer[str]
    halts: _containers.RepeatedCompositeFieldContainer[_event_pb2.Halt]
    at: _timestamp_pb2.Timestamp
    def __init__(self, stream: _Optional[_Union[_event_pb2.StreamState, str]] = ..., last_verified_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., reasons: _Optional[_Iterable[str]] = ..., halts: _Optional[_Iterable[_Union[_event_pb2.Halt, _Mapping]]] = ..., at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...
