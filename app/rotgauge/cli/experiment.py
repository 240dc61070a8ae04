"""What the `probe` and `explain` commands share: flags, the cost confirmation, progress, and the exit status."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import typer

from rotgauge.cli import exits
from rotgauge.cli.options import flag
from rotgauge.model.context import Api

if TYPE_CHECKING:
    from rotgauge.experiments import Progress, Runner, Spend
    from rotgauge.settings import Settings

_LINES_OF_PROGRESS = 10
_VENDOR_VARIABLES = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")


class Format(StrEnum):
    """The values of `--format`."""

    TEXT = "text"
    JSON = "json"


class ApiChoice(StrEnum):
    """The values of `--api`. Experiments send no request in Gemini's own API."""

    CHAT = Api.CHAT
    RESPONSES = Api.RESPONSES
    MESSAGES = Api.MESSAGES


Upstream = Annotated[
    str | None, flag("URL", "The model's base URL. Default: OPENAI_BASE_URL or ANTHROPIC_BASE_URL, or the vendor.")
]
Model = Annotated[str | None, flag("NAME", "The model to ask.")]
ApiFlag = Annotated[
    ApiChoice | None,
    typer.Option("--api", case_sensitive=False, show_default=False, help="The API, if the guess is wrong."),
]
Expect = Annotated[str | None, flag("REGEX", "What a good reply matches. Default: it keeps the typed rules found.")]
Samples = Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="How often each request is sent.")]
Parallel = Annotated[int, typer.Option(metavar="N", min=1, max=64, help="How many copies of a request go at once.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Spend the requests without asking.")]
Output = Annotated[Format, typer.Option("--format", case_sensitive=False, help="For people, or scripts.")]


def api_of(given: ApiChoice | None, model: str, settings: "Settings") -> Api:
    """Guesses the API: Messages for Anthropic's server or a Claude model with its own key, and otherwise Chat."""
    if given is not None:
        return Api(given)
    place = urlsplit(settings.upstream or "")
    if "anthropic" in f"{place.hostname}{place.path}":
        return Api.MESSAGES
    if not model.lower().startswith("claude"):
        return Api.CHAT
    named = {name.partition("_")[0] for name in _VENDOR_VARIABLES if os.environ.get(name, "").strip()}
    is_gateway = settings.upstream or os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE")
    return Api.CHAT if is_gateway and named == {"OPENAI"} else Api.MESSAGES


@contextmanager
def errors() -> Iterator[None]:
    from rotgauge.experiments import ExperimentError
    from rotgauge.settings import SettingsError
    from rotgauge.store import StoreError

    try:
        yield
    except (ExperimentError, SettingsError, StoreError) as error:
        exits.fail(str(error))


@contextmanager
def running(
    settings: "Settings",
    api: Api,
    model: str,
    spend: "Spend",
    *,
    yes: bool,
    at_most: bool = False,
    parallel: int = 1,
    agent: str = "default",
    headers: Mapping[str, str] | None = None,
) -> Iterator["Runner"]:
    """States the cost, asks the user to confirm, and yields a runner that shows progress."""
    from rotgauge.cli.render.terminal import counted
    from rotgauge.experiments import Endpoint, HttpSender, Runner
    from rotgauge.privacy import printable

    settings = settings.for_agent(agent)
    with errors():
        endpoint = Endpoint.of(settings, api, os.environ, headers)
        key = f"the key in {endpoint.variable}" if endpoint.has_key else "no key"
        _say(
            f"This sends {'at most ' if at_most else ''}{counted(spend.requests, 'request')} with about "
            f"{spend.input_tokens:,} input tokens in all to {printable(model)} at {endpoint.target.origin} "
            f"({api} API, {key}). The replies' tokens come on top."
        )
        if not yes:
            _ask()
        with _progress(spend.requests) as (advance, note), HttpSender(endpoint, settings, note) as send:
            yield Runner(send, settings, advance, parallel)


def finish(runner: "Runner") -> None:
    """Prints what was spent, and exits with an error status if the run ended early."""
    from rotgauge.cli.render.terminal import counted

    spent = runner.spent
    usage = f": {spent.input_tokens:,} input and {spent.output_tokens:,} output tokens" if spent.input_tokens else ""
    sys.stdout.flush()
    _say(f"Spent {counted(spent.requests, 'request')}{usage}.")
    if runner.stopped:
        exits.complain(f"{runner.stopped}\nThe report holds what was measured until then.")
        raise typer.Exit(exits.INTERRUPTED if runner.interrupted else exits.BAD_INPUT)


def _say(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)


def _ask() -> None:
    if sys.stdin is None or not sys.stdin.isatty():
        exits.fail("nothing was sent, since there is no terminal to ask on. Give --yes to go ahead.")
    _say("Go ahead? [y/N] ", end="")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        exits.fail("nothing was sent.")


@contextmanager
def _progress(total: int) -> Iterator[tuple["Progress", Callable[[str], None]]]:
    """Yields callbacks for finished requests and for notes. A terminal gets a bar, and a log a few lines."""
    if not sys.stderr.isatty():
        done = 0

        def count(label: str, more: int) -> None:
            nonlocal done
            before, done = done, done + more
            if done * _LINES_OF_PROGRESS // max(total, 1) > before * _LINES_OF_PROGRESS // max(total, 1):
                _say(f"  {done:,} of {max(total, done):,}  {label}".rstrip())

        yield count, _say
        return
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True, soft_wrap=True, markup=False, highlight=False)
    label = progress.TextColumn("{task.description}", markup=False)
    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn(), label)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield (lambda label, more: bar.update(task, advance=more, description=label)), console.print
