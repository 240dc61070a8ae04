"""Takes two facts from a request's bytes without parsing its messages, for a turn that there is no time to analyse."""

import re
from contextlib import suppress

import msgspec

from rotgauge.wire import gemini

# The end of a key, a block's type or a media type. A quote inside a string is escaped, so text seldom passes for one.
_IMAGE = re.compile(rb'image(?:_url"|"|/[a-z]+")')
_MODEL_FIRST = re.compile(rb'\s*\{\s*"model"\s*:\s*"[^"]*"')


class _Named(msgspec.Struct):
    model: str = ""


_decode = msgspec.json.Decoder(_Named).decode


def model_in(body: bytes, path: str) -> str:
    """Empty if the request names none."""
    if route := gemini.route(path):
        return route[0]
    # It stands before the history or after it, so one end will do. From a nested key on, the rest is not an object.
    first = _MODEL_FIRST.match(body)
    end = first[0] + b"}" if first else b"{" + body[body.rfind(b'"model"') :]
    for text in (end, body):
        with suppress(ValueError, RecursionError):
            return _decode(text).model
    return ""


def may_hold_images(body: bytes) -> bool:
    return _IMAGE.search(body) is not None
