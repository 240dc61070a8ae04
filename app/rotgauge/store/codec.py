"""Encodes and decodes what the database holds: records as JSON, states as MessagePack, bodies with Zstandard."""

import msgspec

from rotgauge.model.conversation import Conversation
from rotgauge.model.findings import Severity
from rotgauge.model.record import TurnRecord
from rotgauge.privacy import printable
from rotgauge.text import unicode

SEVERITIES = (None, Severity.INFO, Severity.WARNING, Severity.ERROR)
"""By their stored number."""
MAX_NAME = 200

_msgpack = msgspec.msgpack.Encoder()
_records = msgspec.json.Decoder(TurnRecord)
_states = msgspec.msgpack.Decoder(Conversation)


def name(text: str) -> str:
    """A client's name for something, fit for an indexed column."""
    return printable(text[:MAX_NAME])


def count(number: int) -> int:
    """An upstream may report any number."""
    return max(0, min(number, 2**63 - 1))


def encode_record(record: TurnRecord) -> str:
    return unicode.encode_json(record).decode()


def decode_record(text: str) -> TurnRecord | None:
    """None for a record that this release cannot read, such as a later one's with a new code."""
    try:
        return _records.decode(text)
    except msgspec.MsgspecError:
        return None


def encode_state(conversation: Conversation) -> bytes:
    try:
        return _msgpack.encode(conversation)
    except (UnicodeEncodeError, OverflowError):
        return _msgpack.encode(_encodable(msgspec.to_builtins(conversation, builtin_types=[bytes])))


def decode_state(blob: bytes) -> Conversation | None:
    """None for a state that is damaged: its conversation then starts afresh."""
    try:
        return _states.decode(blob)
    except (msgspec.MsgspecError, ValueError, TypeError, RecursionError):
        return None


def compress(body: bytes | None) -> bytes | None:
    import zstandard

    return None if body is None else zstandard.compress(body, 1)


def decompress(frame: bytes | None) -> bytes | None:
    import zstandard

    return None if frame is None else zstandard.decompress(frame)


def _encodable(value: object) -> object:
    match value:
        case str():
            return unicode.well_formed(value)
        case int() if value.bit_length() > 63:
            return count(value)
        case dict():
            return {key: _encodable(item) for key, item in value.items()}
        case list() | tuple():
            return [_encodable(item) for item in value]
    return value
