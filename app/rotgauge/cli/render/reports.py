"""The formats of `check`, and the summary of `run`."""

from collections import Counter

import msgspec

from rotgauge.cli.render import scorecard
from rotgauge.cli.render.bill import Bill
from rotgauge.cli.render.output import write_html, write_json
from rotgauge.cli.render.scorecard import Scorecard
from rotgauge.cli.render.terminal import Terminal, counted
from rotgauge.diagnosis import Diagnosed, Diagnoser
from rotgauge.diagnosis.causes import extent
from rotgauge.model.diagnosis import Shape
from rotgauge.model.findings import Code, Severity
from rotgauge.model.record import FindingRecord, Report, TurnRecord
from rotgauge.privacy import printable

_SHOWN = 3
"""Warnings and errors of one code in one conversation. Of notices, and in a series, one is shown."""
_MOST_SHOWN = {Code.RULE_BROKEN: 10}
"""Each of these is about another rule."""
_SHOWN_CLEAN = 3
"""With more conversations than this that have no finding, those are only counted."""


class JsonLines:
    """Prints each turn's record as one line of JSON."""

    def add(self, record: TurnRecord) -> None:
        write_json(msgspec.json.encode(record))

    def close(self, faults: int) -> None:
        """Every record is already out."""


class HtmlFile:
    """Collects the turns, and prints them as one HTML file at the end."""

    def __init__(self, unroll: bool) -> None:
        from rotgauge.web.pages import Export

        self._export = Export(unroll)

    def add(self, report: Report) -> None:
        self._export.add(report)

    def close(self, faults: int) -> None:
        """With no turn there is no page, so that an empty report cannot pass for a clean one."""
        if self._export.turns:
            write_html(self._export.page(faults))


class _Shown(msgspec.Struct, frozen=True):
    record: TurnRecord
    """Without its findings and rules."""
    finding: FindingRecord

    @classmethod
    def of(cls, record: TurnRecord, finding: FindingRecord) -> "_Shown":
        return cls(msgspec.structs.replace(record, findings=(), rules=()), finding)

    @property
    def extent(self) -> float:
        return extent(self.finding.code, self.record)


class _Conversation(msgspec.Struct):
    source: str | None
    agent: str
    model: str
    turns: int = 0
    largest: int = 0
    scorecard: Scorecard = msgspec.field(default_factory=Scorecard)
    shown: list[_Shown] = []
    counts: dict[tuple[Code, bool], int] = {}
    """New findings, by their code and whether they warn."""
    worst: dict[Code, _Shown] = {}
    """The worst occurrence of each finding about size."""


