"""A fleet's requests: coding agents that take turns, among image agents with a wrong slice and one-shot requests."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from bench.speed.traffic import BYTES_PER_TOKEN, CODER, Texts, Traffic, body_of, encode

RULE_FILES = 8
IMAGE_LIMIT = 3
WRONG_SLICES = r'truncations_total{.*kind="newest_image"'
"""The series that counts the images which the image agents lose."""
GROUP = 10
"""For this many coding agents there is one image agent, and there are two one-shot requests."""


class Request(NamedTuple):
    agent: str
    body: bytes


class Fleet:
    """Iterates rounds, in each of which every conversation takes its next turn. The same seed gives the same bytes."""

    def __init__(self, texts: Texts, size: int, *, tokens: int = 100_000, seed: int = 1) -> None:
        self._texts = texts
        self._seeds = itertools.count(seed * 10**9)
        self._small = Traffic(texts, next(self._seeds) + 10**8)
        self._coders = [self._coder(number, tokens) for number in range(size)]
        self._browsers = [self._browser() for _ in range(0, size, GROUP)]

    @property
    def wrong_slices(self) -> int:
        """How many conversations lose their newest image, from round `IMAGE_LIMIT + 1` on."""
        return len(self._browsers)

    def round(self) -> Iterator[Request]:
        for number, coder in enumerate(self._coders):
            yield Request("coder", next(coder))
            if number % GROUP == 0:
                yield Request("browser", next(self._browsers[number // GROUP]))
                yield from (Request("one-shot", body) for body in self._small.chats(2, turns=1, width=2))

    def one_by_one(self, turns: int) -> Iterator[Request]:
        """That many turns of each coding agent alone."""
        return (Request("coder", body) for coder in self._coders for body in itertools.islice(coder, turns))

    def rounds(self, count: int) -> Iterator[Request]:
        for _ in range(count):
            yield from self.round()

    def _coder(self, number: int, tokens: int) -> Iterator[bytes]:
        """Arrives with that many tokens of recorded tool calls and results, under a project's rule file."""
        rules = self._texts.rule_files[number % RULE_FILES * len(self._texts.rule_files) // RULE_FILES]
        messages = [encode({"role": "system", "content": rules}), encode({"role": "user", "content": self._words(600)})]
        size = sum(map(len, messages))
        while size < tokens * BYTES_PER_TOKEN:
            messages += self._step(next(self._seeds))
            size += len(messages[-2]) + len(messages[-1])
        while True:
            seed = next(self._seeds)
            yield body_of(messages, seed, tools=self._texts.coding_tools, user=CODER)
            messages += self._step(seed)

    def _step(self, seed: int) -> list[bytes]:
        return [encode(message) for message in self._texts.coding_step(seed)]

    def _browser(self) -> Iterator[bytes]:
        """Takes a screenshot each turn, and sends the first few where it meant the last."""
        prompt = {"role": "system", "content": "You operate a web browser from screenshots."}
        messages = [
            encode(prompt),
            encode({"role": "user", "content": f"Task {next(self._seeds)}: {self._words(120)}"}),
        ]
        for step in itertools.count():
            seed = next(self._seeds)
            parts: list[dict] = [{"type": "text", "text": f"Observation {step + 1}: here is the screenshot."}]
            if step < IMAGE_LIMIT:
                parts.append({"type": "image_url", "image_url": {"url": self._texts.image(seed)}})
            messages.append(encode({"role": "user", "content": parts}))
            yield body_of(messages, seed)
            messages.append(encode(self._texts.reply(seed)))

    def _words(self, size: int) -> str:
        return self._texts.cut("user", size, next(self._seeds))
