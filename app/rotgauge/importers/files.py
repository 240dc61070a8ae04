"""Opens a file, gzipped or not, detects its format, and passes it to that format's importer."""

import gzip
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from rotgauge.importers import (
    atif,
    claude_code,
    cline,
    codex,
    gemini_cli,
    har,
    mini_swe_agent,
    opencode,
    prompts,
    records,
    traces,
)
from rotgauge.importers.documents import Splitter
from rotgauge.importers.importer import Document, Exchange, Importer, Notice, Notify

STANDARD_INPUT = "-"

# The first that recognises a file reads it. `records` accepts the most, so it stays last.
IMPORTERS: tuple[Importer, ...] = tuple(
    module.IMPORTER
    for module in (gemini_cli, claude_code, codex, opencode, mini_swe_agent, cline, atif, traces, har, records)
)

OnBytes = Callable[[int], None]

_RECORDS_TO_RECOGNISE = 20
_MAGIC_BYTES = 64
_START_BYTES = 1024
_OTHER_PACKING = {b"PK\x03\x04": "zip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz", b"BZh": "bzip2"}
# Four nested first fields, and the name of a resource's attribute. A collector's file puts a length before them.
_OTLP_PROTOBUF = re.compile(rb"(?:.{4})?(?:\n[\x80-\xff]*[\0-\x7f]){4}[\w.-]+\x12", re.DOTALL)
_RECORDING_NAME = re.compile(r"[^.].*\.(json|jsonl|ndjson|har)(\.gz)?", re.IGNORECASE)


def read(name: str, notify: Notify, **options: Any) -> Iterator[Exchange]:
    """The turns of a file or folder, as they are read. Whatever gives no turn goes to `notify`, and reading goes on."""
    return (exchange.with_body() for exchange in read_in_parts(name, notify, **options))


def read_in_parts(
    name: str, notify: Notify, *, unroll: bool = False, or_prompt: bool = False, on_bytes: OnBytes | None = None
) -> Iterator[Exchange]:
    """Like `read`, but a log's requests stay in `Exchange.parts`, since joining each would take quadratic time.

    With `or_prompt`, a file that is not JSON is a system prompt.
    """
    if name == STANDARD_INPUT or not os.path.isdir(name):
        yield from _read_file(name, notify, unroll, on_bytes, or_prompt=or_prompt)
        return
    files = files_in(name, notify)
    if not files:
        notify(Notice(name, "the folder holds no .json, .jsonl, .ndjson or .har file."))
    for file in files:
        yield from _read_file(file, notify, unroll, on_bytes, named=False)


def _read_file(
    name: str, notify: Notify, unroll: bool, on_bytes: OnBytes | None, or_prompt: bool = False, named: bool = True
) -> Iterator[Exchange]:
    """Reads one file. One that was found in a folder, and not `named` by the user, may be skipped as not traffic."""
    label = "<stdin>" if name == STANDARD_INPUT else name
    with ExitStack() as stack:
        try:
            start, text = _open(name, stack, _START_BYTES if or_prompt else _MAGIC_BYTES, on_bytes)
            if or_prompt and prompts.is_prompt(name, start):
                yield from prompts.read(text.read(), label, notify)
                return
        except (OSError, EOFError, zlib.error) as error:
            notify(Notice(label, f"cannot read it: {getattr(error, 'strerror', None) or error}."))
            return
        splitter = Splitter(text, label, notify)
        documents = iter(splitter)
        importer, seen = _recognise(documents)
        if not seen:
            if not splitter.complained:
                notify(Notice(label, "it holds no records.", broken=named))
        elif importer or named:
            try:
                yield from (importer or records.IMPORTER).read(chain(seen, documents), unroll, notify)
            except RecursionError:
                notify(Notice(label, "a record is nested too deeply to read. The rest of the file is skipped."))
        else:
            notify(Notice(label, "it is not recorded traffic.", broken=False))


def _recognise(documents: Iterator[Document]) -> tuple[Importer | None, list[Document]]:
    """Finds the importer from the first records, not just the first, since a log may open with unknown lines."""
    seen = []
    for document in islice(documents, _RECORDS_TO_RECOGNISE):
        seen.append(document)
        for importer in IMPORTERS:
            if importer.recognises(document.value):
                return importer, seen
    return None, seen


def _open(name: str, stack: ExitStack, ahead: int, on_bytes: OnBytes | None) -> tuple[str, TextIO]:
    """The start of the text, and all of it."""
    if name == STANDARD_INPUT and sys.stdin is None:
        raise OSError("it is closed")
    stream: Any = (
        sys.stdin.buffer if name == STANDARD_INPUT else stack.enter_context(io.BufferedReader(io.FileIO(name)))
    )
    head, stream = _peek(stream, ahead, on_bytes)
    if head.startswith(b"\x1f\x8b"):
        head, stream = _peek(stack.enter_context(gzip.GzipFile(fileobj=stream)), ahead)
    for magic, packing in _OTHER_PACKING.items():
        if head.startswith(magic):
            raise OSError(f"it is packed with {packing}. Unpack it, or use gzip")
    if _OTLP_PROTOBUF.match(head):
        raise OSError(
            'it is OTLP in protobuf. Export it as JSON, as a collector\'s file exporter does with "format: json"'
        )
    encoding = json.detect_encoding(head)
    # A byte that is not UTF-8 becomes a lone surrogate, so that only its own record is refused.
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    return head.decode(encoding, "ignore"), stack.enter_context(io.TextIOWrapper(stream, encoding, errors))


def _peek(stream: io.BufferedIOBase, size: int, on_bytes: OnBytes | None = None) -> tuple[bytes, io.BufferedReader]:
    """A pipe cannot seek, and its own `peek` may give a single byte."""
    head = stream.read(size)
    return head, io.BufferedReader(_PrefixedStream(head, stream, on_bytes), 1 << 16)


class _PrefixedStream(io.RawIOBase):
    """A stream of the bytes that were already read, followed by the rest."""

    def __init__(self, head: bytes, rest: io.BufferedIOBase, on_bytes: OnBytes | None) -> None:
        self._on_bytes = on_bytes
        self._head = head
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head[: len(buffer)] or self._rest.read1(len(buffer))
        self._head = self._head[len(data) :]
        buffer[: len(data)] = data
        if self._on_bytes:
            self._on_bytes(len(data))
        return len(data)


def files_in(folder: str, notify: Notify) -> list[str]:
    """The recordings at any depth, in natural order (2 before 10), since turns are linked as they are read."""

    def unreadable(error: OSError) -> None:
        notify(Notice(str(error.filename), f"cannot read it: {error.strerror}."))

    found = []
    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        found += [os.path.join(parent, name) for name in names if _RECORDING_NAME.fullmatch(name)]
    return sorted(found, key=lambda path: (_natural(path), path))


def size_of(name: str) -> int | None:
    """The bytes that reading a file or folder will take. None for a pipe."""
    try:
        if Path(name).is_dir():
            return sum(size_of(file) or 0 for file in files_in(name, lambda _: None))
        return Path(name).stat().st_size if Path(name).is_file() else None
    except OSError:
        return None


def _natural(path: str) -> list[int | str]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", path))]