class TextReport:
    """Each conversation's diagnosis, and under it the first findings of each code.

    Conversations interleave in a log, so nothing is printed before its end.
    """

    def __init__(self, stderr: bool = False, suggests_judge: bool = False) -> None:
        self._suggests_judge = suggests_judge
        self._stderr = stderr
        self._conversations: dict[str, _Conversation] = {}
        self._casebook = Diagnoser()
        self._severities: Counter[Severity] = Counter()
        self._bill = Bill()

    def add(self, record: TurnRecord) -> None:
        self._casebook.add(record)
        if record.conversation not in self._conversations:
            self._conversations[record.conversation] = _Conversation(record.source, record.agent, record.model)
        conversation = self._conversations[record.conversation]
        self._bill.add(record)
        conversation.turns += 1
        conversation.scorecard.add(record)
        conversation.largest = max(conversation.largest, record.tokens.estimated, record.tokens.reported or 0)
        for finding in record.findings:
            worst = conversation.worst.get(finding.code)
            if extent(finding.code, record) > (worst.extent if worst else 0):
                conversation.worst[finding.code] = _Shown.of(record, finding)
            if finding.new:
                self._severities[finding.severity] += 1
                key = _kind(finding)
                conversation.counts[key] = conversation.counts.get(key, 0) + 1
                if conversation.counts[key] <= (
                    _MOST_SHOWN.get(finding.code, _SHOWN) if key[1] or finding.muted else 1
                ):
                    conversation.shown.append(_Shown.of(record, finding))

    def close(self, faults: int = 0) -> None:
        terminal = Terminal(self._stderr)
        brief = sum(not conversation.shown for conversation in self._conversations.values()) > _SHOWN_CLEAN
        shapes: Counter[Shape] = Counter()
        quiet: list[Scorecard] = []
        for case in self._casebook.cases():
            members = [self._conversations[conversation] for conversation in case.conversations]
            if brief and not any(member.shown for member in members):
                shapes[case.diagnosis.shape] += len(members)
                quiet += [member.scorecard for member in members]
            else:
                _show(terminal, case, members)
        if shapes:
            listed = ", ".join(f"{number:,} {shape}" for shape, number in shapes.most_common())
            terminal.line(f"Diagnosis of {counted(shapes.total(), 'conversation')} without findings: {listed}.")
            scorecard.show(terminal, quiet)
        self._bill.show(terminal)
        if self._suggests_judge:
            cards = [conversation.scorecard for conversation in self._conversations.values()]
            scorecard.suggest_judge(
                terminal, max((card.coverage.rules - card.coverage.testable for card in cards), default=0)
            )
        if self._conversations:
            terminal.line(self._summary(faults), "bold")

    def _summary(self, faults: int) -> str:
        turns = sum(conversation.turns for conversation in self._conversations.values())
        found = [
            f"{number:,} info" if severity is Severity.INFO else counted(number, severity)
            for severity in reversed(Severity)
            if (number := self._severities[severity])
        ]
        unread = f" Not all of the input was inspected: {counted(faults, 'fault')}." if faults else ""
        scope = f"{counted(turns, 'turn')} in {counted(len(self._conversations), 'conversation')}"
        return f"{scope}: {', '.join(found) or 'no findings'}.{unread}"


def _kind(finding: FindingRecord) -> tuple[Code, bool]:
    return finding.code, finding.severity is not Severity.INFO


def _show(terminal: Terminal, case: Diagnosed, members: list[_Conversation]) -> None:
    first, series = members[0], len(members) > 1
    title = ", ".join(filter(None, (first.source, f"agent {first.agent}", first.model)))
    extent = counted(len(members), "separate request") if series else counted(first.turns, "turn")
    largest = counted(max(member.largest for member in members), "token")
    terminal.line(printable(f"{title}: {extent}, up to {largest}"), "bold")
    terminal.line()
    terminal.diagnosis(case.diagnosis)
    scorecard.show(terminal, [member.scorecard for member in members])

    left: Counter[tuple[Code, bool]] = Counter()
    for member in members:
        left.update(member.counts)
    chosen = [shown for member in members for shown in member.shown]
    if series:
        chosen = list({_kind(shown.finding): shown for shown in reversed(chosen)}.values())[::-1]
    warned = {shown.finding.code for shown in chosen if _kind(shown.finding)[1]}
    chosen = [
        shown for shown in chosen if _kind(shown.finding)[1] or shown.finding.muted or shown.finding.code not in warned
    ]
    peaks = sorted((shown for member in members for shown in member.worst.values()), key=lambda shown: shown.extent)
    worst = {shown.finding.code: shown for shown in peaks}

    def show_worst(shown: _Shown) -> None:
        if (peak := worst.pop(shown.finding.code, shown)).extent > shown.extent:
            terminal.worst(peak.record, peak.finding)

    for shown in chosen:
        left[_kind(shown.finding)] -= 1
        if shown.finding.severity is not Severity.INFO:
            source = shown.record.source
            terminal.finding(shown.record, shown.finding, source if source != first.source else None)
            show_worst(shown)
            terminal.line()
    notices = [shown for shown in chosen if shown.finding.severity is Severity.INFO]
    for shown in notices:
        terminal.notice(shown.record, shown.finding)
        show_worst(shown)
    more: Counter[Code] = Counter()
    for (code, warns), number in (+left).items():
        # A notice that later became a warning is the same occurrence, and not one more.
        if warns or code not in warned:
            more[code] += number
    if more:
        listed = ", ".join(f"{number:,} {code}" for code, number in more.items())
        terminal.line(f"  More of the same: {listed}.", "dim")
    if notices or more:
        terminal.line()
