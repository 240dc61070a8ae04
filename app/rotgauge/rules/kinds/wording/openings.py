"""Reads and tests rules on repeating the request, and on the first words of a given paragraph."""

import re
from collections.abc import Iterator

from rotgauge.model.rules import Boundary, Constraint, Format
from rotgauge.rules.grammar import Clause, Scope, Token, tags_in, tokenise
from rotgauge.rules.grammar.tokens import any_has
from rotgauge.rules.kinds.base import KEPT, Conflicting, Result, RuleKind, broken, conflict_if, unchecked
from rotgauge.rules.kinds.boundary import plain
from rotgauge.rules.kinds.wording.base import WordingKind, places
from rotgauge.rules.kinds.wording.constraints import Echo, ParagraphStart
from rotgauge.rules.reply_text import ReplyText
from rotgauge.text.sentences import split

_IDLE = ("determiner", "pointer", "modifier", "whole", "verbatim", "filler")
_BEFORE_REQUEST = (*_IDLE, "asker", "requester", "term.line")
_WORD = re.compile(r"\w+")
_OPENING = 5
_LABEL = 4
_COMPARED = 100
_MOST_LINES = 40
_LONGEST_LINE = 3000
_WINDOW = 40_000
_BEFORE_PHRASE = ("preposition", "determiner", "modifier", "noun.literal", "term", "colon", "pointer")
_BLANK_LINE = re.compile(r"\n[ \t\r]*+\n")
_NUMBERING = re.compile(r"[\W\d]{0,12}")
_LONGEST_HEADING = 12


class EchoKind(WordingKind[Echo]):
    """Kind `echo`, as in "do not repeat the question"."""

    name = "echo"
    cues = frozenset({"verb.repeat"})

    def read(self, clause: Clause) -> Iterator[Echo]:
        for at in places(clause, "verb.repeat"):
            stop = clause.skip(at + 1, *_BEFORE_REQUEST) + 1
            if not any(token.has("request", "edge.start") for token in clause.tokens[at + 1 : stop]):
                continue
            is_own = at == clause.verb or (clause.verb_has("verb.start") and clause.at(at - 1, "preposition"))
            if clause.at(at - 1, "without") or (is_own and clause.negated):
                yield Echo(forbidden=True)
            elif is_own and _is_verbatim(clause, at):
                yield Echo(bare=_bans_a_label(clause))
            return

    def conflicts(self, constraint: Echo, other: Constraint) -> Conflicting:
        if constraint.forbidden:
            return Conflicting.NO
        if isinstance(other, Echo):
            return conflict_if(other.forbidden)
        if isinstance(other, Boundary):
            return Conflicting.NO if other.forbidden or other.at_end else Conflicting.YES
        is_data = isinstance(other, Format) and not other.forbidden and other.whole and "json" in other.names
        return Conflicting.MAYBE if is_data else Conflicting.NO

    def verify(self, constraint: Echo, reply: ReplyText) -> Result:
        asked = _WORD.findall(reply.question[:_WINDOW].casefold())
        said = _WORD.findall(reply.text[:_LONGEST_LINE].casefold())
        if not asked or reply.is_enforced_json:
            return unchecked("there is no request to repeat")
        if constraint.forbidden:
            return (
                broken("it starts by repeating the request") if len(asked) > 2 and said[: len(asked)] == asked else KEPT
            )
        requests = _requests(reply.question[:_WINDOW]) or [asked[:_OPENING]]
        starts = [any(said[at : at + len(words)] == words for words in requests) for at in range(_LABEL + 1)]
        if starts[0]:
            return KEPT
        if any(starts) and not constraint.bare:
            return unchecked("a label stands before the request")
        if any(said[:_OPENING] == words[:_OPENING] for words in requests):
            return broken("it does not repeat the request in full and unchanged")
        return broken("it does not repeat the request first")


def _requests(question: str) -> list[list[str]]:
    """The opening words of each run of sentences that may be the request. The order to repeat it is no part of it."""
    runs: list[list[str]] = []
    for line in question.split("\n", _MOST_LINES)[:_MOST_LINES]:
        runs.append([])
        for sentence in split(line[:_LONGEST_LINE].replace(": ", ":\n")):
            if "verb.repeat" in tags_in(sentence):
                runs.append([])
            else:
                runs[-1] += _WORD.findall(sentence.casefold())
    return [words[:_COMPARED] for words in runs if words]


