"""Finds the history of a forked Codex log, which holds only a pointer, `history_base`, into its parent's log."""

import gzip
import re
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from rotgauge.importers.documents import Splitter
from rotgauge.importers.importer import Notice, Notify
from rotgauge.wire.values import mapping, string

_THREAD_ID = re.compile(r"[\w-]{1,100}")
_FOLDERS = ("sessions", "archived_sessions")
_NO_PARENT = "this is a fork, and its parent's log was not found, so that history and its rules are missing."


def inherited_lines(
    meta: dict[str, Any], source: str, notify: Notify, seen: tuple[str, ...] = ()
) -> Iterator[dict[str, Any]]:
    """The lines of a log's ancestors up to where it forked, oldest first. `source` is its file and line."""
    base = mapping(meta.get("history_base"))
    thread, end = string(base.get("thread_id")), base.get("end_ordinal_exclusive")
    if not base or thread in seen:
        return
    path = _log_of(thread, Path(source.rpartition(":")[0]))
    if path is None or not isinstance(end, int):
        notify(Notice(source, _NO_PARENT))
        return
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", errors="replace") as file:
            for number, document in enumerate(Splitter(file, str(path), notify)):
                line = mapping(document.value)
                ordinal = line.get("ordinal")
                if (ordinal if isinstance(ordinal, int) else number) >= end:
                    break
                yield line
                if number == 0:
                    yield from inherited_lines(mapping(line.get("payload")), document.source, notify, (*seen, thread))
    except (OSError, EOFError, zlib.error) as error:
        notify(Notice(str(path), f"cannot read it: {getattr(error, 'strerror', None) or error}."))


def _log_of(thread: str, fork: Path) -> Path | None:
    """Looks beside the fork, and then in the Codex home that holds it, where logs are filed by date."""
    if not _THREAD_ID.fullmatch(thread) or not fork.is_file():
        return None
    name = f"*{thread}.jsonl*"
    homes = [folder.parent for folder in fork.absolute().parents if folder.name in _FOLDERS][:1]
    elsewhere = (path for home in homes for folder in _FOLDERS for path in (home / folder).rglob(name))
    return next(chain(fork.parent.glob(name), elsewhere), None)
