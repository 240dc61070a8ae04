"""Where an order stands in a long prompt.

Such a prompt covers many cases, and an author who has named one does not name it again in each order that follows.
So an order holds everywhere only if it says so, or if nothing before it in its paragraph sets a scene.
"""

import re
from collections.abc import Sequence

from msgspec import Struct

from rotgauge.rules.extract.orders import is_order
from rotgauge.rules.grammar import Sentence, Token, tokenise
from rotgauge.rules.grammar.scope import is_narrow
from rotgauge.rules.grammar.tokens import any_has

_OPENING = 400
_LONGEST_LABEL = 3
_LEAD = 4
_LABEL = re.compile(r"((?:\S{1,20} ){0,3}?\S{1,20}) [—–→-] ")
_SPEAKERS = ("you", "speaker", "passing.mine", "own")


class Placement(Struct, frozen=True, gc=False):
    sentence: Sentence
    firm: bool
    """It says "always", "never", "must" or "every"."""
    titles: frozenset[str]
    """The headings over the whole prompt, which limit nothing."""
    opens: bool
    """It is among the prompt's first words, which describe the whole job."""
    closes: bool
    """Its paragraph is among the last words, which are often no part of the last section."""

    @classmethod
    def of(cls, text: str, titles: frozenset[str], sentence: Sentence, firm: bool) -> "Placement":
        opens = sentence.start < _OPENING and sentence.text[:40] in text[:_OPENING]
        closes = len(text) - sentence.start < _OPENING and text.endswith("\n\n", 0, sentence.start)
        return cls(sentence, firm, titles, opens, closes)

    @property
    def subjects(self) -> set[str]:
        """The headings, lead-ins and label that name a subject."""
        titles = [own for own in self.sentence.frames if own not in self.titles and own[-1:] != "."]
        if (label := _LABEL.match(self.sentence.text)) and not is_order(label[1]):
            titles.append(label[1])
        return set(filter(is_narrow, titles))

    @property
    def scene(self) -> str:
        """The earlier sentence whose case alone it may be for."""
        return "" if self.opens else self._scene(is_wide=self.firm and not self.subjects)

    @property
    def topic(self) -> str:
        """The sentence that opens its paragraph, if that names a subject. Even a firm order may be for that alone."""
        first = "" if self.opens else next(iter(self.sentence.before), "")
        return first if first and _sets_scene(first, False, True) else ""

    def limit(self, names_reply: bool) -> str:
        """What keeps it from being tested on every reply."""
        if names_reply and (self.firm or self.closes):
            return self.scene
        return min(self.subjects, default="") or self.scene or self.topic

    def stands_apart(self, other: "Placement") -> bool:
        """One of the two may be an exception, since it has a subject of its own."""
        ours, theirs = ({*own.subjects, own.topic} - {""} for own in (self, other))
        if self.firm and other.firm:
            return bool(ours - theirs and theirs - ours)
        return ours != theirs

    def _scene(self, is_wide: bool) -> str:
        before, above = self.sentence.before, self.sentence.above
        if above and not is_wide and not is_order(above) and _sets_scene(above, False, True):
            return above
        return next((own for own in before if _sets_scene(own, is_wide, own is before[0])), "")


def _sets_scene(text: str, for_firm: bool, is_first: bool) -> bool:
    tokens = tokenise(text)[1]
    if not tokens:
        return False
    if _names_case(tokens):
        return is_first or not (for_firm and tokens[0].has("condition"))
    if _is_label(text) and (is_first or text.endswith(":")):
        return is_narrow(text)
    if for_firm or text.rstrip("*").endswith(":"):
        return False
    if any_has(tokens[:1], *_SPEAKERS):
        return any_has(tokens[1:2], "soft")  # "You may be asked for a summary."
    return _asks_for_piece(tokens) or not is_order(text)


def _names_case(tokens: Sequence[Token]) -> bool:
    """As "If it fails, …" and "On the phone…" do, and "In general, …" and "For every reply, …" do not."""
    is_general = any_has(tokens[1:2], "generic", "determiner.every", "standing")
    return tokens[0].has("condition", "preposition", "bound.over") and not is_general


def _is_label(text: str) -> bool:
    """As "Billing.", "**Plan mode.**" and "Weather:" are."""
    words = len(text.split())
    return words == 1 or (words <= _LONGEST_LABEL and (text[0] in "*`" or not is_order(text)))


def _asks_for_piece(tokens: Sequence[Token]) -> bool:
    """As "Send an update" does. The orders after it are for that piece."""
    makes = tokens[0].has("verb.write", "verb.give") and any_has(tokens[1:2], "determiner.a", "noun.work")
    return makes and not any_has(tokens[1:_LEAD], "noun.reply")
