"""The values that this package's parsers share: a step of a call, and the folder that its paths start from.

Paths start from the project's root, which is the working directory that the client states at the start of the
conversation. A call's own `workdir`, and `cd` within the call, are followed. With no root, a path stays as written.
"""

import posixpath
import re
from enum import Flag, auto

from msgspec import Struct

from rotgauge.model.actions import Action

_ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:/")
_WINDOWS = re.compile(r"[A-Za-z]:\\")


class Proof(Flag):
    """What the outcome of a whole call proves about one of its steps."""

    NONE = 0
    SUCCESS = auto()  # if the call succeeded, so did the step
    FAILURE = auto()  # if the call failed, the step failed or never ran
    BOTH = SUCCESS | FAILURE


class Step(Struct, frozen=True):
    """One action of a call, and what the call's outcome proves about it."""

    action: Action
    proof: Proof = Proof.BOTH


class Unresolved(str):
    """Text as it was written, with a variable or substitution in it whose value is not known."""


class Folder(Struct, frozen=True):
    """A working directory."""

    root: str | None = None
    """The project's root, if it is known."""
    current: str | None = "."
    """From the root, or absolute. None after a `cd` to an unknown place."""

    def path(self, written: str | None) -> str | None:
        """A path as `Action.path` has it."""
        if not written or isinstance(written, Unresolved):
            return None
        if _WINDOWS.match(written) or _WINDOWS.match(self.root or ""):
            written = written.replace("\\", "/")
        if not _ABSOLUTE.match(written):
            if self.current is None:
                return None
            written = posixpath.join(self.current, written)
        if self.root is None:
            return posixpath.normpath(written)
        root = self.root.replace("\\", "/").rstrip("/")
        whole = posixpath.normpath(written if _ABSOLUTE.match(written) else f"{root}/{written}")
        return "." if whole == root else whole.removeprefix(f"{root}/")

    def enter(self, written: str | None) -> "Folder":
        return Folder(self.root, self.path(written))


def is_absolute(path: str) -> bool:
    return bool(_ABSOLUTE.match(path) or _WINDOWS.match(path))
