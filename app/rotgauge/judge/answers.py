"""Finds the JSON in the judge's answer, and finds its quotes in the text that it was given."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from msgspec import Struct

from rotgauge.judge.prompts import Task

MOST_ITEMS = 150
_LONGEST_QUOTE = 1000
_MOST_STARTS = 200
_KEYS = {
    "rules": ("rules", "check"),
    "conflicts": ("conflicts", "first"),
    "reply": ("faults", "source"),
    "summary": ("faults", "source"),
}
"""For each task, the key of the answer's list, and a key that each of its items has."""
_DECORATION = r"""\s*_`"'“”„‘’«»\\"""


class Quote(Struct, frozen=True, order=True):
    """Words that the judge quoted, as they stand in one of the texts that were searched."""

    source: int
    """The index of that text."""
    offset: int
    text: str


def items_in(answer: str, task: Task) -> list[Any] | None:
    """The items that an answer lists. It may have code fences and prose around its JSON. None if it has no list."""
    lists = list(_lists(answer.rpartition("</think>")[2], *_KEYS[task]))
    return [item for listed in lists for item in listed][:MOST_ITEMS] if lists else None


def _lists(answer: str, list_key: str, item_key: str) -> Iterator[list[Any]]:
    decoder, end = json.JSONDecoder(strict=False), 0
    for start in islice(re.finditer(r"[{\[]", answer), MOST_ITEMS + _MOST_STARTS):
        if start.start() < end:
            continue
        try:
            value, end = decoder.raw_decode(answer, start.start())
        except (ValueError, RecursionError):
            continue
        if isinstance(value, dict):
            # A whole item inside a list that was cut off still counts.
            value = [value] if item_key in value else value.get(list_key) if value else []
        if isinstance(value, list) and all(isinstance(item, dict | list) for item in value):
            yield value


def locate(quote: object, texts: Sequence[str]) -> Quote | None:
    """Finds a quote, ignoring case, spacing, emphasis and the style of quotation marks."""
    if not isinstance(quote, str) or len(quote) > _LONGEST_QUOTE:
        return None
    words = re.findall(rf"[^{_DECORATION}]+", quote.strip().rstrip(".!"))
    # One word proves nothing, except in a script that has no spaces.
    if not words or (len(words) < 2 and (quote.isascii() or len(quote) < 4)):
        return None
    spaced = rf"[{_DECORATION}]{{1,40}}".join(map(re.escape, words))
    pattern = re.compile(rf"[*`\"]{{0,3}}(?<![a-z]){spaced}(?![a-z])[*`\"]{{0,3}}[.!]?", re.IGNORECASE)
    for index, text in enumerate(texts):
        if found := pattern.search(text):
            return Quote(index, found.start(), found[0])
    return None


def overlap(one: str, other: str) -> bool:
    """Whether one quote is part of the other."""
    first, second = one.rstrip(".!"), other.rstrip(".!")
    return first in second or second in first
