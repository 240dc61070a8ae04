"""The budgets that `probe --save` measured, kept in one file in the data folder."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec

from rotgauge.settings.errors import SettingsError

FILE_NAME = "budgets.json"
SCHEMA = 1
_REREAD_SECONDS = 2.0


class _Version(msgspec.Struct):
    schema: int


class _Measurement(msgspec.Struct):
    usable_tokens: Annotated[int, msgspec.Meta(ge=1)]


class _File(_Version):
    models: dict[str, _Measurement]


def saved_budgets(folder: Path) -> dict[str, int]:
    """Tokens by model. Raises `SettingsError` for a file that cannot be used."""
    return {_key(name): entry["usable_tokens"] for name, entry in _read(folder / FILE_NAME)["models"].items()}


def save_budget(folder: Path, model: str, tokens: int) -> Path:
    """Saves one model's budget, keeping the others. The file is replaced atomically."""
    path = folder / FILE_NAME
    if tokens < 1:
        raise SettingsError(f"A budget of {tokens} tokens cannot be saved.")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with folder_lock(folder):
            document = _read(path)
            others = {name: entry for name, entry in document["models"].items() if _key(name) != _key(model)}
            entry = {"usable_tokens": tokens, "measured": datetime.now(UTC).isoformat(timespec="seconds")}
            document["models"] = others | {model: entry}
            _replace(path, msgspec.json.format(msgspec.json.encode(document)) + b"\n")
    except OSError as error:
        raise SettingsError(f"Cannot save the budget in {path}: {error.strerror or error}.") from None
    return path


class SavedBudgets:
    """Rereads the file every two seconds, so that a proxy needs no restart. If it is damaged, the last budgets stay."""

    def __init__(self) -> None:
        self._budgets: dict[str, int] = {}
        self._folder: Path | None = None
        self._read_at = 0.0

    def of(self, model: str, folder: Path) -> int | None:
        now = time.monotonic()
        if folder != self._folder or now - self._read_at >= _REREAD_SECONDS:
            self._folder, self._read_at = folder, now
            with suppress(SettingsError):
                self._budgets = saved_budgets(folder)
        if not self._budgets:
            return None
        key = _key(model)
        return self._budgets.get(key) or self._budgets.get(key.rpartition("/")[2])


def _key(model: str) -> str:
    """Normalises a model's name. Dates and quantisation tags stay, since a measurement holds for one exact model."""
    return model.strip().lower().removesuffix(":latest")


def _read(path: Path) -> dict[str, Any]:
    try:
        text = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return {"schema": SCHEMA, "models": {}}
    except OSError as error:
        raise SettingsError(f"Cannot read the saved budgets in {path}: {error.strerror or error}.") from None
    try:
        if (schema := msgspec.json.decode(text, type=_Version).schema) > SCHEMA:
            raise SettingsError(f"{path} was written by a newer rotgauge (schema {schema}). Upgrade, or move it away.")
        msgspec.json.decode(text, type=_File)
        return msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise SettingsError(f"The saved budgets in {path} are damaged: {error}. Fix or delete the file.") from None


@contextmanager
def folder_lock(folder: Path) -> Iterator[None]:
    """Locks a folder against other processes, so that two probes that end together do not lose a budget."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _replace(path: Path, content: bytes) -> None:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(name, path)
    finally:
        Path(name).unlink(missing_ok=True)
