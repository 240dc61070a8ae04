"""What an agent did in its latest turns, kept as hashes so that a loop or a change shows across a compaction.

These values are stored at every capture level. They hold no text, and each new field needs a default.
"""

from msgspec import Struct


class Exchange(Struct, frozen=True, array_like=True, gc=False):
    """The calls of one reply, with their results."""

    key: int
    exempt: bool = False
    """It is polling, or `repeated-failure` has reported it, so a cycle that holds it is not reported."""
    bare: bool = False
    """Its results only acknowledge the calls, as "OK" does, so they would not show progress."""


class Activity(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An agent's latest steps, languages and failures, as one turn passes them to the next."""

    exchanges: tuple[Exchange, ...] = ()
    """Since the user last spoke, oldest first."""
    awaited: int = 0
    """A hash of the last reply's calls, whose results the next request should bring."""
    request: int = 0
    """A hash of the user's latest words."""
    changes: dict[int, int] = {}
    """For each successful call that changed something, the `request` that it served; 0 once it was made twice."""
    summarised_at: int = 0
    summary: int = 0
    """The turn of the latest summary, and a hash of its text."""
    user_languages: tuple[str, ...] = ()
    """ISO 639-1 codes, the likeliest first. A short message may be in any of several related languages."""
    reply_language: str | None = None
    """Of the latest reply that was long enough to tell."""
    left_language: bool = False
    """`language-changed` has reported `reply_language`."""
