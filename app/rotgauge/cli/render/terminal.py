"""Text for people: coloured and wrapped on a terminal, plain in a pipe."""

import textwrap

from rich.console import Console
from rich.text import Text

from rotgauge.model.diagnosis import Band, Diagnosis, Shape
from rotgauge.model.findings import Code, Severity
from rotgauge.model.record import FindingRecord, TurnRecord
from rotgauge.privacy import printable
from rotgauge.telemetry import describe

_STYLES = {Severity.INFO: "bold cyan", Severity.WARNING: "bold yellow", Severity.ERROR: "bold red"}
_SHAPE_STYLES = {Shape.HEALTHY: "bold green", Shape.UNKNOWN: "bold"}
_BAR = 10
_CAUSES_SHOWN = 4


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class _Console(Console):
    def on_broken_pipe(self) -> None:
        # Rich would exit with 1, which here means a finding.
        raise BrokenPipeError


class Terminal:
    """Prints lines and wrapped paragraphs to standard output or standard error."""

    def __init__(self, stderr: bool = False) -> None:
        self._console = _Console(soft_wrap=True, highlight=False, stderr=stderr)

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

    def notice(self, record: TurnRecord, finding: FindingRecord) -> None:
        """A finding in short."""
        self.line(f"  {describe(record, finding)[0]}", _STYLES[finding.severity])
        self.line(printable(f"    {' '.join(finding.message.split())}"))
        if finding.code in (Code.INSTRUCTION_DILUTION, Code.RULE_BROKEN):
            for quote in filter(None, (evidence.quote for evidence in finding.evidence)):
                self.line(printable(f'      "{" ".join(quote.split())}"'))
        for evidence in finding.evidence:
            if evidence.turn and evidence.quote:  # words that have left the context can be read nowhere else
                self.line(printable(f'      turn {evidence.turn:,}: "{" ".join(evidence.quote.split())}"'))

    def worst(self, record: TurnRecord, finding: FindingRecord) -> None:
        """The worst occurrence of the finding that was just shown."""
        self.line(printable(f"    At its worst, on turn {record.turn:,}: {' '.join(finding.message.split())}"))

    def diagnosis(self, diagnosis: Diagnosis) -> None:
        onset = f", from turn {diagnosis.onset_turn:,}" if diagnosis.onset_turn else ""
        self.line(f"  Diagnosis: {diagnosis.shape}{onset}", _SHAPE_STYLES.get(diagnosis.shape, "bold red"))
        self.line(printable(f"    {diagnosis.summary}"))
        if (coverage := diagnosis.coverage).rules:
            self.line(f"    Tested: {coverage.tested:,} of {counted(coverage.rules, 'rule')}")
        if diagnosis.causes:
            label = "Causes" if diagnosis.onset_turn or diagnosis.pooled else "Risks"
            self.line(f"    {label}: {', '.join(diagnosis.causes[:_CAUSES_SHOWN])}")
        if diagnosis.fix:
            self.line(printable(f"    Fix: {diagnosis.fix}"), "bold")
        self.line()
        if len(diagnosis.curve) > 1 and diagnosis.shape in (Shape.GRADUAL, Shape.FLAT):
            self._curve(diagnosis.curve)

    def _curve(self, bands: tuple[Band, ...]) -> None:
        sizes = [f"{band.low:,}" if band.low == band.high else f"{band.low:,}-{band.high:,}" for band in bands]
        width = max(map(len, [*sizes, "tokens"]))
        self.line(f"    {'tokens':>{width}}  rule kept", "dim")
        for size, band in zip(sizes, bands, strict=True):
            bar = ("#" * round(_BAR * band.kept / band.tested)).ljust(_BAR, ".")
            aid = ", with a reminder" if band.reminded else ""
            self.line(f"    {size:>{width}}  {bar}  {band.kept:,} of {band.tested:,}{aid}")
        self.line()
