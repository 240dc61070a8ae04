"""Shortens a large tool result for `trim`, to its start, end and errors, and the rows that a question names."""

from rotgauge.remedies.excerpts import data, lines
from rotgauge.remedies.excerpts.choosing import Terms


def excerpt(text: str, room: int, terms: Terms, handle: str) -> str:
    """The excerpt, with a note that says how to fetch the rest.

    It has about `room` characters, and as many again for the rows that hold one of the terms.
    """
    count = text.count("\n") + (not text.endswith("\n"))
    size = f"{count:,} lines, {len(text):,} characters" if count > 1 else f"{len(text):,} characters"
    part = ", or a part with --lines FIRST-LAST" if count > 1 else ""
    note = f"Trimmed from {size}. Get all of it with `rotgauge fetch {handle}`{part}."
    return data.shortened(text, room, terms, note) or lines.shortened(text, room, terms, note)
