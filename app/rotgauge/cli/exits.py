"""Exit statuses, error messages, and quiet handling of Ctrl-C and closed pipes."""

import os
import sys
from collections.abc import Callable
from functools import wraps
from typing import NoReturn, ParamSpec

import typer

P = ParamSpec("P")

FINDING = 1
BAD_INPUT = 2
# As a shell reports SIGINT and SIGPIPE. Neither may pass for a finding, or for a clean check.
INTERRUPTED = 130
PIPE_CLOSED = 141


def complain(message: str) -> None:
    from rotgauge.privacy import printable

    for line in message.splitlines():
        print(f"rotgauge: {printable(line)}", file=sys.stderr)


def fail(message: str) -> NoReturn:
    complain(message)
    raise typer.Exit(BAD_INPUT)


def ends_quietly(command: Callable[P, None]) -> Callable[P, None]:
    @wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            try:
                command(*args, **kwargs)
            finally:
                sys.stdout.flush()
        except KeyboardInterrupt:
            raise typer.Exit(INTERRUPTED) from None
        except BrokenPipeError:
            _discard_output()
            raise typer.Exit(PIPE_CLOSED) from None
        except OSError as error:
            # A full disk or a port in use is the machine's state, not a bug to trace.
            _discard_output()
            cause = ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
            fail(f"{cause.removesuffix('.')}.")

    return run


def _discard_output() -> None:
    """Python flushes standard output again as it exits, and would report the same fault."""
    if sys.__stdout__ is not None and sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.__stdout__.fileno())
