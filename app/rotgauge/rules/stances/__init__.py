"""Reads orders on any subject, such as "never share the balance", into stances and settings.

These serve conflicts and reminders. No reply is tested against them.
"""

from collections.abc import Iterator
from functools import lru_cache

from rotgauge.rules.grammar import Sentence
from rotgauge.rules.stances.base import Scoped
from rotgauge.rules.stances.orders import Order, negates, orders
from rotgauge.rules.stances.setting import Setting, SettingKind
from rotgauge.rules.stances.stance import Stance, StanceKind

__all__ = ["KINDS", "Scoped", "Setting", "Stance", "read"]

LONGEST_PLAIN = 140
LONGEST_RULE = 400
_RULE_ROLES = frozenset({"always", "never", "dont", "not", "avoid", "must", "mustnt", "reason"})
_STANCE, _SETTING = StanceKind(), SettingKind()
KINDS = (_STANCE, _SETTING)


def read(sentence: Sentence) -> tuple[tuple[str, Scoped, Order], ...]:
    """Each kind's name and constraint, with the order that states it."""
    return _cached(sentence.text, sentence.frames, sentence.section, sentence.after)


@lru_cache(256)  # a timestamp has its whole section read again, though the other sentences are the same
def _cached(text: str, frames: tuple[str, ...], section: str, after: str) -> tuple[tuple[str, Scoped, Order], ...]:
    return tuple(_read(Sentence(text, 0, frames, section, after)))


def _read(sentence: Sentence) -> Iterator[tuple[str, Scoped, Order]]:
    # A long sentence has too many terms to match another, unless it is worded as a rule or is mostly a reason.
    needs = _RULE_ROLES if len(sentence.text) > LONGEST_PLAIN else None
    for order in orders(sentence, needs) if len(sentence.text) <= LONGEST_RULE else ():
        is_title = sentence.text == sentence.section or (sentence.text[-1] == ":" and len(order.body) < 4)
        if is_title and (not order.head.marked or negates(sentence.text)):
            continue  # a heading, such as "Use cases", or a lead-in that its items are read with
        # A loose stance that is not marked as an order would neither conflict nor be listed.
        for kind in (_SETTING,) if order.loose and not order.head.marked else (_SETTING, _STANCE):
            yield from ((kind.name, constraint, order) for constraint in kind.constraints(order))
