"""The report of `explain`, as JSON and as text. The JSON is public: add fields, and never rename one."""

from collections.abc import Iterator
from enum import StrEnum

import msgspec
from msgspec import Struct

from rotgauge.experiments.explain.arms import Omitted
from rotgauge.model.findings import Code
from rotgauge.privacy import printable

_SMALLEST_P = 0.001


class Conclusion(StrEnum):
    """The `verdict` field of the report."""

    EXPLAINED = "explained"
    NOT_REPRODUCED = "not-reproduced"
    UNEXPLAINED = "unexplained"


class ArmReport(Struct, frozen=True, kw_only=True):
    """One row of the report: an arm's good replies, and whether it beat the baseline and the placebo."""

    name: str
    passed: int
    samples: int
    interval: tuple[float, float]
    change: str
    tokens: int
    cause: Code | None
    p: float | None
    works: bool
    ungraded: dict[str, int]


class ExplainReport(Struct, frozen=True, kw_only=True):
    """The whole result, as `explain --format json` prints it."""

    schema: int = 1
    verdict: Conclusion
    causes: tuple[Code, ...]
    arms: tuple[ArmReport, ...]
    summary: str
    criterion: str
    also_work: tuple[str, ...]
    config: str | None
    advice: tuple[str, ...]
    omitted: tuple[Omitted, ...]
    notes: tuple[str, ...]
    interrupted: bool


def as_json(report: ExplainReport) -> str:
    return msgspec.json.encode(report).decode()


def as_text(report: ExplainReport) -> str:
    return "\n".join(printable(line).rstrip() for line in _lines(report))


def _lines(report: ExplainReport) -> Iterator[str]:
    yield f"A good reply: {report.criterion}"
    yield ""
    yield f"  {'arm':<19}{'good':>7}  {'95% range':>9}  {'tokens':>8}  {'p':>6}"
    yield from map(_row, report.arms)
    if report.omitted and report.verdict is not Conclusion.NOT_REPRODUCED:
        yield from ("", "Arms that do not apply:")
        yield from (f"  {arm.name:<19}{arm.reason}" for arm in report.omitted)
    yield ""
    yield f"{report.verdict}: {', '.join(report.causes)}".removesuffix(": ")
    yield f"  {report.summary}"
    if report.also_work:
        yield f"  Also working, as a broader change: {', '.join(report.also_work)}."
    yield from (f"  {note}" for note in report.notes)
    yield from (f"  Fix: {advice}" for advice in report.advice)
    if report.config:
        yield from ("", f"{'In' if report.config.startswith('[') else 'At the top of'} rotgauge.toml:", "")
        yield from (f"    {line}" for line in report.config.splitlines())


def _row(arm: ArmReport) -> str:
    remarks = [*(["works"] if arm.works else []), *(f"{n} {kind}" for kind, n in arm.ungraded.items())]
    if not arm.samples:
        return f"  {arm.name:<19}{'-':>7}  {', '.join(remarks) or 'not run'}"
    good, spread = f"{arm.passed}/{arm.samples}", f"{arm.interval[0] * 100:.0f}-{arm.interval[1]:.0%}"
    p = "" if arm.p is None else f"<{_SMALLEST_P}" if arm.p < _SMALLEST_P else f"{arm.p:.3f}"
    tokens = f"{arm.tokens:+,}" if arm.tokens else ""
    return f"  {arm.name:<19}{good:>7}  {spread:>9}  {tokens:>8}  {p:>6}  {', '.join(remarks)}"
