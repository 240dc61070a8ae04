"""The temporary folder where workers share their metrics. The last process to unlock it removes it."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "rotgauge-workers-"
_SETTLED_SECONDS = 60
"""A younger folder may belong to a proxy that is about to lock it."""


def create() -> Path:
    """Also removes what was left by a proxy whose processes were all killed at once."""
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    for other in folder.parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            facts = other.lstat()
            if facts.st_uid == os.getuid() and time.time() - facts.st_mtime > _SETTLED_SECONDS:
                _remove_unless_held(other)
    return folder


@contextmanager
def held(folder: Path) -> Iterator[Path]:
    try:
        with _locked(folder, fcntl.LOCK_SH):
            yield folder
    finally:
        _remove_unless_held(folder)


def _remove_unless_held(folder: Path) -> None:
    with suppress(OSError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
        shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path, manner: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, manner)
        yield
    finally:
        os.close(descriptor)
