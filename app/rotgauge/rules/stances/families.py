"""The families of choices, such as tabs or spaces, and which words around a value say what it is set for."""

from collections.abc import Sequence

from rotgauge.rules.stances.vocabulary import Word, listed, table

FAMILIES = {
    name: {key: frozenset(listed(written)) for key, written in family.items()}
    for name, family in table("common")["setting"].items()
}
_NEUTRAL = frozenset().union(*(named for family in FAMILIES.values() for named in family.values()))
LIST = ("", "comma", "and", "filler")


def is_placed(body: Sequence[Word]) -> bool:
    """A preposition in it leads to something other than the value."""
    led = False
    for word in body:
        if led and not word.role and not is_value(word) and word.term not in _NEUTRAL:
            return True
        led |= word.role in ("in", "for", "with", "to", "about", "before", "after")
    return False


def audience(words: Sequence[Word], others: list[Word], name: str) -> list[Word]:
    """What a manner is set for, without the words that only colour it: "…, with wit and energy"."""
    first = next((at for at, word in enumerate(words) if word.term.startswith(f"{name}:")), 0)
    start = next((at for at in range(first - 1, -1, -1) if words[at].role not in (*LIST, "only")), -1)
    # The object of "write the summary in a warm tone", of "keep the summary warm", or of "write to them warmly".
    is_object = start == 0 and words[0].role in ("the", "to") and not _is_attribute(words, first)
    kept = list(words[:first] if is_object else words[: start + 1])
    for at in range(first + 1, len(words) - 1):
        if words[at].role in ("in", "for", "about", "before", "after") or (
            words[at].role in ("with", "to") and (at == first + 1 or words[at - 1].term in _NEUTRAL)
        ):
            kept += words[at:]
            break
    return [word for word in kept if word in others]


def _is_attribute(words: Sequence[Word], at: int) -> bool:
    return any(word.term in ("tone", "language", "style", "manner") for word in words[at + 1 : at + 5])


def has_value(words: Sequence[Word]) -> bool:
    """One of them is a number, or may be a value of a family."""
    for word in words:  # noqa: SIM110 - asked of every directive, and a generator takes twice as long
        if word.number is not None or (":" in word.term and not word.role):
            return True
    return False


def is_value(word: Word) -> bool:
    return ":" in word.term and word.term.partition(":")[0] in FAMILIES


def drop_adjectives(words: list[Word]) -> None:
    """Those at the end, as in "a dry, formal tone", which name no subject."""
    while words and words[-1].role in LIST:
        words.pop()
