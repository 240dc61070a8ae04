"""Finds the files in a folder that may hold recorded traffic."""

import os
import re
from pathlib import Path

from rotgauge.importers.importer import Notice, Notify

_NAME = re.compile(r"[^.].*\.(json|jsonl|ndjson|har)(\.gz)?", re.IGNORECASE)


def files_in(folder: str, notify: Notify) -> list[str]:
    """Lists them at any depth in natural order (2 before 10), since turns are linked in the order they are read."""

    def unreadable(error: OSError) -> None:
        notify(Notice(str(error.filename), f"cannot read it: {error.strerror}."))

    found = []
    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        found += [os.path.join(parent, name) for name in names if _NAME.fullmatch(name)]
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
