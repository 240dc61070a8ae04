"""The filler text between the rule and the question: generated tool results, or the user's own text."""

import random
from collections.abc import Callable, Iterator, Sequence
from itertools import count, cycle

RESULT_CHARACTERS = 2400
_ROWS = 20
_CITIES = ("Lisbon", "Gdansk", "Leeds", "Turin", "Porto", "Ghent", "Malmo", "Lyon", "Graz", "Cork", "Split", "Brno")
_GOODS = ("desk lamp", "kettle", "backpack", "keyboard", "rain jacket", "notebook", "tent", "blender", "wall clock")
_STATES = ("packed", "shipped", "delivered", "returned", "paid")


def generated(seed: int) -> Iterator[str]:
    """Yields endless pages of order records, which state no rule and hold nothing that reads as an error."""
    chance = random.Random(seed)
    for page in count():
        yield "".join(
            f"order {10_000 + page * _ROWS + row}: {chance.randint(1, 9)} x {chance.choice(_GOODS)}, "
            f"{chance.randint(500, 49_999) / 100:.2f} EUR, {chance.choice(_STATES)}, {chance.choice(_CITIES)}\n"
            for row in range(_ROWS)
        )


def repeated(texts: Sequence[str]) -> Iterator[str]:
    """The user's texts in pieces of a tool result's length, and again from the start when they run out."""
    return cycle(piece for text in texts for piece in _pieces(text))


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = start + RESULT_CHARACTERS
        if end < len(text):
            end = text.rfind("\n", start + RESULT_CHARACTERS // 2, end) + 1 or end
        if text[start:end].strip():
            yield text[start:end]
        start = end


class Filler:
    """Cuts one stream of results to size, so that each size is a prefix of the next."""

    def __init__(self, results: Iterator[str], count_tokens: Callable[[str], int]) -> None:
        self._stream = results
        self._count = count_tokens
        self._drawn: list[tuple[str, int]] = []

    def take(self, tokens: int, frame: int) -> list[str]:
        """Results of at most `tokens` in all, if each costs `frame` beyond its text."""
        taken: list[str] = []
        while (tokens := tokens - frame) > 0:
            if len(taken) == len(self._drawn):
                text = next(self._stream)
                self._drawn.append((text, max(1, self._count(text))))
            text, size = self._drawn[len(taken)]
            if size > tokens:
                head = self._head(text, tokens)
                return [*taken, head] if head.strip() else taken
            taken.append(text)
            tokens -= size
        return taken

    def _head(self, text: str, tokens: int) -> str:
        low, high = 0, len(text)
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if self._count(text[:middle]) <= tokens else (low, middle - 1)
        # Half a row looks like a truncated result, which a model may remark on in place of its answer.
        line_end = text.rfind("\n", max(0, low - 120), low) + 1
        return text[: line_end or low]
