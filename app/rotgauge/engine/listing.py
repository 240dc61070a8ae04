"""The `rules` of a turn record. A long prompt has hundreds, and sends the same ones on every turn."""

from collections.abc import Callable, Hashable, Sequence

from cachetools import LRUCache

from rotgauge.model.record import RuleRecord
from rotgauge.model.rules import UNTESTED_KINDS, Layer, Rule, Verdict
from rotgauge.model.turn import Turn

MOST_UNCHECKED = 30
_REMEMBERED = 4096


class Listing:
    def __init__(self) -> None:
        self._masked: LRUCache[Hashable, dict[str, str | None]] = LRUCache(32)

    def of(self, turn: Turn, quote: Callable[[str], str | None], manner: Hashable) -> tuple[RuleRecord, ...]:
        """Every rule that was tested, and the weightiest of the rest. `manner` is all that `quote` depends on."""
        rules: Sequence[Rule] = turn.rulebook.rules
        if not rules:
            return ()
        untested = Verdict.UNCHECKED
        verdicts = {ruling.rule.id: ruling.verdict for ruling in turn.rulings if ruling.verdict is not untested}
        if len(rules) - len(verdicts) > MOST_UNCHECKED:
            rest = sorted((rule for rule in rules if rule.id not in verdicts), key=_weight)
            # One sentence can give many rules of a kind, whose records would all be alike.
            distinct: dict[tuple[str, str], int] = {}
            for rule in rest:
                if len(distinct) == MOST_UNCHECKED:
                    break
                distinct.setdefault((rule.kind, rule.text), rule.id)
            listed = {*verdicts, *distinct.values()}
            rules = [rule for rule in rules if rule.id in listed]
        end = turn.entries[-1].start + turn.entries[-1].tokens if turn.entries else 0
        texts = self._masked.get(manner)
        if texts is None or len(texts) > _REMEMBERED:
            texts = self._masked[manner] = {}
        return tuple(
            RuleRecord(
                kind=rule.kind,
                text=texts[rule.text] if rule.text in texts else texts.setdefault(rule.text, quote(rule.text)),
                layer=rule.layer,
                item=rule.item,
                verdict=verdicts.get(rule.id, untested),
                id=f"{rule.id:016x}",
                distance=max(end - rule.position, 0) if rule.id in verdicts else None,
                restated=rule.restated,
                name=rule.name,
            )
            for rule in rules
        )


def _weight(rule: Rule) -> int:
    if rule.overruled or rule.layer is Layer.DECLARED:
        return 0
    return 1 + rule.conditional + 2 * (rule.kind in UNTESTED_KINDS)
