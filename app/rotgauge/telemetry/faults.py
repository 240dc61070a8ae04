"""What may be said about an exception. Its text can hold a key or a prompt, so it is never read."""

import errno
import traceback
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def kind_of(error: BaseException) -> str:
    """Its type, with the system's or SQLite's fixed name for the cause where there is one."""
    cause = getattr(error, "orig", error)
    name = errno.errorcode.get(cause.errno or 0) if isinstance(cause, OSError) else None
    name = name or getattr(cause, "sqlite_errorname", None)
    return f"{type(error).__name__} ({name})" if name else type(error).__name__


def place_of(error: BaseException) -> str | None:
    """The innermost line of rotgauge that it passed through, or else the line that raised it."""
    frames = [(Path(frame.f_code.co_filename), line) for frame, line in traceback.walk_tb(error.__traceback__)]
    for path, line in reversed(frames):
        if path.is_relative_to(_PACKAGE):
            return f"{path.relative_to(_PACKAGE).as_posix()}:{line}"
    return f"{frames[-1][0].name}:{frames[-1][1]}" if frames else None
