import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from truefill.v1 import intent_pb2 as _intent_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Pong(_message.Message):
    __slots__ = ("error", "now", "send_within_ms")
    ERROR_FIELD_NUMBER: _ClassVar[int]
    NOW_FIELD_NUMBER: _ClassVar[int]
    SEND_WITHIN_MS_FIELD_NUMBER: _ClassVar[int]
    error: _intent_pb2.Refusal
    now: _timestamp_pb2.Timestamp
    send_within_ms: int
    def __init__(self, error: _Optional[_Union[_intent_pb2.Refusal, _Mapping]] = ..., now: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., send_within_ms: _Optional[int] = ...) -> None: ...
