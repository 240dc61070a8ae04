"""Finds the amounts in a sentence ("at most 100 words"), and tells which of them measure the whole reply."""

from collections.abc import Iterator

from msgspec.structs import replace

from rotgauge.rules.grammar import Clause, Quantity, Scope, Token, quantity_before
from rotgauge.rules.grammar.clause import WRITING
from rotgauge.rules.grammar.scope import is_topical
from rotgauge.rules.grammar.tokens import any_has

# As a modifier it names nothing, so "a 3-paragraph essay" is about the essay, and not about a paragraph.
_TAGS = frozenset({"amount", "modifier"})
_VERBS = (
    *WRITING,
    "verb.use",
    "verb.add",
    "verb.contain",
    "verb.limit",
    "verb.exceed",
    "verb.highlight",
    "verb.follow",
)
_LINKS = ("subordinator.relative", "holding", "copula", "modal", "verb.contain", "verb.use", "preposition", "filler")
_IN_TALLY = (
    *("tally", "noun.setting.length", "noun.reply", "determiner", "preposition.in", "preposition.of", "extent"),
    *("modal", "copula", "negation", "standing", "filler", "conjunction.but", "verb.exceed", "totals"),
    *("verb.shape", "verb.cap", "preposition.to"),
)
_NO_BOUNDS = ("pointer", "requester", "preposition", "bound.about")
_BLOCKS = ("paragraphs", "sentences", "bullets")
_FEW_WORDS = 25


class Amount(Token, frozen=True):
    """One token for a quantity with its unit: "at most 100 words"."""

    quantity: Quantity

    @property
    def unit(self) -> str:
        return self.under("amount") or ""


