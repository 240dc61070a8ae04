"""Decodes a copy of a compressed body, never to more than a limit."""

import zlib
from collections.abc import Callable, Iterator

_STEP = 1024 * 1024
_INPUT_STEP = 16 * 1024
_MAX_LAYERS = 3


class TooLargeError(Exception):
    """The body is over the limit."""


def is_encoded(encoding: str) -> bool:
    return encoding.lower() not in ("", "identity")


def decode(body: bytes, encoding: str, limit: int) -> bytes | None:
    """None if the encoding is unknown or the bytes are not in it. A body that was cut short gives what it holds."""
    layers = [name for part in encoding.lower().split(",") if is_encoded(name := part.strip())]
    if len(layers) > _MAX_LAYERS or not all(name in _DECODERS for name in layers):
        return None
    for name in reversed(layers):
        pieces, size = [], 0
        try:
            for piece in _DECODERS[name](body):
                pieces.append(piece)
                size += len(piece)
                if size > limit:
                    break
        except Exception:  # each library has its own error for bad data
            return None
        if size > limit:
            raise TooLargeError
        body = b"".join(pieces)
    return body


def _inflate(body: bytes, window_bits: int) -> Iterator[bytes]:
    decoder = zlib.decompressobj(window_bits)
    # zlib copies the input that it leaves, so feeding it all at once is quadratic in the number of gzip members.
    for start in range(0, len(body), _INPUT_STEP):
        data = body[start : start + _INPUT_STEP]
        while data:
            if decoder.eof:
                decoder = zlib.decompressobj(window_bits)
            yield decoder.decompress(data, _STEP)
            data = decoder.unused_data if decoder.eof else decoder.unconsumed_tail
    yield decoder.flush()


def _gzip(body: bytes) -> Iterator[bytes]:
    return _inflate(body, 16 + zlib.MAX_WBITS)


def _deflate(body: bytes) -> Iterator[bytes]:
    # Some senders leave out the zlib header that the standard asks for.
    has_header = len(body) > 1 and body[0] & 0x0F == zlib.DEFLATED and int.from_bytes(body[:2]) % 31 == 0
    return _inflate(body, zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)


def _brotli(body: bytes) -> Iterator[bytes]:
    import brotli  # type: ignore[import-untyped]

    decoder = brotli.Decompressor()
    piece = decoder.process(body, output_buffer_limit=_STEP)
    while piece:
        yield piece
        piece = b"" if decoder.is_finished() else decoder.process(b"", output_buffer_limit=_STEP)


def _zstd(body: bytes) -> Iterator[bytes]:
    import zstandard

    with zstandard.ZstdDecompressor().stream_reader(body, read_across_frames=True) as reader:
        while piece := reader.read(_STEP):
            yield piece


_DECODERS: dict[str, Callable[[bytes], Iterator[bytes]]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
