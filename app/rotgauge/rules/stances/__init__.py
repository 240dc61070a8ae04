"""Reads orders on any subject, such as "never share the balance", into stances and settings.

These serve conflicts and reminders. No reply is tested against them.
"""

from collections.abc import Iterator

from rotgauge.rules.grammar import Sentence
from rotgauge.rules.stances.directives import Directive, directives
from rotgauge.rules.stances.frames import frame, negates
from rotgauge.rules.stances.screen import is_worth_reading
from rotgauge.rules.stances.setting import Setting, SettingKind
from rotgauge.rules.stances.stance import Stance, StanceKind
from rotgauge.rules.stances.untested import Scoped

__all__ = ["KINDS", "Scoped", "Setting", "Stance", "read"]

_LONGEST_ITEM = 60
_STANCE, _SETTING = StanceKind(), SettingKind()
KINDS = (_STANCE, _SETTING)


def read(sentence: Sentence) -> Iterator[tuple[str, Scoped, Directive]]:
    """Each kind's name and constraint, with the order that states it."""
    is_banned_item = len(sentence.text) <= _LONGEST_ITEM and frame(sentence.frames, sentence.section).lead
    for order in directives(sentence) if is_banned_item or is_worth_reading(sentence.text) else ():
        is_title = sentence.text == sentence.section or (sentence.text[-1] == ":" and len(order.body) < 4)
        if is_title and (not order.head.marked or negates(sentence.text)):
            continue  # a heading, such as "Use cases", or a lead-in that its items are read with
        # A loose stance that is not marked as an order would neither conflict nor be listed.
        for kind in (_SETTING,) if order.loose and not order.head.marked else (_SETTING, _STANCE):
            yield from ((kind.name, constraint, order) for constraint in kind.constraints(order))
