"""The `rotgauge demo` command: runs each agent, prints its diagnosis, and keeps serving the pages."""

import signal
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rotgauge.cli import options
from rotgauge.cli.exits import fail
from rotgauge.cli.options import flag

if TYPE_CHECKING:
    from rotgauge.cli.demo.stage import SceneResult
    from rotgauge.cli.render.terminal import Terminal


def demo(
    stop: Annotated[bool, typer.Option("--exit", help="Stop after the agents, instead of serving on.")] = False,
    host: options.Host = None,
    port: Annotated[str | None, flag("N", "The port to listen on. Default: 8417, or a free one.")] = None,
    capture: Annotated[str, flag("LEVEL", "The text to keep: metrics, evidence or full (the default).")] = "full",
    data_dir: Annotated[Path | None, flag("FOLDER", "Keep the demo's store here. Default: a temporary folder.")] = None,
    admin_token: options.AdminToken = None,
) -> None:
    """Run five scripted agents through the proxy, with no key."""
    settings = options.settings_from(
        None, ("host", "port", "admin_token"), host=host, port=port, capture=capture, admin_token=admin_token
    )

    from rotgauge import server
    from rotgauge.cli.demo.client import DemoError
    from rotgauge.cli.demo.stage import SCENES, staged
    from rotgauge.cli.render.terminal import Terminal
    from rotgauge.store import StoreError

    if port is None and (stop or not server.is_free(settings.host, settings.port)):
        settings = settings.model_copy(update={"port": 0})
    terminal = Terminal()
    terminal.line("Five agents talk to a model through the real rotgauge proxy.", "bold")
    terminal.line("The upstream is scripted (no key, no network) and answers from what it is sent.")
    terminal.line("Every call returns 200, so no agent can tell that anything is wrong.")
    terminal.line()
    # A container is stopped by SIGTERM, which would leave the temporary folder behind.
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with staged(settings, data_dir) as stage:
            outcomes = []
            for number, scene in enumerate(SCENES, 1):
                outcomes.append(stage.play(scene))
                _show(terminal, number, outcomes[-1])
            terminal.line("For your own agent: rotgauge serve --upstream ITS_BASE_URL", "bold")
            if not stop:
                if settings.host in ("0.0.0.0", "::") and settings.admin_token is None:
                    terminal.line("Beyond loopback, the pages and the API need --admin-token.")
                _serve_on(terminal, stage.url, outcomes)
    except (DemoError, StoreError) as error:
        fail(str(error))
    finally:
        signal.signal(signal.SIGTERM, handler)


def _show(terminal: "Terminal", number: int, outcome: "SceneResult") -> None:
    terminal.line(f"{number}. {outcome.scene.agent}: {outcome.scene.story}", "bold")
    for turn, line in outcome.excerpt:
        terminal.line(f"  turn {turn:<2}  {line}", "dim")
    if outcome.alerts:
        terminal.line()
        terminal.diagnosis(outcome.diagnosis)
        for record, finding in outcome.alerts:
            terminal.line(f"  {finding.severity}  {finding.code}  turn {record.turn}", "dim")
        terminal.line()
    else:
        terminal.line(f"  No warning in {len(outcome.records)} turns.", "bold green")
        terminal.line()


def _serve_on(terminal: "Terminal", url: str, outcomes: list["SceneResult"]) -> None:
    from rotgauge.web.pages import Links

    alerts = [record for outcome in outcomes for record, _ in outcome.alerts]
    links = [("Pages", url + Links().overview())]
    links += [("First bad turn", url + Links().turn(record.id)) for record in alerts[:1]]
    links += [("JSON API", f"{url}/rotgauge/api/conversations"), ("Metrics", f"{url}/metrics")]
    try:
        terminal.line()
        for name, link in links:
            terminal.line(f"  {name:<15} {link}")
        terminal.line("Still serving. Ctrl-C stops it.")
        while True:
            time.sleep(3600)
    except KeyboardInterrupt:
        return
