"""Limits the cardinality of metric labels, since clients choose the names of agents and models.

After four times `max_label_values` pairs, a new pair counts under its agent with `model="other"`. A name is cut to 100
characters and masked if it looks like a key; an empty one is `unknown`.
"""

from bisect import bisect_right
from collections.abc import Iterable
from http import HTTPStatus

from rotgauge.privacy import mask, printable

OTHER = "other"
UNKNOWN = "unknown"
MAX_NAME = 100
PAIRS_PER_VALUE = 4
"""Agents times models would be thousands of pairs, each with about a hundred series."""

BANDS = ("0-2k", "2k-8k", "8k-32k", "32k-64k", "64k-128k", "128k-256k", "256k+")
_BAND_STARTS = (2_000, 8_000, 32_000, 64_000, 128_000, 256_000)
# Beside the standard ones: a client that left, Cloudflare's errors, and Anthropic's 529.
_STATUSES = {int(status): str(int(status)) for status in (*HTTPStatus, 499, *range(520, 531))}


def band(tokens: int) -> str:
    return BANDS[bisect_right(_BAND_STARTS, tokens)]


def status_label(status: int) -> str:
    return _STATUSES.get(status, OTHER)


def name_label(name: str) -> str:
    # Cut generously before masking, so that a key is still whole when it is looked for.
    return printable(mask(name[: 10 * MAX_NAME]))[:MAX_NAME].strip() or UNKNOWN


class LabelLimiter:
    """Gives the first agents and models that are seen their own label values, and the rest `other`.

    A value is never taken back, since its counters would reset.
    """

    def __init__(self, limit: int, configured_agents: Iterable[str]) -> None:
        self._limit = limit
        self._configured = frozenset(map(name_label, configured_agents))
        self._agents: set[str] = set()
        self._models: set[str] = set()
        self._pairs: set[tuple[str, str]] = set()

    def labels(self, agent: str, model: str) -> tuple[str, str]:
        agent, model = name_label(agent), name_label(model)
        if agent not in self._configured:
            agent = self._admit(agent, self._agents)
        if (agent, model) not in self._pairs:
            full = len(self._pairs) >= self._limit * PAIRS_PER_VALUE
            model = OTHER if full else self._admit(model, self._models)
            self._pairs.add((agent, model))
        return agent, model

    def _adopt(self, agent: str, model: str) -> None:
        """Takes in a pair that another process has given out."""
        self._pairs.add((agent, model))
        self._agents |= {agent} - self._configured - {OTHER}
        self._models |= {model} - {OTHER}

    def _admit(self, name: str, known: set[str]) -> str:
        if name != OTHER and len(known) < self._limit:
            known.add(name)
        return name if name in known else OTHER
