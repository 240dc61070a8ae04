"""The providers' prompt caches. Each `read` gives the characters found in the cache, and then writes to it."""

from itertools import accumulate, takewhile

from tests.strict.refusals import INSTRUCTING

CHARACTERS_A_TOKEN = 4
LOOKBACK = 20


def rendered(blocks):
    return [f"<{block.role}>{block.text}" for block in blocks]


class Intervals:
    """OpenAI before GPT-5.6: a breakpoint every 2,048 tokens."""

    step = 2048 * CHARACTERS_A_TOKEN

    def __init__(self):
        self.written = set()

    def read(self, blocks, body):
        text = "".join(rendered(blocks))
        keys = _chained(text[end - self.step : end] for end in range(self.step, len(text) + 1, self.step))
        found = sum(key in self.written for key in keys)
        self.written.update(keys)
        return found * self.step


class Prefix(Intervals):
    """A local server: any common prefix, in pages of 64 tokens."""

    step = 64 * CHARACTERS_A_TOKEN


class _AtBlocks:
    def __init__(self):
        self.written = set()

    def read(self, blocks, body):
        pieces = rendered(blocks)
        keys, ends = _chained(pieces), list(accumulate(map(len, pieces)))
        writes, reads = self.places(blocks, body)
        found = max((ends[place] for place in reads if keys[place] in self.written), default=0)
        self.written.update(keys[place] for place in writes)
        return found


class LastMessage(_AtBlocks):
    """GPT-5.6 and later: one write, after the latest user message, tool result or opening instruction."""

    def places(self, blocks, body):
        opening = len(list(takewhile(lambda block: block.role in INSTRUCTING, blocks)))
        eligible = [place for place, block in enumerate(blocks) if place < opening or block.role in ("user", "tool")]
        return eligible[-1:], eligible


class Markers(_AtBlocks):
    """Anthropic: writes only at a marker, and reads up to 20 blocks back from one."""

    def places(self, blocks, body):
        marks = [place for place, block in enumerate(blocks) if block.marked]
        if body.get("cache_control"):
            marks.append(len(blocks) - 1)
        return marks, [place for mark in marks for place in range(max(0, mark - LOOKBACK + 1), mark + 1)]


def _chained(pieces):
    """For each piece, a key of everything up to its end."""
    return list(accumulate(pieces, lambda key, piece: hash((key, piece)), initial=0))[1:]
