"""Builds the Typer application from the list of commands."""

import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from rotgauge.cli.check import check
from rotgauge.cli.compare import compare
from rotgauge.cli.demo.command import demo
from rotgauge.cli.doctor import doctor
from rotgauge.cli.exits import ends_quietly
from rotgauge.cli.explain import explain
from rotgauge.cli.fetch import fetch
from rotgauge.cli.handoff import handoff
from rotgauge.cli.ingest.command import ingest
from rotgauge.cli.probe import probe
from rotgauge.cli.rules import rules
from rotgauge.cli.run.command import run
from rotgauge.cli.serve import serve

COMMANDS: tuple[Callable[..., None], ...] = (
    demo,
    serve,
    run,
    check,
    rules,
    compare,
    probe,
    explain,
    ingest,
    handoff,
    fetch,
    doctor,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"rotgauge {version('rotgauge')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Says why a long agent run went wrong, and since which turn. Start with: rotgauge demo"""


app = typer.Typer(
    name="rotgauge",
    callback=_root,
    no_args_is_help=True,
    add_completion=False,
    # Rich's help takes longer to import than all the rest.
    rich_markup_mode=None,
    # Typer's own tracebacks can show local variables, and those hold keys and prompts.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
for _command in COMMANDS:
    # The flags that follow the command that `run` is given are that command's.
    app.command(context_settings={"allow_interspersed_args": _command is not run})(ends_quietly(_command))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A quote from a prompt may hold a character that the terminal's encoding lacks.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    app(prog_name="rotgauge")
