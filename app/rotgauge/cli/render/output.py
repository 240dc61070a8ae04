"""Writes documents to standard output, which may be a terminal, as UTF-8 whatever its encoding is."""

import re
import sys

from rotgauge.text import unicode

# JSON escapes the codes under 0x20 itself, but not these, on which a terminal acts too.
_IN_JSON = r"\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
_JSON_CONTROL = re.compile(f"[{_IN_JSON}]")
_CONTROL = re.compile(rf"[\x00-\x08\x0b-\x1f{_IN_JSON}]")


def write_json(document: bytes) -> None:
    """Every value stays the same."""
    _write(_JSON_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", document.decode()) + "\n")


def write_html(page: str) -> None:
    def inert(found: re.Match[str]) -> str:
        # HTML has no reference for most control codes.
        return f"&#{ord(found[0])};" if found[0] > "\x9f" else "\ufffd"

    _write(_CONTROL.sub(inert, page.replace("\r\n", "\n").replace("\r", "\n")))


def write_original(text: bytes) -> None:
    """A pipe gets every byte, since an agent must have its result back as it was."""
    if sys.stdout.isatty():
        _write(_CONTROL.sub("\ufffd", unicode.decode(text).replace("\r\n", "\n")))
    else:
        sys.stdout.buffer.write(text)


def _write(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
    # At once, so that a pipe can be followed.
    sys.stdout.buffer.flush()
