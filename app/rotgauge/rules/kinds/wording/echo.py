"""A reply that must begin by repeating the request."""

import re
from collections.abc import Iterator

from rotgauge.model.rules import Boundary, Constraint, Format
from rotgauge.rules.grammar import Clause, tags_in, tokenise
from rotgauge.rules.grammar.tokens import any_has
from rotgauge.rules.kinds.base import KEPT, Conflicting, Result, broken, unchecked
from rotgauge.rules.kinds.wording.base import WordingKind
from rotgauge.rules.kinds.wording.constraints import Echo
from rotgauge.rules.kinds.wording.demands import places
from rotgauge.rules.reply_text import ReplyText
from rotgauge.text.sentences import split

_BEFORE_REQUEST = (
    "determiner",
    "pointer",
    "modifier",
    "whole",
    "verbatim",
    "filler",
    "asker",
    "requester",
    "term.line",
)
_WORD = re.compile(r"\w+")
_OPENING = 5
_LABEL = 4
_COMPARED = 100
_MOST_LINES = 40
_LONGEST_LINE = 3000
_WINDOW = 40_000


class EchoKind(WordingKind[Echo]):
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
            return Conflicting.YES if other.forbidden else Conflicting.NO
        if isinstance(other, Boundary):
            return Conflicting.NO if other.forbidden or other.at_end else Conflicting.YES
        is_data = isinstance(other, Format) and not other.forbidden and other.whole and "json" in other.names
        return Conflicting.MAYBE if is_data else Conflicting.NO

    def verify(self, constraint: Echo, answer: ReplyText) -> Result:
        asked = _WORD.findall(answer.question[:_WINDOW].casefold())
        said = _WORD.findall(answer.text[:_LONGEST_LINE].casefold())
        if not asked or answer.is_enforced_json:
            return unchecked("there is no request to repeat")
        if constraint.forbidden:
            return (
                broken("it starts by repeating the request") if len(asked) > 2 and said[: len(asked)] == asked else KEPT
            )
        requests = _requests(answer.question[:_WINDOW]) or [asked[:_OPENING]]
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
