"""The `rotgauge ingest` command: copies a log to standard output while scanning it."""

import sys
from contextlib import ExitStack, closing
from typing import Annotated, Any

import typer

from rotgauge.cli import options
from rotgauge.cli.exits import complain, fail
from rotgauge.cli.options import proxy_address

_CHUNK_BYTES = 16 * 1024


def ingest(
    file: Annotated[str, typer.Argument(metavar="[FILE]", help="The agent's log; - is standard input.")] = "-",
    proxy: Annotated[str | None, options.flag("URL", "The running proxy. Default: http://127.0.0.1:8417.")] = None,
    agent: Annotated[str | None, options.flag("NAME", "The agent to count them under. Default: default.")] = None,
    pattern: Annotated[
        list[str] | None,
        options.flag("KIND=REGEX", "Count the lines that match as KIND, or not at all with ignore=REGEX. Repeatable."),
    ] = None,
    default_patterns: Annotated[bool, typer.Option(help="Also read the lines that no pattern matches.")] = True,
    config: options.Config = None,
) -> None:
    """Pass an agent's log through, and report its truncations."""
    from rotgauge.cli.ingest.reporter import Reporter
    from rotgauge.cli.ingest.scanner import Scanner
    from rotgauge.model.call import DEFAULT_AGENT

    settings = options.settings_from(config, only=("port", "ingest_patterns"))
    patterns = [_pattern(text) for text in pattern or ()]
    patterns += [(kind, text) for kind, texts in settings.ingest_patterns.items() for text in texts]
    if not (patterns or default_patterns):
        fail("--no-default-patterns leaves nothing to look for. Give a --pattern.")
    url, named = proxy_address(proxy if proxy is not None else f"http://127.0.0.1:{settings.port}")
    scanner = Scanner(patterns, default_patterns, complain)
    with ExitStack() as stack:
        if file == "-" and sys.stdin is None:
            fail("standard input is closed. Name the log's file.")
        log: Any = sys.stdin.buffer if file == "-" else stack.enter_context(open(file, "rb"))
        reporter = stack.enter_context(closing(Reporter(url, agent or named or DEFAULT_AGENT, complain)))
        while True:
            # Whatever has come, so that a prompt or a progress bar shows without its line's end.
            chunk = log.read1(_CHUNK_BYTES)
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()
            for kind in scanner.feed(chunk):
                reporter.add(kind)
            if not chunk:
                return


def _pattern(text: str) -> tuple[str, str]:
    from rotgauge.settings.schema import log_patterns

    kind, equals, expression = text.partition("=")
    if not equals:
        fail("flag --pattern: expected KIND=REGEX, as history='forgot \\d+ turns'.")
    try:
        (kind,) = log_patterns({kind: expression})
    except ValueError as error:
        fail(f"flag --pattern: {error}.")
    return kind, expression
