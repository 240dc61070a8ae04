"""Reads the stances and settings of sentences."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from rotgauge.rules.grammar import Force, Sentence
from rotgauge.rules.stances.directives import Directive, directives
from rotgauge.rules.stances.frames import frame, negates
from rotgauge.rules.stances.screen import is_worth_reading
from rotgauge.rules.stances.setting import SettingKind
from rotgauge.rules.stances.stance import StanceKind
from rotgauge.rules.stances.untested import Scoped

_LONGEST_ITEM = 60
STANCE, SETTING = StanceKind(), SettingKind()


class Demand(Struct, frozen=True, gc=False):
    sentence: Sentence
    kind: str
    constraint: Scoped
    text: str
    force: Force
    standing: bool
    """It would outlast its turn even if a user said it."""


def demands(sentences: Sequence[Sentence]) -> list[Demand]:
    worthwhile = [sentence for sentence in sentences if is_worth_reading(sentence.text) or _is_banned_item(sentence)]
    return list(_demands(found)) if worthwhile and (found := directives(worthwhile)) else []


def _is_banned_item(sentence: Sentence) -> bool:
    return (
        bool(sentence.frames)
        and len(sentence.text) <= _LONGEST_ITEM
        and bool(frame(sentence.frames, sentence.section).lead)
    )


def _demands(found: Iterable[tuple[Sentence, Directive]]) -> Iterator[Demand]:
    for sentence, directive in found:
        is_title = sentence.text == sentence.section or (sentence.text[-1] == ":" and len(directive.body) < 4)
        if is_title and (not directive.head.marked or negates(sentence.text)):
            continue  # a heading, such as "Use cases", or a lead-in that its items are read with
        text = sentence.text
        if directive.framed:
            text = " ".join([*(f"{title.rstrip(':')}:" for title in sentence.frames if negates(title)), text])
        force = Force.CONDITIONAL if directive.case or directive.loose or directive.mild else Force.BINDING
        standing = _is_standing(directive)
        for setting in SETTING.constraints(directive):
            yield Demand(sentence, SETTING.name, setting, text, force, standing)
        if directive.loose and not directive.head.marked:
            continue  # it would neither conflict nor be listed
        for stance in STANCE.constraints(directive):
            yield Demand(sentence, STANCE.name, stance, text, force, standing)


def _is_standing(directive: Directive) -> bool:
    """A ban holds until it is lifted, but an order is done once."""
    if "once" in directive.roles:
        return False
    head = directive.head
    return (head.negated and not head.elliptic) or not directive.roles.isdisjoint(("always", "onward"))
