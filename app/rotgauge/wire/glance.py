"""Takes two facts from a request's bytes without parsing its messages, for a turn that there is no time to analyse."""

import re

import msgspec

from rotgauge.wire import gemini

# The end of a key, a block's type or a media type. A quote inside a string is escaped, so text seldom passes for one.
_IMAGE = re.compile(rb'image(?:_url"|"|/[a-z]+")')


class _Named(msgspec.Struct):
    model: str = ""


_decode = msgspec.json.Decoder(_Named).decode


def model_in(body: bytes, path: str) -> str:
    """Empty if the request names none."""
    if route := gemini.route(path):
        return route[0]
    try:
        return _decode(body).model
    except (ValueError, RecursionError):
        return ""


def may_hold_images(body: bytes) -> bool:
    return _IMAGE.search(body) is not None
