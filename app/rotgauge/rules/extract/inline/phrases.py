"""Reads the phrases of an order that each make a demand: "without a title", "in lowercase", "in 3 paragraphs"."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Literal, cast

from rotgauge.model.rules import Constraint, Format
from rotgauge.rules.extract.inline.reach import BANS, REACH, USING, is_object_of_ban, reach_of_bans, word_before
from rotgauge.rules.grammar import Token, quantity_before
from rotgauge.rules.grammar.tokens import any_has, is_at
from rotgauge.rules.kinds.measures.amounts import Amount, merge_amounts
from rotgauge.rules.kinds.measures.constraints import Detail, Highlights, Length, Placeholders, Reasoned, Title, Unit
from rotgauge.rules.kinds.measures.counts import limits
from rotgauge.rules.kinds.wording.constraints import (
    CapitalWords,
    Case,
    Contains,
    Echo,
    Emoji,
    Mark,
    Punctuation,
    Words,
    Wrapped,
)

Found = tuple[int, str, Constraint]
Reader = Callable[[str, Sequence[Token], dict[int, int]], Iterator[Found]]
Letters = Literal["lower", "upper"]

FEW = 9
"""The most that "minimal" or "not excessive" can mean."""
SHORTEST_EXPLANATION = 6
"""In words."""
_MOST_FOUND = 16
_TELLING = ("verb.tell", "account", "passing.account", "noun.reply", "verb.reply")
_MORE = ("sequel", "conjunction.and", "continued", "account", "verb.tell")
_ENDS_ADJECTIVES = ("noun", "unit", "preposition", "stop", "conjunction", "passing.version")
_WORDS = ("term.word", "term.words", "term.key", "term.phrase")
_NO_MARKUP: tuple[tuple[str, Constraint], ...] = (
    ("format", Format(("markdown",), forbidden=True)),
    ("highlights", Highlights(most=0)),
)
_BANNED: dict[str, tuple[tuple[str, Constraint], ...]] = {
    "layout.title": (("title", Title(forbidden=True)),),
    "passing.heading": (("title", Title(forbidden=True)),),
    "layout.bullets": (("length", Length(unit="bullets", most=0)),),
    "passing.list": (("length", Length(unit="bullets", most=0)),),
    "unit.sections": (("length", Length(unit="sections", most=1)),),
    "unit.placeholders": (("placeholders", Placeholders(most=0)),),
    "bracketed": (("placeholders", Placeholders(most=0)),),
    "passing.emphasis": (("highlights", Highlights(most=0)),),
    "passing.markup": (*_NO_MARKUP, ("title", Title(forbidden=True))),
    "format.markdown": _NO_MARKUP,
    "format.json": (("format", Format(("json",), forbidden=True)),),
    "feature.postscript": (("contains", Contains(feature="postscript", forbidden=True)),),
    "passing.addendum": (("contains", Contains(feature="postscript", forbidden=True)),),
    "emoji": (("emoji", Emoji(most=0)),),
    "casing.upper": (("case", Case("upper", forbidden=True)),),
    "casing.lower": (("case", Case("lower", forbidden=True)),),
    "sign.quotation": (("wrapped", Wrapped(forbidden=True)),),
}


@lru_cache(2048)
def readers_for(tags: frozenset[str]) -> tuple[Reader, ...]:
    """Those that may find something in a sentence with these tags. With none, it need not be tokenised."""
    return tuple(read for read, one, other in _READERS if not tags.isdisjoint(one) and not tags.isdisjoint(other))


def demands_in(text: str, tokens: Sequence[Token], readers: Sequence[Reader]) -> Iterator[Found]:
    """Each demand, with the index of the token that names it."""
    banned = reach_of_bans(tokens)
    return islice(chain.from_iterable(read(text, tokens, banned) for read in readers), _MOST_FOUND)


def _bans(_text: str, tokens: Sequence[Token], banned: dict[int, int]) -> Iterator[Found]:
    for at, ban in banned.items():
        token = tokens[at]
        if token.has("verb.repeat") and at - ban <= 2:
            if is_at(tokens, at + 1, "mark") or any_has(tokens[at + 1 : at + 5], "request"):
                yield at, "echo", Echo(forbidden=True)
            continue
        if not token.tags or not is_object_of_ban(tokens, at, ban):
            continue
        if any_has(tokens[ban:at], "soft", "passing.excess"):
            yield from _few(tokens, at)
            continue
        if token.has("passing.markup") and is_at(tokens, at - 1, "format", "layout", "passing.heading", "noun"):
            continue  # "table formatting" is only that
        if token.has("unit.sections") and is_at(tokens, at + 1, "passing.heading", "layout.title"):
            yield at, "title", Title(forbidden=True)
        if token.has("unit.paragraphs") and is_at(tokens, at + 1, "passing.breaks"):
            yield at, "length", Length(unit="paragraphs", most=1)
        if token.has("casing.upper") and any_has(tokens[ban : at + 2], *_WORDS):
            yield at, "capital-words", CapitalWords(most=0)
        for tag in sorted(token.tags & _BANNED.keys()):
            yield from ((at, kind, constraint) for kind, constraint in _BANNED[tag])
        if mark := token.under("sign"):
            yield at, "punctuation", Punctuation(cast(Mark, mark), most=0)


def _few(tokens: Sequence[Token], at: int) -> Iterator[Found]:
    if is_at(tokens, at, "unit.placeholders"):
        yield at, "placeholders", Placeholders(most=FEW)
    elif is_at(tokens, at, "passing.emphasis", "passing.markup"):
        yield at, "highlights", Highlights(most=FEW)


def _manners(_text: str, tokens: Sequence[Token], banned: dict[int, int]) -> Iterator[Found]:
    for at, token in enumerate(tokens):
        if at in banned or not token.tags:
            continue
        if token.has("sign.comma") and any_has(tokens[max(at - 2, 0) : at + 2], "verb.separate"):
            yield at, "punctuation", Punctuation("comma")
        if token.has("passing.numbered") and is_at(tokens, word_before(tokens, at), "preposition.in", "preposition.as"):
            yield at, "format", Format(("json",), forbidden=True)
        if token.has("passing.capitalise"):
            yield at, "case", Case("lower", forbidden=True)
        if token.has("passing.minimal"):
            yield from _few(tokens, at + 1)
        if not token.has("casing", "format", "sign", "unit.paragraphs", "passing.prose", "layout.bullets", "emoji"):
            continue
        lead = word_before(tokens, at, "noun.setting", "passing.flowing")
        is_in = is_at(tokens, lead, "preposition.in", "preposition.as") or any_has(tokens[lead + 1 : at], "all_of")
        is_used = is_at(tokens, lead, "preposition.with", *USING)
        is_part = any_has(tokens[max(lead - 3, 0) : max(lead, 0)], *_WORDS, "term.letter", "passing.label")
        if not (is_in or is_used or token.has("manner")) or any_has(tokens[lead + 1 : at], "determiner.the", "pointer"):
            continue
        if token.has("casing.mixed"):
            yield at, "case", Case("mixed")
        elif token.has("casing"):
            own, other = ("lower", "upper") if token.has("casing.lower") else ("upper", "lower")
            wholly = is_in or token.has("in_capitals", "casing.lower") or any_has(tokens[lead : at + 2], "only")
            is_whole = wholly and not is_part and not is_at(tokens, at + 1, *_WORDS, "preposition.for")
            yield at, "case", Case(cast(Letters, own)) if is_whole else Case(cast(Letters, other), forbidden=True)
        elif token.has("sign.comma") or (token.has("sign.any") and is_at(tokens, at - 1, "modifier")):
            yield at, "punctuation", Punctuation("comma")
        elif token.has("emoji"):
            yield at, "emoji", Emoji()
        elif token.has("layout.bullets"):
            listed = quantity_before(tokens, 2) if tokens[0].has("verb") else None  # "list 5 uses, in bullets"
            least, most = (listed.least, listed.most) if listed and is_in else (1, None)
            yield at, "length", Length(unit="bullets", least=least, most=most)
        elif (is_in or token.has("manner")) and any_has(
            tokens[:at], "verb.give", "verb.reply", "verb.write", "verb.shape"
        ):
            is_form = is_at(tokens, at + 1, "noun.setting.format") or any_has(tokens[lead:at], "passing.flowing")
            is_form |= is_at(tokens, lead, "preposition.as") and is_at(tokens, lead + 1, "determiner.a")
            if token.has("format.plain", "passing.prose") or (token.has("unit.paragraphs") and is_form):
                yield at, "format", Format(("plain",))
                yield at, "length", Length(unit="bullets", most=0)
            elif (name := token.under("format")) and (
                is_form or is_at(tokens, at + 1, "mark", "format") or at + 1 == len(tokens)
            ):
                yield at, "format", Format((name,), whole=False)


def _depth(_text: str, tokens: Sequence[Token], banned: dict[int, int]) -> Iterator[Found]:
    for at, token in enumerate(tokens):
        if at in banned:
            continue
        if token.has("detail.full") or (token.has("detail.careful") and not token.has("extent")):
            if token.has("stepwise"):
                if any_has(tokens, *_TELLING):
                    yield at, "detail", Reasoned(brief=False, stepwise=True)
            elif any_has(tokens[at + 1 : at + 4], *_TELLING) and any_has(
                tokens[:at], "verb.give", "verb.write", *USING
            ):
                yield at, "detail", Detail(brief=False)
        elif token.has("detail.brief") and is_at(tokens, at + 1, "noun.reply"):
            yield at, "detail", Detail(brief=True)
        elif (
            token.has("fixed_answer") and is_at(tokens, at + 1, "conjunction.or") and is_at(tokens, at + 2, "negation")
        ):
            if any_has(tokens[max(at - 3, 0) : at + 4], "only", "merely", "modifier") and not any_has(tokens, *_MORE):
                yield at, "length", Length(unit="words", least=1, most=1)
        elif token.has("account", "passing.reasons", "passing.explain") and not any_has(tokens, "amount", "number"):
            lead = word_before(tokens, at, "detail", "own", "speaker")
            if token.has("passing.explain") or is_at(tokens, lead, "verb.give", "verb.add", "preposition.with"):
                yield at, "length", Length(unit="words", least=SHORTEST_EXPLANATION)


def _answers(_text: str, tokens: Sequence[Token], banned: dict[int, int]) -> Iterator[Found]:
    """As in "one definitive answer" and "three different responses"."""
    for at, token in enumerate(tokens):
        if at in banned or not (token.has("single", "number") and any_has(tokens[:at], "verb", "preposition.in")):
            continue
        ahead = range(at + 1, min(at + 5, len(tokens)))
        noun = next((i for i in ahead if tokens[i].has(*_ENDS_ADJECTIVES)), None)
        is_one = token.has("single", "number.1")
        if is_one and is_at(tokens, at - 1, "only") and is_at(tokens, at - 2, "verb.give", "verb.write", "speaker"):
            yield at, "length", Length(unit="answers", least=1, most=1)
        if is_one and is_at(tokens, at + 1, "unit.words", "term.letter") and any_has(tokens[:at], "verb.reply"):
            yield at, "length", Length(unit="words", least=1, most=1)
        if noun is None or any_has(tokens[noun + 1 : noun + 3], "apiece"):
            continue
        quantity = quantity_before(tokens, at + 1)
        least, most = (quantity.least, quantity.most) if quantity else (1, 1)
        if tokens[noun].has("noun.reply", "passing.version"):
            yield noun, "length", Length(unit="answers", least=least, most=most)
        is_manner = is_at(tokens, word_before(tokens, at), "preposition.in", "preposition.as")
        if is_one and is_manner and tokens[noun].has("unit.paragraphs", "unit.sentences"):
            yield noun, "length", Length(unit=cast(Unit, tokens[noun].under("unit")), least=1, most=1)
            yield noun, "length", Length(unit="bullets", most=0)


def _amounts(_text: str, plain: Sequence[Token], reached: dict[int, int]) -> Iterator[Found]:
    tokens = merge_amounts(tuple(plain))
    banned = {plain[at].start for at in reached}
    for at, token in enumerate(tokens):
        if not isinstance(token, Amount) or token.start in banned or token.unit in ("lines", "code-blocks"):
            continue
        lead = at - 1 - is_at(tokens, at - 1, "only")
        is_manner = is_at(tokens, lead, "preposition.in", "preposition.with", "preposition.as", "holding")
        is_cap = is_at(tokens, lead, "preposition.to") and any_has(tokens[:at], "verb.cap", "verb.shape")
        is_bounded = not token.quantity.bare and not is_at(tokens, lead, "determiner", "ordinal", "preposition.of")
        several = any_has(tokens[:at], "apiece", "number", "ordinal", "amount")
        if not (is_manner or is_cap or is_bounded) or several or is_at(tokens, at + 1, "apiece", "preposition.of"):
            continue
        if token.unit == "words" and at + 1 < len(tokens) and not tokens[at + 1].has("mark", "extent", "conjunction"):
            continue  # "five words in capitals"
        least, most = limits(token.quantity)
        least = 0 if is_cap else least
        index = next(i for i, word in enumerate(plain) if word.start >= token.start)
        if token.unit in ("highlights", "placeholders"):
            counted = Highlights if token.unit == "highlights" else Placeholders
            yield index, token.unit, counted(least=least, most=most)
        else:
            unit = "bullets" if token.unit == "items" else token.unit
            yield index, "length", Length(unit=cast(Unit, unit), least=least, most=most)


def _words(text: str, tokens: Sequence[Token], banned: dict[int, int]) -> Iterator[Found]:
    """Any word may be the one that a higher rule requires or forbids, so each candidate is given."""
    times = next((at for at, token in enumerate(tokens) if token.has("times.unit")), None)
    quantity = quantity_before(tokens, times) if times else None
    done = -1
    for at, token in enumerate(tokens):
        is_named = token.has(*_WORDS, "term.letter")
        if at <= done or not (is_named or (token.has("verb.say", "verb.add", "verb.insert", "passing.using"))):
            continue
        if is_named and not any_has(tokens, *USING, *BANS, "verb.occur", "preposition.with"):
            continue
        letters = token.has("term.letter")
        items = []
        for done in range(at + 1, min(at + REACH, len(tokens))):
            word = tokens[done]
            if word.has(*_WORDS, "term.letter") and not is_named:
                done -= 1
                break
            if word.has("quote"):
                items.append(text[word.start + 1 : word.end - 1].strip(" ,."))
            elif letters and len(word.text) == 1 and word.text.isalpha():
                items.append(word.text)
            elif not word.tags and not letters:
                items.append(text[word.start : word.end])
            elif word.has("thus"):
                continue  # "fruits like kiwi"
            elif word.has("preposition", "stop", "pause", "subordinator", "condition", "verb", "number", *BANS):
                break
        words = tuple(dict.fromkeys(item for item in items if item and (len(item) == 1) == letters))
        if not words:
            continue
        if quantity and is_named and at not in banned:
            yield at, "words", Words(words[:1], letters=letters, least=quantity.least, most=quantity.most)
        elif times is None and not any_has(tokens, "times"):
            yield at, "words", Words(words, letters=letters, most=0 if at in banned else None)


_FORMS = ("casing", "format", "sign", "emoji", "layout.bullets", "unit.paragraphs", "passing.prose", "passing.numbered")
_STYLES = (*_FORMS, "passing.capitalise", "passing.minimal")
_DEPTHS = ("detail", "account", "passing.reasons", "passing.explain", "fixed_answer")
_SAYING = ("verb.say", "verb.add", "verb.insert", "passing.using")
# Each reader, and two sets of tags. A sentence needs a tag from each.
_READERS: tuple[tuple[Reader, tuple[str, ...], tuple[str, ...]], ...] = (
    (_bans, BANS, (*_BANNED, "sign", "verb.repeat", "passing.breaks")),
    (_manners, _STYLES, _STYLES),
    (_depth, _DEPTHS, _DEPTHS),
    (_answers, ("single", "number"), ("noun.reply", "passing.version", "only", "unit", "term.letter")),
    (_words, (*_SAYING, *_WORDS, "term.letter"), (*USING, *BANS, "verb.occur", "preposition.with")),
    (_amounts, ("single", "number"), ("unit",)),
)
TAGS = frozenset(tag for _, one, other in _READERS for tag in (*one, *other))
