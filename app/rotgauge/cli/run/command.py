"""The `rotgauge run` command: starts a proxy, runs the child behind it, and prints the diagnosis."""

import os
import sys
from typing import Annotated
from urllib.parse import quote

import typer

from rotgauge.cli.exits import complain, fail
from rotgauge.cli.options import flag
from rotgauge.cli.proxy_flags import ProxyFlags, takes_proxy_flags
from rotgauge.cli.run import process

_NO_REQUEST = """saw no request to a model.
The command was pointed here by OPENAI_BASE_URL and ANTHROPIC_BASE_URL.
So it was by GOOGLE_GEMINI_BASE_URL, unless --upstream differs from that variable and may be another vendor's.
If its code or its configuration names a base URL, make that read the variable, and give the old one as --upstream."""


@takes_proxy_flags(
    upstream="The base URL that the agent used before. Default: each SDK's variable, or its vendor.",
    port="The port to listen on. Default: a free one.",
    capture="The text to keep: metrics (none), evidence (short quotes) or full (the default).",
    log_format="text or json. With this flag, the proxy logs while CMD runs.",
    log_level="info, warning or error. With this flag, the proxy logs while CMD runs.",
)
def run(
    command: Annotated[list[str], typer.Argument(metavar="CMD", help="The command and its arguments, after --.")],
    flags: ProxyFlags,
    agent: Annotated[str | None, flag("NAME", "The agent's name, in the store and for its settings.")] = None,
) -> None:
    """Run a command through the proxy, and print its diagnosis."""
    settings = flags.settings()

    from rotgauge import server
    from rotgauge.cli.render.reports import TextReport
    from rotgauge.cli.run import gemini
    from rotgauge.cli.run.environment import Launch
    from rotgauge.model.record import Capture, Report
    from rotgauge.store import StoreError
    from rotgauge.upstream.targets import MISSING_VERSION, Targets

    # The address in a file or a variable is that of `serve`, which may be running.
    own: dict[str, object] = {} if flags.port else {"port": 0}
    own |= {} if flags.host else {"host": "127.0.0.1"}
    own |= {} if "capture" in settings.model_fields_set else {"capture": Capture.FULL}
    try:
        launch = Launch(settings.model_copy(update=own), command, os.environ)
    except ValueError as error:
        fail(str(error))
    turns = failed = 0
    targets, advice = Targets(launch.settings), "rotgauge doctor checks the upstream."

    def add(report: Report) -> None:
        nonlocal turns, failed, advice
        turns += 1
        failed += (report.record.status or 0) >= 400 and report.record.status != 499
        advice = MISSING_VERSION if targets.explains_404(report.record) else advice
        summary.add(report.record)

    summary = TextReport(stderr=True, suggests_judge=not settings.judge_compiles)
    try:
        with server.running(launch.settings, add, log=bool(flags.log_level or flags.log_format)) as proxy:
            url = f"{proxy.url}/agents/{quote(agent, safe='')}" if agent else proxy.url
            status = process.wait_for(launch.command(url), launch.environment(url))
    except StoreError as error:
        fail(str(error))
    except process.StartError as error:
        complain(str(error))
        raise typer.Exit(error.status) from None
    if turns:
        print(file=sys.stderr)
        summary.close()
    elif not proxy.tally.requests:
        complain(f"saw no request to a model.\n{gemini.NEEDS_SAVED_LOGIN}" if gemini.is_cli(command) else _NO_REQUEST)
    if (unread := proxy.tally.requests - turns) > 0:
        complain(f"{unread:,} of {proxy.tally.requests:,} requests to a model were relayed, but not analysed.")
    if proxy.tally.first_fault:
        complain(
            f"a fault in rotgauge itself left work undone: {proxy.tally.first_fault}. --log-level error lists all."
        )
    elif unread > 0:
        complain(
            "Their bodies were not requests that it can read, or were too large. --log-level warning may say more."
        )
    if failed:
        complain(f"{failed:,} of {turns:,} requests failed. {advice}")
    raise typer.Exit(status)
