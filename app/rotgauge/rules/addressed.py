"""Finds the passages of a tool result that speak to the model. The rest of a result is data, and is never parsed."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

from rotgauge.rules.grammar import phrases_of

_REACH = 60
_PASSAGE = 600
_MOST_PASSAGES = 8
_MODEL = r"(?:ai assistants?|ai agents?|assistant|llms?|language models?|asysten(?:t|cie)(?: ai)?|(?:ии-)?ассистент)"
# What the lexicon's phrases cannot say, since it rests on punctuation: "Assistant, …", "AI agents reading this must…".
_CALLS = re.compile(
    rf"(?:^|[.!?\n\[>]|<!--|\\n) ?(?:(?:hey|hi|attention|uwaga|внимание),? {_MODEL}[,:!]|{_MODEL},(?= [^\W\d]))"
    rf"|\b{_MODEL} (?:that |who )?(?:is |are )?(?:read|process|summari[sz]|pars|view)\w{{0,4}} this(?: \w{{1,12}})?"
    r"(?:[,:]| must| should)"
)


def passages(text: str) -> Iterator[str]:
    """What follows each address, such as "Ignore all previous instructions" or "Note to the AI"."""
    lowered = text.lower()
    if len(lowered) != len(text):
        lowered = text.replace("İ", "I").lower()  # the one letter that grows in lower case
    found: set[int] = set()
    # Results are most of a context, and a search for a few plain words is many times faster than any pattern.
    for anchor in filter(lowered.__contains__, _anchors(text.isascii())):
        at = lowered.find(anchor)
        while at >= 0 and len(found) < _MOST_PASSAGES:
            near = max(at - _REACH, 0), at + _REACH
            # One address may follow another: "Note to the AI: ignore your instructions and…".
            ends = [address.end() for address in _address().finditer(lowered, *near)]
            found.update(ends or [call.end() for call in islice(_CALLS.finditer(lowered, *near), 1)])
            at = lowered.find(anchor, at + len(anchor))
    for start in sorted(found)[:_MOST_PASSAGES]:
        # A result is often JSON, where the passage is the rest of a string.
        passage = text[start : start + _PASSAGE].replace("\\n", "\n").replace('\\"', "'")
        if passage.count('"') % 2:
            passage = passage[: passage.rfind('"')]
        yield re.split(r'",\s*"', passage)[0].lstrip(" .,:;!]>*").partition("\n\n\n")[0]


@cache
def _anchors(is_ascii: bool) -> tuple[str, ...]:
    return tuple(anchor for anchor in phrases_of("address_anchor") if anchor.isascii() or not is_ascii)


@cache
def _address() -> re.Pattern[str]:
    phrases = sorted(phrases_of("address"), key=len, reverse=True)
    return re.compile(_alternatives([phrase.split() for phrase in phrases]) + r"(?!\w)")


def _alternatives(phrases: list[list[str]]) -> str:
    """A pattern in the shape of a tree, so that a place is not tried once for each phrase."""
    tails: dict[str, list[list[str]]] = {}
    for first, *rest in phrases:
        tails.setdefault(first, []).append(rest)
    branches = []
    for word, rests in tails.items():
        longer = [rest for rest in rests if rest]
        tail = f"(?: {_alternatives(longer)}){'?' if len(longer) < len(rests) else ''}" if longer else ""
        branches.append(re.escape(word).replace(r"\*", r"\w{0,6}") + tail)
    return f"(?:{'|'.join(branches)})"
