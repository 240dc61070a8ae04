"""Reads and tests rules that limit a reply to one of some fixed answers."""

from collections.abc import Hashable, Iterable, Iterator

from rotgauge.model.rules import Boundary, Constraint, Format
from rotgauge.rules.grammar import Clause, Scope
from rotgauge.rules.grammar.lexicon import pattern
from rotgauge.rules.grammar.segments import says_your_reply
from rotgauge.rules.kinds.base import KEPT, Conflicting, Result, broken, conflict_if, unchecked
from rotgauge.rules.kinds.boundary import pieces_of, plain
from rotgauge.rules.kinds.measures.constraints import Detail, Length
from rotgauge.rules.kinds.wording.base import WordingKind, is_open_after, required_texts
from rotgauge.rules.kinds.wording.constraints import Choice
from rotgauge.rules.kinds.wording.lists import WordList, bare_list, list_below, quoted_list, rest_as_list
from rotgauge.rules.kinds.wording.words import count_forms
from rotgauge.rules.reply_text import ReplyText

_LINKS = (
    "preposition.in",
    "preposition.as",
    "preposition.with",
    "preposition.of",
    "preposition.from",
    "comma",
    "colon",
)
_IDLE = (
    "merely",
    "only",
    "filler",
    "standing",
    "determiner",
    "modifier",
    "pointer",
    "speaker",
    "number",
    "bound.exact",
)
_LEAD = (*_LINKS, *_IDLE, "noun.literal.word", "inquiry", "asker", "one_of", "options", "term", "noun.reply")
_ANSWERS = ("one_of", "quote", "fixed_answer", "term.word", "term.letter", "options")
_EDGES = " .!,;:()[]"
_PLAIN_ANSWER = pattern("plain_answer")


class ChoiceKind(WordingKind[Choice]):
    """Kind `choice`, as in "answer only YES or NO"."""

    name = "choice"
    cues = frozenset({*_ANSWERS, "permitted"})
    also_cues = frozenset({"verb.reply", "noun.reply", "verb.give", "verb.say"})
    tests_json = False

    def topics(self, constraint: Choice) -> Iterable[Hashable]:
        return (*super().topics(constraint), "length", "detail")

    def read(self, clause: Clause) -> Iterator[Choice]:
        start = _start(clause)
        if start is None or clause.negated:
            return
        at = clause.skip(start, *_LEAD)
        at = next((i for i in range(start, at) if clause.source(i, i) == "A"), at)  # no article in "A, B or C"
        lead = {tag for token in clause.tokens[start:at] for tag in token.tags}
        picks = "one_of" in lead
        if ("preposition.as" in lead and not picks) or ("preposition.in" in lead and "noun.literal.word" not in lead):
            return  # "reply as Tom or Anna", "in one of: French, German"
        listed = _options(clause, start, at, picks)
        if listed is None or not is_open_after(clause, listed.last) or not _are_answers(listed, picks, "colon" in lead):
            return
        # As in "in one word: yes or no".
        single = "noun.literal.word" in lead and not lead.isdisjoint(("number.1", "modifier"))
        only = (single or clause.has("only", "verb.cap") or "merely" in lead) and not _goes_on(clause, listed)
        if not ((listed.either or picks) if len(listed.items) > 1 else (only and listed.quoted)):
            return
        among_text = clause.verb_has("verb.contain", "verb.add") or _goes_on(clause, listed) or not picks
        yield Choice(listed.items, alone=True if only else False if among_text else None)

    def conflicts(self, constraint: Choice, other: Constraint) -> Conflicting:
        if constraint.alone is False:
            return Conflicting.NO
        options = [_bare(option) for option in constraint.options]
        if isinstance(other, Choice):
            pairs = ((f" {own} ", f" {_bare(theirs)} ") for own in options for theirs in other.options)
            shared = any(own in theirs or theirs in own for own, theirs in pairs)
            return Conflicting.NO if shared else Conflicting.YES
        if isinstance(other, Format) and not other.forbidden and not {"plain", "markdown"} & set(other.names):
            return Conflicting.YES if constraint.alone else Conflicting.MAYBE
        for texts in required_texts(other):
            if not any(_bare(text) in option for text in texts for option in options):
                return Conflicting.YES if constraint.alone or isinstance(other, Boundary) else Conflicting.MAYBE
        return conflict_if(_is_too_short(constraint, other))

    def verify(self, constraint: Choice, reply: ReplyText) -> Result:
        text = _bare(reply.unfenced)
        options = [_bare(option) for option in constraint.options]
        if text in options:
            return KEPT
        if not any(option and count_forms(option, text).exact for option in options):
            return broken("it is none of the allowed answers")
        if constraint.alone is None:
            return unchecked("the prompt does not say whether more may stand beside the answer")
        return broken("it has more than the allowed answer") if constraint.alone else KEPT


