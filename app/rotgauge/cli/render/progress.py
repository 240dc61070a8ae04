"""A progress bar, on standard error and only if that is a terminal."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rotgauge import importers


@contextmanager
def reading(files: Sequence[str], wanted: bool = True) -> Iterator[Callable[[int], None] | None]:
    """Gives what to call with each number of bytes read. The bar is gone when the block ends."""
    is_typed = importers.STANDARD_INPUT in files and sys.stdin is not None and sys.stdin.isatty()
    if not wanted or is_typed or sys.stderr is None or not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    sizes = [importers.size_of(name) for name in files]
    total = None if None in sizes else sum(filter(None, sizes))
    columns = ("Reading", BarColumn(), DownloadColumn(), TimeRemainingColumn())
    console = Console(stderr=True, soft_wrap=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=4) as bar:
        task = bar.add_task("", total=total)
        yield lambda size: bar.advance(task, size)
