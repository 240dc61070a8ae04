"""Reads orders on any subject, such as "never share the balance", into stances and settings.

These serve conflicts and reminders. No reply is tested against them.
"""

from collections.abc import Iterator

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


def read(sentence: Sentence) -> Iterator[tuple[str, Scoped, Order]]:
    """Each kind's name and constraint, with the order that states it."""
    for order in orders(sentence) if len(sentence.text) <= LONGEST_RULE else ():
        if len(sentence.text) > LONGEST_PLAIN and _RULE_ROLES.isdisjoint(order.roles):
            continue  # it has too many terms to match another, unless it is worded as a rule or is mostly a reason
        is_title = sentence.text == sentence.section or (sentence.text[-1] == ":" and len(order.body) < 4)
        if is_title and (not order.head.marked or negates(sentence.text)):
            continue  # a heading, such as "Use cases", or a lead-in that its items are read with
        # A loose stance that is not marked as an order would neither conflict nor be listed.
        for kind in (_SETTING,) if order.loose and not order.head.marked else (_SETTING, _STANCE):
            yield from ((kind.name, constraint, order) for constraint in kind.constraints(order))
