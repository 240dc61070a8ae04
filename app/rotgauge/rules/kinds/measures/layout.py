"""Reads rules that require or forbid a title, bullets or a code block, and tests those on a title."""

import re
from collections.abc import Hashable, Iterable, Iterator

from rotgauge.model.rules import Constraint, Format
from rotgauge.rules.grammar import Clause, Scope, tokenise
from rotgauge.rules.grammar.clause import WRITING
from rotgauge.rules.grammar.scope import ELSEWHERE
from rotgauge.rules.grammar.tokens import any_has
from rotgauge.rules.kinds.base import KEPT, Conflicting, Result, RuleKind, broken, conflict_if, unchecked
from rotgauge.rules.kinds.measures.constraints import Title
from rotgauge.rules.reply_text import ReplyText

_MARKED = re.compile(r"""\A["\s]{0,4}(?:#{1,6} \S|<<|<h[12]|\*\*[^*\n]{1,150}\*\*\s{0,4}\n)""")
_LONGEST = 150
_VERBS = (*WRITING, "verb.use", "verb.add", "verb.contain", "verb.limit")
_LEADS = ("verb", "preposition", "negation", "without", "conjunction", "mark", "copula", "noun.reply")
_ARTICLES = ("determiner.a", "determiner.every")
_BEFORE = (*_ARTICLES, "modifier", "only", "filler", "format.markdown", "count_filler", "noun.setting.format")
_PROSE = ("unit.paragraphs", "unit.sentences", "passing.prose", "count_filler", "modifier", "preposition.in")
_NARROWING = ("preposition.about", "preposition.of", "preposition.for", "preposition.from")
_LISTS = ("list", "series", "form", "set")
_AFTER = ("mark", "conjunction", "only", "filler", "standing", "noun.setting", "subordinator", "without", "condition")


class TitleKind(RuleKind[Title]):
    """Kind `title`, as in "give your answer a title"."""

    name = "title"
    cues = frozenset({"layout.title"})
    scopes = frozenset(Scope)

    def read(self, clause: Clause) -> Iterator[Title]:
        angled = any_has(tokenise(clause.sentence.text)[1], "angled") or "<<" in clause.sentence.text
        if angled and any_has(clause.tokens, "layout.title") and not clause.negated and not clause.has("apiece"):
            # Nothing but the reply's own title is asked for in these marks.
            yield Title(("<<", ">>"))
            return
        wanted = demanded(clause, "layout.title", "quote")
        if wanted and clause.has("several_titles"):
            return  # those of books or sections
        if wanted is False:
            yield Title(forbidden=True)
        elif (
            wanted
            and not (clause.verb_has("verb.give") and not clause.has("noun.reply"))
            and (clause.verb_has("verb.add", "verb.contain", "verb.give") or clause.scope is Scope.WORK)
        ):
            yield Title()

    def topics(self, constraint: Title) -> Iterable[Hashable]:
        return (self.name, "format")

    def conflicts(self, constraint: Title, other: Constraint) -> Conflicting:
        if not isinstance(other, Format):
            return conflict_if(isinstance(other, Title) and other.forbidden != constraint.forbidden)
        is_data = other.whole and not other.forbidden and set(other.names) <= {"json", "xml", "yaml"}
        return Conflicting.MAYBE if is_data and constraint == Title() else Conflicting.NO  # a title can be a field

    def verify(self, constraint: Title, reply: ReplyText) -> Result:
        text = reply.unfenced
        if constraint.marks:
            opening, closing = constraint.marks
            found = any(closing in line.partition(opening)[2][1:] for line in text.split("\n"))
            if found != constraint.forbidden:
                return KEPT
            return broken("it has a title" if found else "it has no title in the required marks")
        if _MARKED.match(text):
            return broken("it has a title") if constraint.forbidden else KEPT
        if constraint.forbidden:
            return KEPT
        may_be = any(
            0 < len(line) <= _LONGEST and not line.endswith(".") for line in map(str.strip, text.split("\n", 6)[:6])
        )
        return (
            unchecked("one of its first lines may be a title") if may_be or reply.is_json else broken("it has no title")
        )


def demanded(clause: Clause, tag: str, *may_follow: str) -> bool | None:
    """True if the whole reply must have the thing, False if it must not, and None if the clause says neither."""
    at = next(clause.find(tag), None)
    if at is None or not clause.may_have_verb(*_VERBS):
        return None
    before = clause.skip(at - 1, *_BEFORE, step=-1)
    if clause.at(before, "preposition.of") and clause.tokens[before - 1].text in _LISTS:
        before = clause.skip(before - 2, *_BEFORE, step=-1)  # "a list of bullet points"
    if clause.scope in (Scope.PART, Scope.OTHER) and not _is_itself_the_object(clause, at):
        return None
    if not _stands_alone(clause, before, at, may_follow):
        return None
    if at not in clause.target and not clause.at(before, "conjunction", "comma") and any_has(clause.object, "format"):
        return None  # "do not wrap the JSON in code fences" says nothing of other code
    if clause.forbids(at):
        return False
    return None if clause.has("conjunction.or") else True


def _stands_alone(clause: Clause, before: int, at: int, may_follow: tuple[str, ...]) -> bool:
    """No word on either side makes it a particular one, or a part of another noun."""
    is_picked = any_has(clause.tokens[max(at - 3, 0) : at], "number", "ordinal", "determiner.the", "apiece")
    is_led = before < 0 or clause.at(at, "manner") or clause.at(before, *_LEADS)
    if is_picked or not is_led or clause.at(before, *_NARROWING):
        return False
    rest = clause.tokens[at + 1 : at + 5]
    is_placed = clause.at(at + 1, "preposition.in", "preposition.for", "preposition.to") and any_has(rest, "noun.reply")
    return not rest or is_placed or clause.at(at + 1, *_AFTER) or any_has(rest, *may_follow)


def _is_itself_the_object(clause: Clause, at: int) -> bool:
    """As in "use bullet points", which only seems to be about a part, or about code."""
    others = [token for index, token in enumerate(clause.tokens[: clause.main.stop]) if index != at]
    if clause.is_under(Scope.OTHER) or any_has(others, *ELSEWHERE):
        return False
    if clause.at(at - 1, "without") and not clause.negated:  # "write in paragraphs rather than bullet points"
        return all(token.has(*_PROSE) for token in clause.tokens[(clause.verb or 0) + 1 : at - 1])
    if any_has(clause.tokens[:at], "noun.part"):
        return False
    if clause.at(at, "manner"):
        return clause.verb_has("verb.tell", "verb.write") and not clause.negated
    if clause.at(at - 1, "preposition.in", "preposition.as") and clause.at(clause.target.start, "pronoun"):
        return clause.verb_has("verb.give", "verb.shape")  # "give it to me in bullets"
    is_ban = clause.negated and clause.at(at - 1, "preposition.in", "conjunction.or")  # "…, never in bullet points"
    return (is_ban or at in clause.target) and all(token.is_known for token in clause.tokens[:at])
