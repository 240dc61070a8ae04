"""Counts the user's rules, and those that were tested. A rule is a sentence, which may give several constraints."""

from collections.abc import Iterable

from rotgauge.model.diagnosis import Coverage
from rotgauge.model.record import RuleRecord, TurnRecord
from rotgauge.model.rules import Origin, Verdict

_ENOUGH_RULES = 5
_ENOUGH_SHARE = 0.25


def sentence_of(rule: RuleRecord) -> str:
    """The rule's text, or a description if the capture level kept none."""
    return rule.text or rule.name or f"the {rule.layer}'s {rule.kind} rule {rule.id[:6]}"


def tested_rules(rules: Iterable[RuleRecord]) -> dict[str, RuleRecord]:
    """One turn's verdicts on the user's rules, by sentence. A sentence is broken if any of its constraints is."""
    tested: dict[str, RuleRecord] = {}
    for rule in rules:
        if rule.verdict is not Verdict.UNCHECKED and rule.origin is not Origin.CLIENT:
            sentence = sentence_of(rule)
            if rule.verdict is Verdict.BROKEN or sentence not in tested:
                tested[sentence] = rule
    return tested


def widened(coverage: Coverage, record: TurnRecord, tested: int) -> Coverage:
    """Adds a turn to a conversation's coverage. `tested` counts the rules that have had a verdict so far."""
    rules = record.instructions
    if record.rules and record.rules[0].origin is None:  # release 0.1.0 stored no counts
        rules = len({sentence_of(rule) for rule in record.rules}) + record.rules_omitted
    # Rules come and go, so more may have been tested than were ever in force at once.
    testable = max(coverage.testable, record.testable, tested)
    return Coverage(rules=max(coverage.rules, rules, testable), testable=testable, tested=tested)


def is_enough(coverage: Coverage) -> bool:
    """Whether enough rules were tested to call a conversation healthy."""
    return coverage.tested >= max(min(_ENOUGH_RULES, coverage.rules * _ENOUGH_SHARE), 1)


def advice(coverage: Coverage) -> str:
    """The step that would let more rules be tested."""
    if not coverage.rules:
        return "To test rules that the traffic does not hold, name their file with --rules."
    if coverage.testable - coverage.tested >= coverage.rules - coverage.testable:
        return "The other rules had no occasion: test a run that does what they are about."
    return "To test more, see in `rotgauge rules` why each rule is untested, and declare it in the settings."