def _start(clause: Clause) -> int | None:
    """Where the words that lead to the answers begin, if the clause says what the reply is."""
    if clause.scope is Scope.PART and not clause.has("options", "term"):
        return None
    if clause.verb_has("verb.reply") and clause.verb is not None:
        return clause.verb + 1
    if clause.verb_has("verb.cap") and clause.scope is Scope.REPLY:  # "restrict your answers to…"
        return clause.target.stop + 1 if clause.at(clause.target.stop, "preposition.to") else None
    if clause.verb_has("verb.choose") and clause.has("one_of") and says_your_reply(clause.tokens):
        return clause.target.start
    if clause.scope is not Scope.REPLY and not clause.has("only", "single", "one_of", "merely"):
        return None
    if clause.verb is None:
        return next((at + 1 for at in clause.find("copula")), None)
    if clause.verb_has("verb.contain", "verb.choose") and clause.has("one_of") and clause.scope is Scope.REPLY:
        return clause.verb + 1
    is_reply = clause.scope is Scope.REPLY or (
        clause.scope in (Scope.IMPLIED, Scope.PART) and clause.verb_has("verb.give", "verb.say")
    )
    return clause.verb + 1 if is_reply and clause.verb_has("verb.give", "verb.say") else None


def _options(clause: Clause, start: int, at: int, picks: bool) -> WordList | None:
    """The list at this token, or that which "one of" announces: the rest of the line, or the lines below."""
    colon = next((index for index in range(start, at) if clause.at(index, "colon")), None)
    listed = quoted_list(clause, at) or bare_list(clause, at, announced=colon is not None)
    if picks and colon is not None and not (listed and listed.quoted):
        is_whole = listed and at == colon + 1 and len(listed.items) > 1 and is_open_after(clause, listed.last)
        listed = listed if is_whole else rest_as_list(clause, colon + 1) or listed
    below = list_below(clause) if picks and at == len(clause.tokens) else None
    return below if below and len(below.items) > 1 else listed


def _are_answers(listed: WordList, picks: bool, announced: bool) -> bool:
    """Not "in French or German", nor a pattern such as "Score: <n>"."""
    if any(len(pieces_of(item)) > 1 and len(item) > 1 for item in listed.items):
        return False
    if any(item.upper() in ("JSON", "XML", "YAML", "HTML", "CSV", "SQL") for item in listed.items):
        return False
    return listed.quoted or (picks and announced) or all(map(_PLAIN_ANSWER.fullmatch, listed.items))


def _goes_on(clause: Clause, listed: WordList) -> bool:
    """As in "…, and then explain why"."""
    rest = clause.sentence.text[clause.tokens[listed.last].end :]
    closes = any(token.has("only", "without", "negation") for token in clause.tokens[listed.last + 1 :])
    return len(rest.split()) > 1 and not closes


def _bare(text: str) -> str:
    return plain(text).strip(_EDGES)


def _is_too_short(constraint: Choice, other: Constraint) -> bool:
    if isinstance(other, Detail):
        return not other.brief
    if not isinstance(other, Length):
        return False
    if other.unit == "characters":
        return max(map(len, constraint.options)) < other.least
    if other.unit == "words":
        return max(len(option.split()) for option in constraint.options) < other.least
    return other.least > 1
