"""Text for people: coloured and wrapped on a terminal, plain in a pipe."""

import textwrap

from rich.console import Console
from rich.text import Text

from rotgauge.model.findings import Severity
from rotgauge.model.record import FindingRecord, TurnRecord
from rotgauge.privacy import printable
from rotgauge.telemetry import describe

_STYLES = {Severity.INFO: "bold cyan", Severity.WARNING: "bold yellow", Severity.ERROR: "bold red"}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class _Console(Console):
    def on_broken_pipe(self) -> None:
        # Rich would exit with 1, which here means a finding.
        raise BrokenPipeError


class Terminal:
    def __init__(self) -> None:
        self._console = _Console(soft_wrap=True, highlight=False)

    def line(self, text: str = "", style: str = "") -> None:
        """The text is never read as markup, since it may come from a prompt."""
        if self._console.is_terminal:
            indent = " " * (len(text) - len(text.lstrip()) + 2)
            text = textwrap.fill(
                text, self._console.width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
            )
        self._console.print(Text(text, style))

    def finding(self, record: TurnRecord, finding: FindingRecord, place: str | None = None) -> None:
        head, *body = describe(record, finding)
        self.line(f"  {head}  {printable(place or '')}".rstrip(), _STYLES[finding.severity])
        for line in body:
            self.line(f"  {line}")
        self.line()
