"""Reads the text that chooses one side of a comparison, such as `model=gpt-4o,since=7d`.

Of conversations that release 0.1.0 stored, a side has about 1,000 turns, with no version or cost.
"""

import re

from msgspec import Struct

from rotgauge.settings import values

_KEYS = ("version", "model", "agent", "since", "until")
_VERSION = re.compile(r"[0-9a-f]{8}")
_NEXT_PAIR = re.compile(r"[,\s]+(?=\w+=)")


class SelectionError(ValueError):
    """Its message tells the user what to write."""


class Selection(Struct, frozen=True, kw_only=True):
    """Which stored conversations to take. None matches all, and the times are those at which they began."""

    version: str | None = None
    model: str | None = None
    agent: str | None = None
    since: float | None = None
    until: float | None = None

    @classmethod
    def parse(cls, text: str, agent: str | None = None) -> "Selection":
        """`text` is a prompt version, or KEY=VALUE pairs. `agent` applies unless it names another."""
        text = text.strip()
        given: dict[str, str] = {}
        for pair in _NEXT_PAIR.split(f"version={text}" if _VERSION.fullmatch(text) else text):
            key, _, value = pair.partition("=")
            if key not in _KEYS or not value or key in given:
                raise SelectionError(
                    f"Cannot read {text[:100]!r}. Give a prompt version, or KEY=VALUE pairs as in "
                    f"model=gpt-4o,since=7d. The keys are {', '.join(_KEYS)}, each at most once."
                )
            given[key] = value
        if "version" in given and not _VERSION.fullmatch(given["version"]):
            raise SelectionError(f"A prompt version is eight hexadecimal digits, not {given['version'][:100]!r}.")
        if short := [key for key in ("since", "until") if re.fullmatch(r"\d{1,4}", given.get(key, ""))]:
            raise SelectionError(f"`{short[0]}` needs a unit, as in 7d, or a whole date.")
        try:
            since, until = (values.moment(key, given[key]) if key in given else None for key in ("since", "until"))
        except ValueError as error:
            raise SelectionError(str(error)) from None
        return cls(
            version=given.get("version"),
            model=given.get("model"),
            agent=given.get("agent", agent),
            since=since,
            until=until,
        )
