"""Adds the declared rules to a turn's rulebook, each at the place where the context states it, if it does."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec import structs

from rotgauge.model.context import Message, Role
from rotgauge.model.rules import Rule, Rulebook
from rotgauge.model.size import Entry, entries_with
from rotgauge.rules.declared.files import rules_in_file
from rotgauge.rules.declared.tables import rules_of
from rotgauge.settings import Settings, SettingsError

_INSTRUCTING = (Role.SYSTEM, Role.DEVELOPER)
# A rule's item and position, or None where the context does not state it.
_Place = tuple[int | None, int] | None


class Declared:
    """The declared rules and rule files of one agent. They never conflict, since the model does not see settings."""

    def __init__(self, settings: Settings) -> None:
        rules: dict[int, Rule] = {}
        for file in settings.rule_files:
            try:
                rules |= {rule.id: rule for rule in rules_in_file(file)}
            except ValueError as error:
                raise SettingsError(str(error)) from None
        for name, table in settings.rules.items():
            try:
                rules |= {rule.id: rule for rule in rules_of(name, table)}
            except ValueError as error:
                raise SettingsError(f"rule {name}: {error}") from None
        self._rules = rules
        self._sentences = {rule.id: _plain(rule.text) for rule in rules.values() if rule.worded}
        self._placed = lru_cache(64)(self._place)

    def added_to(self, book: Rulebook, entries: Sequence[Entry]) -> Rulebook:
        if not self._rules:
            return book
        places: dict[int, _Place] = dict.fromkeys(self._rules)
        for entry, repeated in entries_with(entries, self._repeated_in) if self._sentences else ():
            for key, share in repeated:
                places[key] = (entry.item, entry.start + int(share * entry.tokens))
        others = []
        for rule in book.rules:
            if rule.id not in places:
                others.append(rule)
            elif (place := places[rule.id]) is None or place[1] < rule.position:
                places[rule.id] = (rule.item, rule.position)
        # A rule that was not found is most likely in the instructions, in other words.
        start = next((entry.start for entry in entries if entry.message.role in _INSTRUCTING), 0)
        return structs.replace(book, rules=(*self._placed(tuple(places.values()), start), *others))

    def _place(self, places: tuple[_Place, ...], start: int) -> tuple[Rule, ...]:
        return tuple(
            structs.replace(rule, item=place[0], position=place[1], stated=True)
            if place
            else structs.replace(rule, position=start)
            for rule, place in zip(self._rules.values(), places, strict=True)
        )

    def _repeated_in(self, message: Message) -> tuple[tuple[int, float], ...]:
        """Each rule whose sentence it holds, with the share of the message that comes before."""
        if message.role in (Role.ASSISTANT, Role.TOOL):
            return ()
        text = _plain(message.text)
        found = ((key, text.rfind(sentence)) for key, sentence in self._sentences.items())
        return tuple((key, at / (len(text) or 1)) for key, at in found if at >= 0)


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!")
