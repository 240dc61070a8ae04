"""Reads how many of something are meant: "at least three", "3-5", "between 2 and 4", "100 words or fewer"."""

import re
from collections.abc import Sequence

from msgspec import Struct

from rotgauge.rules.grammar.tokens import Token, is_at

_GROUPED = re.compile(r"\d{1,3}(?:[.,]\d{3})+")
_LONGEST_NUMBER = 5


class Quantity(Struct, frozen=True):
    """A range of counts, and the tokens that state it."""

    least: int
    most: int | None
    first: int
    """The index of its first token."""
    stop: int
    """The first token after the counted noun, and after a bound that follows it."""
    about: bool = False
    bare: bool = False
    """It is a number alone, with no word such as "exactly" or "at most"."""

    def negated(self) -> "Quantity | None":
        """What "never more than 5" leaves. None if that is not one range."""
        if self.most is None:
            return Quantity(0, self.least - 1, self.first, self.stop) if self.least else None
        return None if self.least else Quantity(self.most + 1, None, self.first, self.stop)


def quantity_before(tokens: Sequence[Token], noun: int) -> Quantity | None:
    """The quantity that counts the token at this index."""
    at = noun - 1
    while noun - at < 3 and is_at(tokens, at, "count_filler") and not is_at(tokens, at, "number"):
        at -= 1
    inner = tokens[at] if is_at(tokens, at, "bound_after") or (at >= 0 and tokens[at].text == "+") else None
    if (number := _number_ending(tokens, at - (inner is not None))) is None:
        return None
    high, first = number
    low = high
    if (start := _range_start(tokens, first)) and start[0] < high:
        low, first = start
    bound, about, first = _bound_before(tokens, first)
    stop = noun + 1
    if inner is not None:
        bound = inner.under("bound_after") or "least"
    elif bound is None:
        after = stop + is_at(tokens, stop, "comma", "count_filler")
        if is_at(tokens, after, "bound_after") and not is_at(tokens, after + 1, "number"):
            bound, stop = tokens[after].under("bound_after"), after + 1
    if bound in ("least", "over"):
        return Quantity(low + (bound == "over"), None, first, stop, about)
    if bound in ("most", "under"):
        return Quantity(0, max(high - (bound == "under"), 0), first, stop, about)
    return Quantity(low, high, first, stop, about or bound == "about", bound is None and low == high and not about)


def _bound_before(tokens: Sequence[Token], first: int) -> tuple[str | None, bool, int]:
    """The bound before a number ("at most"), whether it is approximate, and where those words begin."""
    bound, about = None, False
    for _ in range(3):
        # In "the text above in 3 sentences" the word shows where the text is.
        linked = is_at(tokens, first - 1, "bound_link") and not is_at(tokens, first - 2, "pointer", "requester")
        linked = linked and is_at(tokens, first - 2, "bound")
        if is_at(tokens, first - 1 - linked, "bound"):
            first -= 1 + linked
            about |= tokens[first].has("bound.about")
            bound = bound if tokens[first].has("bound.about") else tokens[first].under("bound")
    if bound is None and is_at(tokens, first - 1, "approximately_unless_topic"):
        return None, True, first - 1
    return bound, about, first


def _range_start(tokens: Sequence[Token], first: int) -> tuple[int, int] | None:
    """The lower number of a range whose upper number begins here, and where the range begins."""
    if first < 1:
        return None
    link = tokens[first - 1]
    if link.has("number"):  # a hyphen is no token
        number = _number_ending(tokens, first - 1)
    elif link.has("range.link", "conjunction.and") or link.text in ("–", "—", "-", "~"):
        number = _number_ending(tokens, first - 2)
    elif link.has("comma"):  # "two, three sentences"
        number, upper = _number_ending(tokens, first - 2), _number_ending(tokens, first)
        number = number if number and upper and upper[0] == number[0] + 1 else None
    else:
        return None
    if number is None:
        return None
    opened = is_at(tokens, number[1] - 1, "range.open")
    return None if link.has("conjunction.and") and not opened else (number[0], number[1] - opened)


def _number_ending(tokens: Sequence[Token], last: int) -> tuple[int, int] | None:
    """The value of the number that ends at this index, and the index where it begins."""
    if not is_at(tokens, last, "number"):
        return None
    text = tokens[last].text
    if text[0].isdigit():
        before = tokens[last - 1]
        if last and len(text) == 3 and text == "000" and before.text.isdecimal():
            return int(before.text + text), last - 1
        return (int(re.sub("[.,]", "", text)), last) if text.isdecimal() or _GROUPED.fullmatch(text) else None
    for first in range(max(last - _LONGEST_NUMBER + 1, 0), last + 1):
        if (value := _spelled(tokens[first : last + 1])) is not None:
            return value, first - (value >= 100 and is_at(tokens, first - 1, "determiner.a"))
    return None


def _spelled(words: Sequence[Token]) -> int | None:
    """None unless the words make one number, as "two hundred and fifty" does and "two three" does not."""
    total, room = 0, 10_000
    for word in words:
        if word.has("conjunction.and") and total and room >= 100:
            continue
        name = word.under("number")
        if name is None or not name.isdecimal():
            return None
        value = int(name)
        if value in (100, 1000) and 0 < total < 20:
            total, room = total * value, value
        elif value < room:
            total, room = total + value, 1000 if value >= 1000 else 100 if value >= 100 else 10 if value >= 20 else 0
        else:
            return None
    return total
