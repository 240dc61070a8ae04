"""Real PNG files that carry a slide's words in a text chunk, where a scripted model can read them."""

import base64
import struct
import zlib

_WIDTH, _HEIGHT = 1280, 720
_PREFIX = "data:image/png;base64,"
# The keyword, then no compression, no language and no translated keyword.
_TITLE = b"Title\0\0\0\0\0"


def screenshot(words: str) -> str:
    """A data URL."""
    header = struct.pack(">IIBBBBB", _WIDTH, _HEIGHT, 1, 0, 0, 0, 0)
    pixels = zlib.compress((b"\0" + b"\xff" * (_WIDTH // 8)) * _HEIGHT)
    chunks = [b"IHDR" + header, b"iTXt" + _TITLE + words.encode(), b"IDAT" + pixels, b"IEND"]
    body = b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    return _PREFIX + base64.b64encode(b"\x89PNG\r\n\x1a\n" + body).decode()


def words_on(url: str) -> str:
    before, _, after = base64.b64decode(url.removeprefix(_PREFIX)).partition(b"iTXt" + _TITLE)
    return after[: int.from_bytes(before[-4:]) - len(_TITLE)].decode()