def _from_tally(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    """Makes "the number of words should be at least 300" into "write at least 300 words"."""
    unit = next((at for at, token in enumerate(tokens[:6]) if token.has("unit")), None)
    if unit is None or not any_has(tokens[max(unit - 1, 0) : unit + 2], "tally", "noun.setting.length"):
        return ()
    stop = len(tokens) - tokens[-1].has("stop")
    quantity = quantity_before(tokens[:stop], stop)
    is_order = quantity and any_has(tokens[: quantity.first], "modal", "verb.shape", "verb.cap")
    if quantity is None or quantity.first <= unit or not is_order:
        return ()
    if not all(token.has(*_IN_TALLY) for token in (*tokens[:unit], *tokens[unit + 1 : quantity.first])):
        return ()
    start, end = tokens[quantity.first].start, tokens[stop - 1].end
    if any_has(tokens, "verb.exceed"):
        quantity = Quantity(quantity.least + 1, None, 0, 0)
    elif quantity.bare and any_has(tokens, "verb.cap", "preposition.to"):
        quantity = Quantity(0, quantity.most, 0, 0)
    amount = Amount(tokens[unit].text, start, end, _TAGS | {f"amount.{tokens[unit].under('unit')}"}, quantity)
    order = [token for token in tokens[: quantity.first or stop] if token.has("negation", "standing")]
    return *order, Token("write", start, start, frozenset({"verb", "verb.write"})), amount


def merge_amounts(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    """The tokens with each amount made one. Empty if there is none."""
    if tally := _from_tally(tokens):
        return tally
    merged: list[Token] = []
    done = 0
    for at, token in enumerate(tokens):
        if at < done or not token.has("unit"):
            continue
        unit = token.under("unit") or ""
        marked = at > 0 and tokens[at - 1].has("marked")
        quantity = (
            quantity_before(tokens, at - marked) or _described(tokens, at) or _single(tokens, at) or _limit(tokens, at)
        )
        if quantity and quantity.first >= done:
            stop = max(quantity.stop, at + 1)
            # "3 placeholders represented by…": the participle names no other thing.
            stop += stop < len(tokens) and not tokens[stop].tags and tokens[stop].text.endswith("ed")
            start, end = tokens[quantity.first].start, tokens[stop - 1].end
            tags = _TAGS if quantity.least else _TAGS | {"capped"}
            amount = Amount(
                token.text, start, end, tags | {"amount.highlights" if marked else f"amount.{unit}"}, quantity
            )
            merged += [*tokens[done : quantity.first], amount]
            done = stop
    return (*merged, *tokens[done:]) if merged else ()


def _described(tokens: tuple[Token, ...], at: int) -> Quantity | None:
    """As in "5 well-argued paragraphs" and "one SQL code block"."""
    for first in range(at - 1, max(at - 4, 0), -1):
        if tokens[first].is_known and not tokens[first].has("detail", "modifier", "language", "format"):
            break
        if quantity := quantity_before(tokens, first):
            # With a few words or lines, an adjective picks out some of them: "at most 3 foreign words".
            is_small = tokens[at].has("unit.words", "unit.characters", "unit.lines", "unit.items")
            return (
                None if is_small and (quantity.most or quantity.least) < _FEW_WORDS else replace(quantity, stop=at + 1)
            )
    return None


def _single(tokens: tuple[Token, ...], at: int) -> Quantity | None:
    """As in "a single sentence" and "a sentence or two"."""
    if at and tokens[at - 1].has("determiner.a") and [token.text for token in tokens[at + 1 : at + 3]] == ["or", "two"]:
        return Quantity(1, 2, at - 1, at + 3)
    if at > 1 and tokens[at - 1].has("single") and tokens[at - 2].has("determiner.a"):
        return Quantity(1, 1, at - 2, at + 1, bare=True)
    return None


def _limit(tokens: tuple[Token, ...], at: int) -> Quantity | None:
    """The unit comes first: "word limit: 100", "max words: 100"."""
    if at > 3 or len(tokens) > at + 9:
        return None
    colon = next((index for index in range(at + 1, min(at + 3, len(tokens))) if tokens[index].has("colon")), None)
    stop = len(tokens) - tokens[-1].has("stop")
    quantity = quantity_before(tokens[:stop], stop)
    label = tokens[: colon or 0]
    if colon is None or quantity is None or quantity.first != colon + 1:
        return None
    if not all(word.has("unit", "bound", "noun.setting.length", "noun.reply", "preposition.of") for word in label):
        return None
    if quantity.bare and len(label) == 1 and label[0].text.isascii() and label[0].text[-1] != "s":
        return None  # "section: 5" says which
    if quantity.bare and any_has(label, "bound.least"):
        return Quantity(quantity.least, None, 0, stop)
    if quantity.bare and any_has(label, "bound.most", "bound_after.most"):
        return Quantity(0, quantity.most, 0, stop)
    return replace(quantity, first=0, stop=stop)


def amounts_in(clause: Clause) -> Iterator[tuple[int, str, Quantity]]:
    """Each amount that the clause demands of the whole reply: its index, its unit, and what is allowed."""
    if not clause.may_have_verb(*_VERBS, "totals") or clause.verb_has("verb.take_in") or _is_under_a_subject(clause):
        return
    last = clause.skip(clause.main.stop, *_LINKS) if clause.at(clause.main.stop, *_LINKS) else clause.main.stop - 1
    for at, token in enumerate(clause.tokens):
        if not isinstance(token, Amount):
            continue
        # "Explain how it works in 3 paragraphs": the amount goes with the telling.
        is_manner = clause.at(at - 1, "preposition.in", "preposition.with") and token.unit in _BLOCKS
        if at > last and not (is_manner and clause.verb_has("verb.tell")):
            continue
        unit = "highlights" if clause.verb_has("verb.highlight") else token.unit
        if unit == "words" and any_has(clause.tokens[at + 1 : at + 5], "bracketed"):
            unit = "placeholders"
        if _measures_whole(clause, at, unit, token.quantity) and (
            allowed := _allowed(clause, at, unit, token.quantity)
        ):
            yield at, unit, allowed


def _is_under_a_subject(clause: Clause) -> bool:
    """As under "Summary:" or "## Tweets", where an amount that names nothing measures that."""
    if clause.scope is not Scope.IMPLIED:
        return False
    label, colon, _ = clause.sentence.text[: clause.tokens[0].start].partition(":")
    return any(map(is_topical, (*clause.sentence.frames[-1:], label if colon else "")))


def _measures_whole(clause: Clause, at: int, unit: str, quantity: Quantity) -> bool:
    if _describes_material(clause, at) or _is_for_each(clause, at):
        return False
    has_bound = any(token.has("bound") and not token.has(*_NO_BOUNDS) for token in clause.tokens[max(at - 3, 0) : at])
    if quantity.bare and has_bound and not (_is_a_ceiling(clause, at) or clause.has("bound.least")):
        return False  # a bound that was not understood
    if unit in ("highlights", "placeholders"):
        return True
    between, tells = clause.tokens[clause.verb or 0 : at], clause.verb_has("verb.tell")
    if any_has(between[:3], "number") and not tells:
        return False  # "three slogans of five words"
    is_of_several = any(map(_is_several, between)) and unit not in ("bullets", "sections")
    if (is_of_several or any_has(between, "noun.part")) and not (tells or clause.at(at - 1, "conjunction.and")):
        return any_has(between[-2:], "comma", "pause") and not any_has(between, "noun.part")
    after = clause.skip(at + 1, "extent", "filler", "only")
    is_of_reply = any_has(clause.tokens[after : after + 4], "noun.reply", "noun.work", "format", "amount")
    if clause.at(after, "preposition.of", "preposition.from") and not is_of_reply:
        return False  # "3 lines of context"
    if unit == "words" and (quantity.most or quantity.least) < _FEW_WORDS:
        return _few_words_are_all(clause, at, after, quantity)
    is_narrowed = clause.scope is Scope.IMPLIED and after < len(clause.tokens) and not clause.tokens[after].is_known
    return not is_narrowed or clause.verb_has("verb.write")


def _describes_material(clause: Clause, at: int) -> bool:
    """The amount picks out something that is already there, or that is asked about."""
    is_named = clause.at(at - 1, "determiner.the", "determiner.every", "pointer", "ordinal", "preposition.about")
    is_relative = at > clause.main.stop and clause.at(clause.main.stop, "subordinator.relative")
    is_topic = any_has(clause.tokens[clause.verb or 0 : at], "preposition.about")
    return (
        (is_named and (clause.at(at - 1, "determiner") or not clause.at(at - 1, "pronoun")))
        # "Replies over 100 words must…"
        or (clause.at(at - 1, "noun.reply") and at in clause.target and clause.at(clause.target.stop, "modal"))
        # "This essay, which has 500 words"
        or (is_relative and any_has(clause.object, "pointer", "passing.mine"))
        # "Tell me about books with over 1000 words"
        or (
            clause.verb_has("verb.tell")
            and clause.at(at - 1, "preposition.with")
            and clause.at(at - 3, "preposition.about")
        )
        or (is_topic and clause.at(at - 1, "determiner"))
        or (clause.scope is Scope.WORK and _points_at_material(clause, at))
    )


def _is_for_each(clause: Clause, at: int) -> bool:
    """As in "two sentences per item". "Per reply" does not count."""
    tokens = enumerate(clause.tokens[: clause.skip(at + 1, "extent") + 1])
    is_apiece = any(token.has("apiece") and not _names_reply(clause, index + 1) for index, token in tokens)
    return is_apiece or (clause.at(at + 1, "preposition.for") and clause.at(at + 2, "determiner.every"))


def _points_at_material(clause: Clause, at: int) -> bool:
    """In "the story in 3 paragraphs below" they are the story's paragraphs."""
    ends = at + 2 == len(clause.tokens) or clause.at(at + 2, "mark", "preposition", "conjunction")
    is_shown = any_has(clause.object, "determiner.the", "pointer")
    return ends and is_shown and clause.at(at + 1, "pointer", "requester")


def _is_several(token: Token) -> bool:
    return isinstance(token, Amount) and token.quantity.most != 1


def _names_reply(clause: Clause, at: int) -> bool:
    return clause.at(clause.skip(at, "determiner", "preposition.of"), "noun.reply", "asker")


def _few_words_are_all(clause: Clause, at: int, after: int, quantity: Quantity) -> bool:
    """They are not in "use 3 words in capitals" or "give me 5 words that rhyme"."""
    if clause.at(after, "preposition.in", "preposition.for"):
        return _names_reply(clause, after + 1) or (clause.at(after + 1, "language") and clause.verb_has("verb.reply"))
    if after < len(clause.tokens) and not clause.at(
        after, "stop", "comma", "pause", "conjunction", "noun.reply", "noun.work"
    ):
        return clause.at(after, "colon", "preposition.about") and clause.at(at - 1, "preposition.in")
    is_object = at in clause.target and len(clause.target) == 1 and not clause.verb_has("verb.reply")
    return not (is_object and quantity.bare and not clause.has("only"))


def _allowed(clause: Clause, at: int, unit: str, quantity: Quantity) -> Quantity | None:
    if quantity.bare:
        if clause.verb_has("verb.exceed"):
            quantity = Quantity(quantity.least + 1, None, 0, 0)
        elif any_has(clause.tokens[:at], "bound.least"):
            quantity = Quantity(quantity.least, None, 0, 0)
        elif _is_a_ceiling(clause, at):
            quantity = Quantity(0, quantity.most, 0, 0)
        elif unit in ("words", "characters") and quantity.least >= _FEW_WORDS:
            quantity = replace(quantity, about=True)  # nobody counts the words of "a 300-word essay"
    if clause.negated or clause.at(at - 1, "negation"):
        return quantity.negated()
    is_prose = unit in ("characters", "words", "sentences", "paragraphs", "lines", "items")
    is_a_part = is_prose and (_has_more_to_it(clause, at) or (clause.verb_has("verb.add") and bool(quantity.least)))
    if is_a_part or (unit in ("highlights", "placeholders") and quantity.bare):
        return replace(quantity, most=None) if quantity.least else None
    return quantity


def _is_a_ceiling(clause: Clause, at: int) -> bool:
    if clause.at(at - 1, "ceiling") or any_has(clause.tokens[:at], "ceiling.noun", "bound.most"):
        return True
    return clause.verb_has("verb.cap") or (clause.verb_has("verb.shape") and clause.at(at - 1, "preposition.to"))


def _has_more_to_it(clause: Clause, at: int) -> bool:
    """The reply holds something else too: "a 50-word summary and a list", "…, then give the code"."""
    if any_has(clause.object, "noun.reply") and not clause.verb_has("verb.add", "verb.write", "verb.give"):
        return False  # the reply itself is measured
    if any_has(clause.tokens, "sequel", "conjunction.also", "continued", "place") or any_has(
        clause.tokens[:at], "ordinal"
    ):
        return True
    if clause.is_one_of_several:
        return True
    joins = (i for i, token in enumerate(clause.tokens) if token.has("conjunction.and"))
    return any(clause.at(i + 1, "determiner.a") and (i > at or at - i < 4) for i in joins) or any(
        isinstance(other, Amount) and other is not clause.tokens[at] and other.unit == "bullets"
        for other in clause.tokens
    )
