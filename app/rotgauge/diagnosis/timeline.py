"""Keeps the verdicts and findings that a diagnosis needs from a conversation, in bounded memory.

It keeps 200 rules, 2,000 verdicts on each and 50 findings of each code: the earliest half and the latest half.
"""

import sys
from collections.abc import Collection
from functools import lru_cache

from msgspec import Struct, structs

from rotgauge.diagnosis.causes import CAUSES, CauseRole
from rotgauge.diagnosis.coverage import tested_rules, widened
from rotgauge.model.diagnosis import Coverage
from rotgauge.model.findings import Code, Severity, TruncationKind
from rotgauge.model.record import FindingRecord, Remedy, RemedyOutcome, RuleRecord, TurnRecord
from rotgauge.model.rules import Verdict

_MOST_TESTS = 2000
_MOST_RULES = 200
_MOST_EVENTS = 50
"""For each code. Past any of these limits the middle entry is dropped, since the onset may be at either end."""
_QUOTES = 2
_NEAR = 0.25
"""A restated rule counts as a reminder if at most this share of the context follows it."""
_SYMPTOMS = (Code.REQUEST_FAILED, Code.LANGUAGE_CHANGED, Code.DECISION_REVERSED, Code.RULE_BROKEN)
"""They are trouble in themselves, and explain nothing that follows."""
_ROUTINE = (
    Code.IMAGE_LIMIT,
    Code.FORMAT_NOT_ENFORCED,
    Code.COMPACTION_LOSS,
    Code.ESSENTIAL_DROPPED,
    Code.NEWEST_MESSAGE_DROPPED,
)
"""At `info`, these only say that something could happen."""
_QUOTED = (Code.COMPACTION_LOSS, Code.INSTRUCTION_CONFLICT, Code.REQUEST_FAILED)
_CUTS = {
    Code.HISTORY_COMPACTED: TruncationKind.HISTORY,
    Code.TOOL_OUTPUT_TRUNCATED: TruncationKind.TOOL_OUTPUT,
    Code.IMAGE_DROPPED: TruncationKind.OLD_IMAGE,
}


class RuleTest(Struct, frozen=True, gc=False):
    """One rule, tested on one reply."""

    turn: int
    size: int
    kept: bool
    reminded: bool
    codes: frozenset[Code]
    """The possible causes that the turn showed."""


class Event(Struct, frozen=True):
    """A new finding, and the turn on which it appeared."""

    turn: int
    finding: FindingRecord

    @property
    def code(self) -> Code:
        return self.finding.code

    @property
    def role(self) -> CauseRole:
        return CAUSES[self.finding.code].role

    @property
    def warns(self) -> bool:
        return self.finding.severity is not Severity.INFO


class Timeline(Struct):
    """One conversation's rule tests and new findings, by turn."""

    turns: int = 0
    tests: dict[str, list[RuleTest]] = {}
    """By the rule's sentence."""
    names: dict[str, str] = {}
    """What to call each rule that was broken."""
    events: dict[Code, list[Event]] = {}
    answered: bool = False
    """Some request did not fail."""
    coverage: Coverage = Coverage()
    muted_rules: set[str] = set()
    """They count as tested, and their verdicts are left out."""
    has_muted: bool = False
    """Some finding was muted."""
    remind_flags: str | None = ""
    """Those of the latest turn that broke a rule."""

    def add(self, record: TurnRecord) -> None:
        self.turns = max(self.turns, record.turn)
        if (record.status or 0) < 400 and all(finding.code is not Code.REQUEST_FAILED for finding in record.findings):
            self.answered = True
        findings = [
            own for own in record.findings if own.code in CAUSES and (own.judged or own.code is not Code.RULE_BROKEN)
        ]
        findings = [finding for finding in findings if not finding.muted]
        for finding in findings:
            if finding.new or _CUTS.get(finding.code) in record.truncations:
                self._note(record.turn, finding)
        if tested := tested_rules(record.rules):
            self._add_tests(record, {sentence: rule for sentence, rule in tested.items() if not rule.muted}, findings)
            if len(self.muted_rules) < _MOST_RULES:
                self.muted_rules.update(sentence for sentence, rule in tested.items() if rule.muted)
        self.has_muted = self.has_muted or any(finding.muted for finding in record.findings)
        self.coverage = widened(self.coverage, record, len(self.tests) + len(self.muted_rules - self.tests.keys()))

    def _add_tests(self, record: TurnRecord, tested: dict[str, RuleRecord], findings: list[FindingRecord]) -> None:
        size = record.tokens.size(record.partial)
        codes = _shared(frozenset(finding.code for finding in findings if is_evidence(finding)))
        treated = any(r.name is Remedy.REMIND and r.outcome is RemedyOutcome.APPLIED for r in record.remedies)
        for sentence, rule in tested.items():
            key = sys.intern(sentence)
            if key not in self.tests and len(self.tests) == _MOST_RULES:
                self._forget_a_rule()
            kept = rule.verdict is Verdict.KEPT
            reminded = treated or (rule.restated and (rule.distance or 0) <= size * _NEAR)
            tests = self.tests.setdefault(key, [])
            if len(tests) == _MOST_TESTS:
                del tests[_MOST_TESTS // 2]
            tests.append(RuleTest(record.turn, size, kept, reminded, codes))
            if not kept:
                self.remind_flags = record.remind_flags
                self.names.setdefault(key, _name(rule))

    def together(self, rules: Collection[str]) -> list[RuleTest]:
        """One test for each reply that tested any of these rules. It counts as kept if the reply broke none."""
        replies: dict[int, RuleTest] = {}
        for rule in rules:
            for test in self.tests[rule]:
                if not test.kept or test.turn not in replies:
                    replies[test.turn] = test
        return sorted(replies.values(), key=lambda test: test.turn)

    def events_by_turn(self) -> list[Event]:
        """Without the passing failures of a conversation that went on."""
        events = (event for events in self.events.values() for event in events)
        kept = (event for event in events if event.warns or event.code is not Code.REQUEST_FAILED or not self.answered)
        return sorted(kept, key=lambda event: event.turn)

    def _note(self, turn: int, finding: FindingRecord) -> None:
        events = self.events.setdefault(finding.code, [])
        if events and events[-1].turn == turn and events[-1].finding.severity.rank >= finding.severity.rank:
            return
        if len(events) == _MOST_EVENTS:
            del events[_MOST_EVENTS // 2]
        quoted = finding.code in _QUOTED
        events.append(Event(turn, structs.replace(finding, evidence=finding.evidence[:_QUOTES] if quoted else ())))

    def _forget_a_rule(self) -> None:
        key = min(self.tests, key=lambda key: (key in self.names, len(self.tests[key])))
        del self.tests[key]
        self.names.pop(key, None)


def is_evidence(finding: FindingRecord) -> bool:
    """Whether a finding can be the cause of a broken rule."""
    return finding.code not in _SYMPTOMS and (finding.severity is not Severity.INFO or finding.code not in _ROUTINE)


@lru_cache(1024)
def _shared(codes: frozenset[Code]) -> frozenset[Code]:
    """Interns a set of codes, so that equal sets take memory once."""
    return codes


def _name(rule: RuleRecord) -> str:
    if text := rule.name or rule.text:
        return f"the rule {quoted(text)}"
    return f"the {rule.layer}'s {rule.kind} rule"


def quoted(text: str) -> str:
    """Puts text on one line in quotation marks, using curly ones if it holds straight ones."""
    text = " ".join(text.split()).rstrip(".")
    return f"“{text}”" if '"' in text else f'"{text}"'
