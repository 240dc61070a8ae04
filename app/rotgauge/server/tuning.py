"""Tunes the garbage collector, the GIL and malloc for a quick start, cheap requests and little memory."""

import gc
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

TRIM_SECONDS = 10
_M_ARENA_MAX = -8


@contextmanager
def quick_imports() -> Iterator[None]:
    """Imports make many objects and almost no garbage. The collector is left as it was found."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # Moves the new objects to the oldest generation without a look at them.
            gc.freeze()
            gc.unfreeze()
        if collecting:
            gc.enable()


def tune_process() -> None:
    """Only for a process that does nothing but serve."""
    # The loop waits this long for the interpreter after each system call while a large request is being read.
    sys.setswitchinterval(0.001)
    # What the start made lives as long as the process, and a collection stops every stream while it looks.
    gc.freeze()
    # Most of a turn's objects are gone before a collection sees them. The middle generation stays small, and so brief.
    gc.set_threshold(5000, 3, 50)
    threading.Thread(target=_keep_trimming, name="rotgauge-trim", daemon=True).start()


def share_heap() -> None:
    """Call it before any thread starts. glibc gives each a heap, and one thread's free memory is no use to another."""
    if mallopt := _from_glibc("mallopt"):
        mallopt(_M_ARENA_MAX, 1)


def _keep_trimming() -> None:
    """glibc keeps what was freed: tens of megabytes after a start or a burst of bodies."""
    trim = _from_glibc("malloc_trim")
    while trim:
        time.sleep(TRIM_SECONDS)
        trim(0)


def _from_glibc(name: str) -> Callable[..., int] | None:
    try:
        import ctypes
    except ImportError:  # a Python that was built without libffi
        return None
    return getattr(ctypes.CDLL(None), name, None) if sys.platform == "linux" else None
