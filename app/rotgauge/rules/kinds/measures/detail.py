"""A brief reply against a detailed one. Neither has a number, so only a plain case gets a verdict."""

from collections.abc import Hashable, Iterable, Iterator

from rotgauge.model.rules import Constraint
from rotgauge.rules.answer import Answer
from rotgauge.rules.grammar import Clause, Scope, Token, tags_in
from rotgauge.rules.grammar.tokens import any_has
from rotgauge.rules.kinds.base import KEPT, Clash, Result, RuleKind, broken, unchecked
from rotgauge.rules.kinds.measures import counting
from rotgauge.rules.kinds.measures.constraints import Detail, Length

BRIEF_WORDS = 150
"""Up to here a reply is brief, and beyond it detailed."""
RAMBLING_WORDS = 1000
_VERBS = ("verb.reply", "verb.write", "verb.give", "verb.shape", "verb.use")
_TOO_FEW_FOR_DETAIL = {"characters": 200, "words": 30, "sentences": 1}
_TOO_MANY_FOR_BRIEF = {"characters": 3000, "words": 500, "sentences": 30, "paragraphs": 6}


def _as_modifiers(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    """So that "a detailed answer" is about the answer."""
    return tuple(Token(t.text, t.start, t.end, t.tags | {"modifier"}) if t.has("detail") else t for t in tokens)


class DetailKind(RuleKind[Detail]):
    name = "detail"
    cues = frozenset({"detail"})
    also_cues = frozenset({"be", "noun.reply", "verb.reply", "verb.tell", "verb.shape", "account", "noun.setting"})
    recast = staticmethod(_as_modifiers)

    def read(self, clause: Clause) -> Iterator[Detail]:
        if clause.verb is not None and not clause.verb_has(*_VERBS):
            return
        names_reply = clause.scope is Scope.REPLY or clause.has("account")
        if clause.scope is Scope.WORK and not (names_reply or clause.verb_has("verb.tell") or clause.has("pronoun")):
            return  # "a short story" is a genre
        found = set()
        for at in clause.find("detail"):
            # "Be thorough" is about the work, and "a short delay" about a delay.
            if clause.at(at, "detail.careful") and not names_reply:
                continue
            if clause.at(at, "extent") and not (clause.at(at + 1, "noun.reply") or clause.at(at - 1, "copula")):
                continue  # "100 words long"
            after = clause.skip(at + 1, "detail", "modifier", "conjunction.and", "comma")
            if after == at + 1 < clause.main.stop and not _may_follow(clause, after):
                continue
            is_brief = clause.at(at, "detail.brief")
            if not clause.forbids(at):
                found.add(is_brief)
            elif not is_brief:
                found.add(True)
        if len(found) == 1 and not any_has(clause.tokens, "sequel", "verb.start", "verb.end", "conjunction.but"):
            yield Detail(found.pop())

    def topics(self, constraint: Detail) -> Iterable[Hashable]:
        return (self.name, "length")

    def clash(self, constraint: Detail, other: Constraint) -> Clash:
        if isinstance(other, Length):
            if constraint.brief:
                return Clash.YES if other.least >= _TOO_MANY_FOR_BRIEF.get(other.unit, other.least + 1) else Clash.NO
            return Clash.YES if 0 < (other.most or 0) <= _TOO_FEW_FOR_DETAIL.get(other.unit, 0) else Clash.NO
        return Clash.YES if isinstance(other, Detail) and other.brief != constraint.brief else Clash.NO

    def verify(self, constraint: Detail, answer: Answer) -> Result:
        counts = counting.words(answer)
        if counts and (min(counts) <= BRIEF_WORDS) == constraint.brief:
            return KEPT
        if counts and constraint.brief and min(counts) > RAMBLING_WORDS and not answer.is_json:
            asked = tags_in(answer.question[:2000])
            if asked.isdisjoint({"verb.write", "unit", "detail", "translate"}):
                return broken(f"it has {counts[0]:,} words, which is not brief")
        return unchecked("the rule gives no number to test")


def _may_follow(clause: Clause, at: int) -> bool:
    ends = ("mark", "preposition", "conjunction", "condition", "filler", "standing", "without", "subordinator")
    return clause.at(at, *ends, "noun.reply", "account", "verb.reply", "verb.tell", "possible")
