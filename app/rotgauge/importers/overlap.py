"""Avoids counting a reply twice when a conversation was saved both before and after a compaction."""

from rotgauge.importers.importer import Exchange
from rotgauge.model.hashing import digest

MIN_DISTINCTIVE_BYTES = 300
"""A response with fewer bytes than this could be the same in two separate runs by chance."""


class Overlap:
    """Detects the replies at the start of an unrolled record that the previous record ended with."""

    def __init__(self) -> None:
        self._source: str | None = None
        self._replies: list[int] = []
        self._kept: list[int] = []

    def repeats(self, exchange: Exchange) -> bool:
        body = exchange.answer.body if exchange.answer else b""
        reply = digest(body)
        if exchange.call.source != self._source:
            before, self._source, self._replies = self._replies, exchange.call.source, []
            # A record that starts as the last one did is another run, or the same one again.
            is_tail = len(body) >= MIN_DISTINCTIVE_BYTES and reply in before and reply != before[0]
            self._kept = before[before.index(reply) :] if is_tail else []
        place = len(self._replies)
        self._replies.append(reply)
        if not body or self._kept[place : place + 1] != [reply]:
            self._kept = []
        return bool(self._kept)
