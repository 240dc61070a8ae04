"""Opens a file however it was packed and encoded, and hands it to the importer of its format."""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from rotgauge.importers import prompts, records
from rotgauge.importers.documents import Splitter
from rotgauge.importers.importer import Exchange, Notice, Notify

STANDARD_INPUT = "-"

# The first that claims a file reads it. `records` claims any, so it stays last.
IMPORTERS = (records.IMPORTER,)

_MAGIC_BYTES = 5
_START_BYTES = 1024
_OTHER_PACKING = {b"PK\x03\x04": "zip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz", b"BZh": "bzip2"}


def read(name: str, notify: Notify, *, unroll: bool = False, or_prompt: bool = False) -> Iterator[Exchange]:
    """The turns of one file, as they are read. Whatever gives no turn goes to `notify`, and reading goes on.

    With `or_prompt`, a file that is not JSON is a system prompt.
    """
    label = "<stdin>" if name == STANDARD_INPUT else name
    if name != STANDARD_INPUT and Path(name).is_dir():
        notify(Notice(label, "it is a folder. Name the files in it."))
        return
    with ExitStack() as stack:
        try:
            start, text = _open(name, stack, _START_BYTES if or_prompt else _MAGIC_BYTES)
            if or_prompt and prompts.is_prompt(name, start):
                yield from prompts.read(text.read(), label, notify)
                return
        except (OSError, EOFError, zlib.error) as error:
            notify(Notice(label, f"cannot read it: {getattr(error, 'strerror', None) or error}."))
            return
        splitter = Splitter(text, label, notify)
        documents = iter(splitter)
        first = next(documents, None)
        if first is not None:
            importer = next(importer for importer in IMPORTERS if importer.claims(first.value))
            yield from importer.read(chain([first], documents), unroll, notify)
        elif not splitter.complained:
            notify(Notice(label, "it holds no records."))


def _open(name: str, stack: ExitStack, ahead: int) -> tuple[str, TextIO]:
    """The start of the text, and all of it."""
    if name == STANDARD_INPUT and sys.stdin is None:
        raise OSError("it is closed")
    stream: Any = (
        sys.stdin.buffer if name == STANDARD_INPUT else stack.enter_context(io.BufferedReader(io.FileIO(name)))
    )
    head, stream = _peek(stream, ahead)
    if head.startswith(b"\x1f\x8b"):
        head, stream = _peek(stack.enter_context(gzip.GzipFile(fileobj=stream)), ahead)
    for magic, packing in _OTHER_PACKING.items():
        if head.startswith(magic):
            raise OSError(f"it is packed with {packing}. Unpack it, or use gzip")
    encoding = json.detect_encoding(head)
    # A byte that is not UTF-8 becomes a lone surrogate, so that only its own record is refused.
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    return head.decode(encoding, "ignore"), stack.enter_context(io.TextIOWrapper(stream, encoding, errors))


def _peek(stream: io.BufferedIOBase, size: int) -> tuple[bytes, io.BufferedReader]:
    """A pipe cannot seek, and its own `peek` may give a single byte."""
    head = stream.read(size)
    return head, io.BufferedReader(_Rejoined(head, stream), 1 << 16)


class _Rejoined(io.RawIOBase):
    def __init__(self, head: bytes, rest: io.BufferedIOBase) -> None:
        self._head = head
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head[: len(buffer)] or self._rest.read1(len(buffer))
        self._head = self._head[len(data) :]
        buffer[: len(data)] = data
        return len(data)
