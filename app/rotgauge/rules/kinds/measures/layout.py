"""Reads a demand for, or a ban on, a piece of layout that comes with no number: bullets, a code block, a title."""

from rotgauge.rules.grammar import Clause, Scope
from rotgauge.rules.grammar.scope import frame_of
from rotgauge.rules.grammar.tokens import any_has

_VERBS = ("verb.reply", "verb.write", "verb.give", "verb.use", "verb.shape", "verb.add", "verb.contain", "verb.limit")
_ARTICLES = ("determiner.a", "determiner.every")
_BEFORE = (*_ARTICLES, "modifier", "only", "filler", "format.markdown", "count_filler", "noun.setting.format")
_PROSE = ("unit.paragraphs", "unit.sentences", "passing.prose", "count_filler", "modifier", "preposition.in")
_LISTS = ("list", "series", "form", "set")
_AFTER = ("mark", "conjunction", "only", "filler", "standing", "noun.setting", "subordinator", "without", "condition")


def demanded(clause: Clause, tag: str, *may_follow: str) -> bool | None:
    """True if the whole reply must have the thing, False if it must not, and None if the clause says neither."""
    at = next(clause.find(tag), None)
    if at is None or (clause.verb is not None and not clause.verb_has(*_VERBS)):
        return None
    before = clause.skip(at - 1, *_BEFORE, step=-1)
    if clause.at(before, "preposition.of") and clause.tokens[before - 1].text in _LISTS:
        before = clause.skip(before - 2, *_BEFORE, step=-1)  # "a list of bullet points"
    if any_has(clause.tokens[max(at - 3, 0) : at], "number", "ordinal", "determiner.the", "apiece"):
        return None
    if clause.scope in (Scope.PART, Scope.OTHER) and not _is_itself_the_object(clause, at):
        return None
    if not (
        before < 0
        or clause.at(at, "manner")
        or clause.at(
            before, "verb", "preposition", "negation", "without", "conjunction", "mark", "copula", "noun.reply"
        )
    ):
        return None
    if clause.at(before, "preposition.about", "preposition.of", "preposition.for", "preposition.from"):
        return None
    after = at + 1
    placed = clause.at(after, "preposition.in", "preposition.for", "preposition.to") and any_has(
        clause.tokens[after : after + 4], "noun.reply"
    )
    if after < len(clause.tokens) and not (
        placed or clause.at(after, *_AFTER) or any_has(clause.tokens[after : after + 4], *may_follow)
    ):
        return None
    is_listed = clause.at(before, "conjunction", "comma")
    if at not in clause.target and not is_listed and any_has(clause.object, "format"):
        return None  # "do not wrap the JSON in code fences" says nothing of other code
    if clause.forbids(at):
        return False
    return None if clause.has("conjunction.or") else True


def _is_itself_the_object(clause: Clause, at: int) -> bool:
    """As in "use bullet points", which only seems to be about a part, or about code."""
    if clause.verb is not None and not all(token.is_known for token in clause.tokens[: clause.verb]):
        return False
    others = [token for index, token in enumerate(clause.tokens[: clause.main.stop]) if index != at]
    if any_has(others, "noun.artifact", "noun.code", "name"):
        return False
    if any(frame_of(title).scope is Scope.OTHER for title in clause.sentence.frames):
        return False
    if clause.at(at - 1, "without") and clause.verb_has("verb.write", "verb.use") and not clause.negated:
        return all(t.has(*_PROSE) for t in clause.tokens[(clause.verb or 0) + 1 : at - 1])
    if any_has(clause.tokens[:at], "noun.part"):
        return False
    if clause.verb is None and clause.negated and clause.at(at - 1, "preposition.in"):
        return clause.at(at - 2, "negation")  # "…, never in bullet points"
    if clause.at(at, "manner"):
        return clause.verb_has("verb.tell", "verb.write") and not clause.negated
    if clause.at(at - 1, "preposition.in", "preposition.as") and clause.at(clause.target.start, "pronoun"):
        return clause.verb_has("verb.give", "verb.shape")  # "give it to me in bullets"
    if (
        clause.negated
        and clause.at(at - 1, "conjunction.or")
        and clause.at(at - 2, "format", "layout", "emoji", "sign")
    ):
        return True
    return at in clause.target and all(token.is_known for token in clause.tokens[clause.target.start : at])
