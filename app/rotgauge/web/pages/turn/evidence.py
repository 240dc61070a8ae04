"""Ties findings and rules to the messages that they are about."""

from collections.abc import Mapping

from msgspec import Struct

from rotgauge.model.context import Kind, Role
from rotgauge.model.findings import Code, Evidence
from rotgauge.model.record import FindingRecord, RuleRecord, TurnRecord
from rotgauge.model.rules import Layer, Verdict
from rotgauge.web.pages.turn.items import PREAMBLE, Item

_ABOUT_RULES = {Code.INSTRUCTION_CONFLICT, Code.RULE_BROKEN, Code.INSTRUCTION_DILUTION, Code.FORMAT_NOT_ENFORCED}
_VERDICTS = (Verdict.BROKEN, Verdict.KEPT, Verdict.UNCHECKED)


class Exhibit(Struct, frozen=True):
    evidence: Evidence
    item: Item | None


class FindingView(Struct, frozen=True):
    number: int
    finding: FindingRecord
    exhibits: list[Exhibit]


class Clash(Struct, frozen=True):
    case: FindingView
    winner: int | None
    """The index of the exhibit that is taken to hold, where both layers are known."""


def cases_of(record: TurnRecord, places: Mapping[str, Item]) -> list[FindingView]:
    cases = []
    for number, finding in enumerate(sorted(record.findings, key=_weight, reverse=True), 1):
        exhibits = [
            Exhibit(
                one, locate(one.item, places, _is_system(finding, one, record, places)) if one.turn is None else None
            )
            for one in finding.evidence
        ]
        shown = [one for one in exhibits if one.item or one.evidence != Evidence(None)]
        cases.append(FindingView(number, finding, exhibits if finding.code is Code.INSTRUCTION_CONFLICT else shown))
    return cases


def locate(number: int | None, places: Mapping[str, Item], is_system: bool) -> Item | None:
    if number is not None:
        return places.get(f"item-{number}")
    return places.get(PREAMBLE) if is_system else None


def _is_system(finding: FindingRecord, evidence: Evidence, record: TurnRecord, places: Mapping[str, Item]) -> bool:
    """With no number, an instruction may also stand in the history that the provider holds."""
    if finding.code not in _ABOUT_RULES:
        return False
    layers = {rule.layer for rule in record.rules if rule.item is None and rule.text == evidence.quote}
    return "held-1" not in places or layers == {Layer.SYSTEM}


def clashes_of(cases: list[FindingView]) -> list[Clash]:
    clashes = []
    for case in cases:
        if case.finding.code is Code.INSTRUCTION_CONFLICT and len(case.exhibits) == 2:
            earlier, later = (_layer(exhibit.item) for exhibit in case.exhibits)
            clashes.append(Clash(case, int(not earlier.outranks(later)) if earlier and later else None))
    return clashes


def layers_of(record: TurnRecord, places: Mapping[str, Item]) -> dict[Layer, list[tuple[RuleRecord, Item | None]]]:
    """In order of authority, and broken rules first."""
    layers: dict[Layer, list[tuple[RuleRecord, Item | None]]] = {layer: [] for layer in Layer}
    for rule in sorted(record.rules, key=lambda rule: _VERDICTS.index(rule.verdict)):
        layers[rule.layer].append((rule, locate(rule.item, places, rule.layer is Layer.SYSTEM)))
    return {layer: rules for layer, rules in layers.items() if rules}


def _weight(finding: FindingRecord) -> tuple[int, bool, bool]:
    """Among equals a broken rule leads, as the rest may be its causes."""
    return finding.severity.rank, finding.code is Code.RULE_BROKEN, finding.new


def _layer(item: Item | None) -> Layer | None:
    if item is None or item.shape.role is Role.ASSISTANT:
        return None
    kinds = {piece.kind for piece in item.shape.pieces}
    if item.shape.role is Role.USER and Kind.TOOL_RESULT in kinds:
        return None if Kind.TEXT in kinds else Layer.TOOL
    return Layer(item.shape.role.value)