def _bans_a_label(clause: Clause) -> bool:
    """As "do not say anything before repeating it" does, in this sentence or the next."""
    for tokens in (clause.tokens, tokenise(clause.sentence.after)[1]):
        for at, token in enumerate(tokens):
            if token.has("negation") and any_has(tokens[at + 1 : at + 3], "verb.say", "verb.add", "verb.write"):
                return any_has(tokens[at + 2 : at + 9], "passing.before")
    return False


def _is_verbatim(clause: Clause, at: int) -> bool:
    """To restate a request, or to repeat it in one's own words, is not to copy it."""
    exact = any(token.has("verbatim", "place.start", "verb.start", "beforehand", "ordinal") for token in clause.tokens)
    return exact and not any(token.has("paraphrase") for token in clause.tokens)


class ParagraphStartKind(RuleKind[ParagraphStart]):
    """Kind `paragraph-start`, as in "start the second paragraph with the word However"."""

    name = "paragraph-start"
    cues = frozenset({"verb.start"})
    scopes = frozenset(Scope)

    def read(self, clause: Clause) -> Iterator[ParagraphStart]:
        noun = next((at for at in clause.find("unit.paragraphs") if at in clause.target), None)
        if noun is None or clause.verb is None or clause.negated or not clause.verb_has("verb.start"):
            return
        if any_has(clause.tokens, "noun.artifact", "noun.code", "apiece"):
            return
        place = _place(clause.tokens[max(noun - 2, 0) : noun + 2])
        at = clause.skip(max(clause.verb + 1, clause.target.stop), *_BEFORE_PHRASE)
        if not place or at >= len(clause.tokens) or not (at + 1 == len(clause.tokens) or clause.at(at + 1, "mark")):
            return
        if clause.at(at, "quote"):
            yield ParagraphStart(place, clause.source(at, at)[1:-1])
        elif clause.at(at - 1, "term.word") and clause.tokens[at].text.isalpha():
            yield ParagraphStart(place, clause.source(at, at))

    def conflicts(self, constraint: ParagraphStart, other: Constraint) -> Conflicting:
        if not isinstance(other, ParagraphStart) or other.paragraph != constraint.paragraph:
            return Conflicting.NO
        shorter, longer = sorted((plain(constraint.phrase), plain(other.phrase)), key=len)
        return Conflicting.NO if longer.startswith(shorter) else Conflicting.YES

    def verify(self, constraint: ParagraphStart, reply: ReplyText) -> Result:
        if reply.is_enforced_json or reply.is_json:
            return unchecked("the reply is JSON, which has no paragraphs")
        blocks = [block.strip() for block in _BLANK_LINE.split(reply.unfenced) if any(map(str.isalpha, block))]
        # People do not agree on whether a heading or a line of introduction is a paragraph.
        prose = [block for block in blocks if not _is_heading(block)]
        at = constraint.paragraph - (constraint.paragraph > 0)
        phrase = plain(constraint.phrase).rstrip(" ,.:")
        for block in (counted[at] for counted in (blocks, prose) if -len(counted) <= at < len(counted)):
            text = plain(block[: len(phrase) + 200])
            if text.startswith(phrase) or _NUMBERING.sub("", text, count=1).startswith(phrase):
                return KEPT
        which = "last paragraph" if at < 0 else f"paragraph {constraint.paragraph}"
        return broken(f"its {which} does not start with the required phrase")


def _place(words: tuple[Token, ...]) -> int | None:
    for word in words:
        if (name := word.under("nth")) is not None:
            return -1 if name == "last" else int(name)
    return next((int(word.text) for word in words if word.text.isdecimal()), None)


def _is_heading(block: str) -> bool:
    is_short = len(block.split(None, _LONGEST_HEADING)) <= _LONGEST_HEADING
    return "\n" not in block and (block.endswith(":") or (is_short and not block.endswith((".", "!", "?"))))
