"""The word that one paragraph of the reply must start with."""

import re
from collections.abc import Iterator

from rotgauge.model.rules import Constraint
from rotgauge.rules.grammar import Clause, Scope, Token
from rotgauge.rules.grammar.tokens import any_has
from rotgauge.rules.kinds.base import KEPT, Conflicting, Result, RuleKind, broken, unchecked
from rotgauge.rules.kinds.boundary import plain
from rotgauge.rules.kinds.wording.constraints import ParagraphStart
from rotgauge.rules.reply_text import ReplyText

_LEAD = ("preposition", "determiner", "modifier", "noun.literal", "term", "colon", "pointer")
_BLANK_LINE = re.compile(r"\n[ \t\r]*+\n")
_NUMBERING = re.compile(r"[\W\d]{0,12}")
_LONGEST_HEADING = 12


class ParagraphStartKind(RuleKind[ParagraphStart]):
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
        at = clause.skip(max(clause.verb + 1, clause.target.stop), *_LEAD)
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

    def verify(self, constraint: ParagraphStart, answer: ReplyText) -> Result:
        if answer.is_enforced_json or answer.is_json:
            return unchecked("the reply is JSON, which has no paragraphs")
        blocks = [block.strip() for block in _BLANK_LINE.split(answer.unfenced) if any(map(str.isalpha, block))]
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
