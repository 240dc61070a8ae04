"""Ties findings and rules to the messages that they are about."""

from collections.abc import Mapping

from msgspec import Struct

from rotgauge.model.context import Kind, Role
from rotgauge.model.findings import Code, Evidence
from rotgauge.model.record import FindingRecord, RuleRecord, TurnRecord
from rotgauge.model.rules import Layer, Verdict
from rotgauge.web.pages.turn.items import PREAMBLE, Item

_ABOUT_RULES = {Code.INSTRUCTION_CONFLICT, Code.RULE_BROKEN, Code.INSTRUCTION_DILUTION, Code.FORMAT_NOT_ENFORCED}
_FROM_REPLY = {(Code.RULE_BROKEN, 1), (Code.REQUEST_FAILED, 0)}
"""A code, and the index of its evidence that quotes the response."""
_VERDICTS = (Verdict.BROKEN, Verdict.KEPT, Verdict.UNCHECKED)


class Citation(Struct, frozen=True):
    """A finding's evidence, with the message that it points to."""

    evidence: Evidence
    item: Item | None
    is_reply: bool = False
    """It quotes the reply, or the upstream's error."""


class FindingView(Struct, frozen=True):
    """A finding as the turn page numbers and shows it."""

    number: int
    finding: FindingRecord
    citations: list[Citation]


class ConflictView(Struct, frozen=True):
    """An `instruction-conflict` finding, with the side that wins."""

    view: FindingView
    winner: int | None
    """The index of the winning quote, if both layers are known."""


def findings_of(record: TurnRecord, places: Mapping[str, Item]) -> list[FindingView]:
    findings = []
    for number, finding in enumerate(sorted(record.findings, key=_weight, reverse=True), 1):
        citations = [_citation(finding, at, record, places) for at in range(len(finding.evidence))]
        shown = [one for one in citations if one.item or one.is_reply or one.evidence != Evidence(None)]
        findings.append(FindingView(number, finding, citations if finding.code is Code.INSTRUCTION_CONFLICT else shown))
    return findings


def _citation(finding: FindingRecord, at: int, record: TurnRecord, places: Mapping[str, Item]) -> Citation:
    evidence = finding.evidence[at]
    if (finding.code, at) in _FROM_REPLY:
        return Citation(evidence, None, is_reply=True)
    if evidence.turn is not None:
        return Citation(evidence, None)
    return Citation(evidence, locate(evidence.item, places, _is_system(finding, evidence, record, places)))


def locate(number: int | None, places: Mapping[str, Item], is_system: bool) -> Item | None:
    if number is not None:
        return places.get(f"item-{number}")
    return places.get(PREAMBLE) if is_system else None


def _is_system(finding: FindingRecord, evidence: Evidence, record: TurnRecord, places: Mapping[str, Item]) -> bool:
    """Whether evidence with no item number is in the system prompt, and not in history that the provider holds."""
    if finding.code not in _ABOUT_RULES:
        return False
    layers = {rule.layer for rule in record.rules if rule.item is None and rule.text == evidence.quote}
    return Layer.DECLARED not in layers and ("held-1" not in places or layers == {Layer.SYSTEM})


def conflicts_of(findings: list[FindingView]) -> list[ConflictView]:
    conflicts = []
    for view in findings:
        if view.finding.code is Code.INSTRUCTION_CONFLICT and len(view.citations) == 2:
            earlier, later = (_layer(citation.item) for citation in view.citations)
            conflicts.append(ConflictView(view, int(not earlier.outranks(later)) if earlier and later else None))
    return conflicts


def layers_of(record: TurnRecord, places: Mapping[str, Item]) -> dict[Layer, list[tuple[RuleRecord, Item | None]]]:
    """Groups the turn's rules by layer, in order of authority and with broken rules first."""
    layers: dict[Layer, list[tuple[RuleRecord, Item | None]]] = {layer: [] for layer in Layer}
    for rule in sorted(record.rules, key=lambda rule: _VERDICTS.index(rule.verdict)):
        layers[rule.layer].append((rule, locate(rule.item, places, rule.layer is Layer.SYSTEM)))
    return {layer: rules for layer, rules in layers.items() if rules}


def _weight(finding: FindingRecord) -> tuple[int, bool, bool]:
    """Sort key for findings. At equal severity a broken rule comes first, since the rest may be its causes."""
    return finding.severity.rank, finding.code is Code.RULE_BROKEN, finding.new


def _layer(item: Item | None) -> Layer | None:
    if item is None or item.shape.role is Role.ASSISTANT:
        return None
    kinds = {piece.kind for piece in item.shape.pieces}
    if item.shape.role is Role.USER and Kind.TOOL_RESULT in kinds:
        return None if Kind.TEXT in kinds else Layer.TOOL
    return Layer(item.shape.role.value)
