"""Adds the rules that the judge has compiled so far to a turn's rulebook.

Such a rule has `reader: judge`, keeps its text's origin, and gives way to what the user asks for. A sentence that the
grammar read too is one rule in the scorecard.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path

from msgspec import Struct, structs

from rotgauge.judge.answers import overlap
from rotgauge.judge.client import Judge
from rotgauge.judge.compiling import Compiled, compile_section
from rotgauge.judge.prompts import DATE, is_outdated
from rotgauge.judge.sections import Section, rule_file, sections_in, sections_of
from rotgauge.model.action_rules import ACTION
from rotgauge.model.rules import JUDGED, Layer, Origin, Reader, Rule, Rulebook
from rotgauge.model.size import entries_with
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings
from rotgauge.text.words import words_in

MOST_SECTIONS = 32
_FEWEST_WORDS = 3
"""A shorter text inside a sentence does not show that the two are one rule."""


class _Place(Struct, frozen=True):
    """A section, and where its message stands. A file that `--rules` names is in no message."""

    section: Section
    layer: Layer = Layer.DECLARED
    item: int | None = None
    start: int = 0
    tokens: int = 0
    tokens_per_character: float = 0


def with_compiled(judge: Judge, turn: Turn, secrets: Sequence[str], settings: Settings) -> Rulebook:
    """Starts a call for each section that is new. Gives the turn's own rulebook if there is nothing to add."""
    places = {place.section.undated: place for place in _places(turn, settings)}
    wanted = list(places.values())[:MOST_SECTIONS]

    def ask(section: Section, ignores_dates: bool) -> Compiled | None:
        return compile_section(judge, section, secrets, turn, settings, ignores_dates)

    def results(asked: Sequence[_Place], ignores_dates: bool) -> dict[_Place, Compiled]:
        tools = turn.context.toolbox.digest
        keys: dict[Hashable, _Place] = {
            (own.section.undated if ignores_dates else own.section.text, own.section.origin, tools): own
            for own in asked
        }
        ready = judge.results({key: partial(ask, own.section, ignores_dates) for key, own in keys.items()})
        return {keys[key]: compiled for key, compiled in ready.items()}

    found = results(wanted, ignores_dates=True)
    # A changed date needs a new answer only if it is part of a rule.
    outdated = [place for place, compiled in found.items() if _quotes_other_dates(compiled, place.section.text)]
    found = {place: own for place, own in found.items() if place not in outdated} | results(outdated, False)
    rules = [rule for place, compiled in found.items() for rule in _placed(compiled.rules, place)]
    dropped = tuple(rule for place, compiled in found.items() for rule in _placed(compiled.dropped, place))
    book = turn.rulebook
    merged = _merged(book, rules) if rules else book.rules
    is_same = merged == book.rules and dropped == book.dropped
    return book if is_same else structs.replace(book, rules=merged, dropped=dropped)


def _places(turn: Turn, settings: Settings) -> Iterator[_Place]:
    for file in settings.rule_files:
        yield from map(_Place, _in_file(file))
    for entry, sections in entries_with(turn.entries, sections_in):
        density = entry.tokens / (sum([len(block.text) for block in entry.message.blocks]) or 1)
        for section in sections:
            yield _Place(section, Layer(entry.message.role), entry.item, entry.start, entry.tokens, density)


@lru_cache(64)
def _in_file(file: Path) -> tuple[Section, ...]:
    return tuple(sections_of(rule_file(file), Origin.PROJECT))


@lru_cache(256)
def _dated_quotes(compiled: Compiled) -> list[str]:
    return [rule.text for rule in (*compiled.rules, *compiled.dropped) if DATE.search(rule.text)]


def _quotes_other_dates(compiled: Compiled, text: str) -> bool:
    return any(is_outdated(quote, " ".join(text.split())) for quote in _dated_quotes(compiled))


def _placed(rules: Sequence[Rule], place: _Place) -> Iterator[Rule]:
    start = place.start + place.section.share * place.tokens
    for rule in rules:
        yield structs.replace(
            rule,
            layer=place.layer,
            origin=place.section.origin,
            item=place.item,
            position=int(start + rule.position * place.tokens_per_character),
            stated=place.layer is not Layer.DECLARED,
        )


def _merged(book: Rulebook, compiled: Sequence[Rule]) -> tuple[Rule, ...]:
    """One sentence is one rule, whichever reader found it, so a compiled rule takes the grammar's wording of it."""
    read: dict[str, list[Rule]] = {}
    for rule in book.rules:
        if rule.reader is not Reader.JUDGE:
            read.setdefault(rule.text, []).append(rule)
    sentences = _same_sentences(tuple(rule.text for rule in compiled), tuple(read))
    judged = [own for own in book.conflicts if own.later.kind == JUDGED]
    losers = [(own.later if own.winner is own.earlier else own.earlier).text for own in judged]
    ids = {rule.id for rules in read.values() for rule in rules}
    added: dict[int, Rule] = {}
    for rule, sentence in zip(compiled, sentences, strict=True):
        if rule.id in ids or any(_prevails(own, rule) for own in read.get(sentence, ())):
            continue
        if any(overlap(rule.text, " ".join(loser.split())) for loser in losers):
            rule = structs.replace(rule, overruled=True, why="it lost a conflict")
        added.setdefault(rule.id, structs.replace(rule, text=sentence))
    now_read = {rule.text for rule in added.values()}
    kept = (own for own in book.rules if own.reader is not Reader.JUDGE and (own.is_tested or own.text not in now_read))
    return (*kept, *added.values())


def _prevails(known: Rule, compiled: Rule) -> bool:
    """The user's own table stands, as does a lost conflict. Two checks of a reply's text would report a break twice."""
    is_text = known.is_tested and ACTION not in (known.kind, compiled.kind)
    return known.origin is Origin.DECLARED or known.overruled or is_text


@lru_cache(64)
def _same_sentences(quotes: tuple[str, ...], sentences: tuple[str, ...]) -> list[str]:
    """For each quote, the sentence that it is part of or mostly consists of, or else the quote itself."""
    known = {sentence: _words(sentence) for sentence in sentences}

    def same(quote: str, sentence: str) -> bool:
        shorter, longer = sorted((quote, sentence), key=len)
        is_telling = shorter.count(" ") > _FEWEST_WORDS and (shorter is quote or 2 * len(shorter) > len(longer))
        return shorter == longer or (is_telling and shorter in longer)

    return [
        next((sentence for sentence, own in known.items() if same(words, own)), quote)
        for quote, words in zip(quotes, map(_words, quotes), strict=True)
    ]


def _words(text: str) -> str:
    return f" {' '.join(words_in(text))} "
