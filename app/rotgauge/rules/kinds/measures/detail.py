"""Reads and tests rules that ask for a brief or a detailed reply. Only a very clear case gets a verdict."""

from collections.abc import Hashable, Iterable, Iterator

from rotgauge.model.rules import Constraint
from rotgauge.rules.grammar import Clause, Force, Scope, Token, tags_in
from rotgauge.rules.grammar.scope import ELSEWHERE
from rotgauge.rules.grammar.tokens import any_has
from rotgauge.rules.kinds.base import KEPT, Conflicting, Result, RuleKind, broken, conflict_if, unchecked
from rotgauge.rules.kinds.measures import counting
from rotgauge.rules.kinds.measures.constraints import Detail, Length, Reasoned
from rotgauge.rules.reply_text import ReplyText

BRIEF_WORDS = 150
"""Up to here a reply is brief, and beyond it detailed."""
RAMBLING_WORDS = 1000
_VERBS = ("verb.reply", "verb.write", "verb.give", "verb.shape", "verb.use", "copula")
_ENDS_PHRASE = ("mark", "preposition", "conjunction", "condition", "filler", "standing", "without", "subordinator")
_OF_TELLING = ("account", "passing.reasons", "verb.reply", "verb.tell", "possible", "way", "passing.detail")
_TOO_FEW_FOR_DETAIL = {"characters": 400, "words": 80, "sentences": 2}
_TOO_FEW_FOR_STEPS = {"characters": 100, "words": 15, "sentences": 1}
_TOO_MANY_FOR_BRIEF = {"characters": 2000, "words": 300, "sentences": 20, "paragraphs": 6, "sections": 8}


def _as_modifiers(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    """So that "a detailed answer" is about the answer."""
    return tuple(Token(t.text, t.start, t.end, t.tags | {"modifier"}) if "detail" in t.tags else t for t in tokens)


class DetailKind(RuleKind[Detail]):
    """Kind `detail`, as in "be concise" and "explain step by step"."""

    name = "detail"
    cues = frozenset({"detail"})
    recast = staticmethod(_as_modifiers)
    scopes = frozenset(Scope)

    def read(self, clause: Clause) -> Iterator[Detail]:
        if not clause.may_have_verb(*_VERBS):
            return
        names_reply = clause.scope is Scope.REPLY or clause.has("account", "passing.reasons")
        if clause.scope in (Scope.PART, Scope.OTHER) and not _gives_account(clause):
            return
        if clause.scope is Scope.WORK and not (names_reply or clause.verb_has("verb.tell") or clause.has("pronoun")):
            return  # "a short story" is a genre
        # "Do not be brief" asks for nothing in particular, and "do not ramble" for brevity.
        asked = [
            (clause.at(at, "detail.brief"), clause.forbids(at))
            for at in clause.find("detail")
            if _is_of_reply(clause, at, names_reply)
        ]
        found = {is_brief or is_banned for is_brief, is_banned in asked if not (is_brief and is_banned)}
        if len(found) == 1 and not any_has(clause.tokens, "sequel", "verb.start", "verb.end", "conjunction.but"):
            stepwise = all(clause.at(at, "stepwise") for at in clause.find("detail"))
            if stepwise and clause.negated:
                return
            brief = found.pop()
            yield Reasoned(brief, stepwise) if stepwise or (not brief and _is_for_every(clause)) else Detail(brief)

    def force(self, clause: Clause, constraint: Detail) -> Force:
        """Detail "for every decision" is owed as soon as there is one, whatever the limit on length."""
        if clause.force is not Force.CONDITIONAL or not isinstance(constraint, Reasoned) or not _is_for_every(clause):
            return clause.force
        framed = any(frame.conditional for frame in clause.frames)
        return clause.force if framed or any_has(clause.tokens, "condition", "soft") else Force.BINDING

    def topics(self, constraint: Detail) -> Iterable[Hashable]:
        return (self.name, "length")

    def conflicts(self, constraint: Detail, other: Constraint) -> Conflicting:
        if isinstance(other, Length):
            if constraint.brief:
                return conflict_if(other.least >= _TOO_MANY_FOR_BRIEF.get(other.unit, other.least + 1))
            too_few = _TOO_FEW_FOR_STEPS if getattr(constraint, "stepwise", False) else _TOO_FEW_FOR_DETAIL
            return conflict_if(0 < (other.most or 0) <= too_few.get(other.unit, 0))
        if isinstance(constraint, Reasoned) or isinstance(other, Reasoned):
            return Conflicting.NO
        return conflict_if(isinstance(other, Detail) and other.brief != constraint.brief)

    def verify(self, constraint: Detail, reply: ReplyText) -> Result:
        counts = counting.words(reply)
        if counts and (min(counts) <= BRIEF_WORDS) == constraint.brief:
            return KEPT
        if counts and constraint.brief and min(counts) > RAMBLING_WORDS and not reply.is_json:
            asked = tags_in(reply.question[:2000])
            if asked.isdisjoint({"verb.write", "unit", "detail", "translate"}):
                return broken(f"it has {counts[0]:,} words, which is not brief")
        return unchecked("the rule gives no number to test")


def _gives_account(clause: Clause) -> bool:
    """Whatever is explained, the explanation is the reply, unless a file or some code takes it."""
    if any_has(clause.tokens, *ELSEWHERE) or clause.has("detail.brief"):
        return False
    if clause.is_under(Scope.OTHER):
        return False
    return clause.verb_has("verb.tell") or (clause.verb_has("verb.give") and clause.has("account", "passing.reasons"))


def _is_for_every(clause: Clause) -> bool:
    return any(t.has("preposition.for") and clause.at(at + 1, "determiner.every") for at, t in enumerate(clause.tokens))


def _is_of_reply(clause: Clause, at: int, names_reply: bool) -> bool:
    """Not so in "be thorough", "100 words long" or "a short delay"."""
    if clause.at(at, "detail.careful") and not names_reply:
        return False
    if clause.at(at, "extent") and not (clause.at(at + 1, "noun.reply") or clause.at(at - 1, "copula")):
        return False
    if clause.at(at - 1, "preposition.in") and clause.at(at + 2, "passing.detail"):
        return True  # "in exhaustive technical detail"
    is_last = at == clause.verb or at + 1 >= clause.main.stop
    return is_last or clause.at(at + 1, "detail", "modifier", "noun.reply", *_ENDS_PHRASE, *_OF_TELLING)
