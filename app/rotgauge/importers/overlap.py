"""A conversation saved before and after a compaction holds the kept messages twice, though they were said once."""

from rotgauge.importers.importer import Exchange
from rotgauge.model.hashing import digest

SHORTEST_SIGN = 300
"""The bytes of a response, framing included, below which two runs could have given it by chance."""


class Overlap:
    """Follows unrolled records, and knows the opening replies of one that the record before it ended with."""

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
            is_tail = len(body) >= SHORTEST_SIGN and reply in before and reply != before[0]
            self._kept = before[before.index(reply) :] if is_tail else []
        place = len(self._replies)
        self._replies.append(reply)
        if not body or self._kept[place : place + 1] != [reply]:
            self._kept = []
        return bool(self._kept)
