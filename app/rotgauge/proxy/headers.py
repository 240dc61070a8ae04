"""Chooses the headers that are forwarded each way, and builds the `x-rotgauge-*` response headers."""

from rotgauge.engine import Inspection
from rotgauge.upstream.relay_client import Headers

_OURS = b"x-rotgauge-"
_HOP_BY_HOP = frozenset(
    {
        b"connection",
        b"http2-settings",
        b"keep-alive",
        b"proxy-authenticate",
        b"proxy-authorization",
        b"proxy-connection",
        b"te",
        b"trailer",
        b"transfer-encoding",
        b"upgrade",
    }
)
_NOT_FORWARDED = _HOP_BY_HOP | {b"host", b"content-length", b"expect"}
# An edited body goes out uncompressed, and no digest of the old one fits it.
_NOT_AFTER_EDIT = _NOT_FORWARDED | {b"content-encoding", b"content-md5", b"content-digest", b"repr-digest", b"digest"}


def for_upstream(headers: Headers, edited: bool) -> Headers:
    passed = _without(headers, _NOT_AFTER_EDIT if edited else _NOT_FORWARDED)
    return [header for header in passed if not header[0].startswith(_OURS)]


def for_client(headers: Headers, added: Headers) -> Headers:
    if is_event_stream(headers):
        # Otherwise an nginx in front of us holds the events back.
        added = [*added, (b"x-accel-buffering", b"no")]
    return _without(headers, _HOP_BY_HOP.union(name for name, _ in added)) + added


def describe_turn(turn_id: str, inspection: Inspection | None) -> Headers:
    """With no inspection, the analysis is still running."""
    turn = (b"x-rotgauge-turn", turn_id.encode())
    if inspection is None:
        return [turn, (b"x-rotgauge-findings", b"pending")]
    return [
        turn,
        (b"x-rotgauge-conversation", inspection.conversation.encode()),
        (b"x-rotgauge-tokens", b"%d" % inspection.tokens),
        (b"x-rotgauge-remedies", ",".join(inspection.applied).encode()),
        (b"x-rotgauge-findings", ",".join(inspection.warnings).encode()),
    ]


def value_of(headers: Headers, name: bytes) -> bytes:
    return b",".join([value for key, value in headers if key == name])


def is_event_stream(headers: Headers) -> bool:
    # Some backends stream with no content type at all.
    kind = value_of(headers, b"content-type").lower()
    return kind.startswith(b"text/event-stream") if kind else not value_of(headers, b"content-length")


def _without(headers: Headers, names: frozenset[bytes]) -> Headers:
    if listed := value_of(headers, b"connection"):
        names = names.union(name.strip() for name in listed.lower().split(b","))
    return [header for header in headers if header[0] not in names]
