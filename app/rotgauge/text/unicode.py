"""The one policy for malformed Unicode: each bad byte, or half of a surrogate pair, becomes U+FFFD.

Bytes are read as UTF-8, and no other encoding is tried. JSON can carry half a surrogate pair, as `"\\ud83d"`, which
UTF-8 cannot, so text that came from JSON goes through `well_formed` or `encode` before it is written anywhere.

The `_exact` functions are for data that must not be repaired: what is hashed, and bytes that are passed on.
"""

import json
import re

import msgspec

_SURROGATE = re.compile("[\ud800-\udfff]")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def well_formed(text: str) -> str:
    """Joins the halves of a surrogate pair that stand together, and replaces a lone one."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def encode(text: str) -> bytes:
    return well_formed(text).encode()


def encode_json(value: object) -> bytes:
    """Compact JSON. msgspec alone refuses a string with half a surrogate pair."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return encode(json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":")))


def encode_exact(text: str) -> bytes:
    """Different texts give different bytes, even if they are malformed. Stored hashes depend on these bytes."""
    return text.encode("utf-8", "surrogatepass")


def escape_exact(data: bytes) -> str:
    """Text for editing bytes in place: a bad byte becomes a placeholder, which `unescape_exact` turns back."""
    return data.decode("utf-8", "surrogateescape")


def unescape_exact(text: str) -> bytes:
    """The bytes behind a text from `escape_exact`, or from an argument or variable of the process."""
    return text.encode("utf-8", "surrogateescape")
