import gzip
import zlib

import brotli
import pytest
import zstandard

from rotgauge.wire.encoding import TooLargeError, decode

CODECS = [
    ("GZIP", gzip.compress),
    ("gzip", lambda data: gzip.compress(data[:7]) + gzip.compress(data[7:])),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("br", lambda data: brotli.compress(data, quality=1)),
    ("zstd", lambda data: zstandard.compress(data[:7]) + zstandard.compress(data[7:])),
    ("gzip, zstd", lambda data: zstandard.compress(gzip.compress(data))),
]


@pytest.mark.parametrize(("name", "compress"), CODECS)
def test_decodes_up_to_the_limit(name, compress):
    data = b"0123456789" * 300_000
    body = compress(data)
    assert decode(body, name, len(data) + 1) == decode(body, name, len(data)) == data
    with pytest.raises(TooLargeError):
        decode(body, name, len(data) - 1)


@pytest.mark.parametrize("name", ["gzip", "deflate", "br", "zstd", "lz9"])
def test_bytes_in_another_encoding_are_not_read(name):
    assert decode(b"\xff" * 40, name, 1000) is None
