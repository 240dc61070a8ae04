"""An excerpt in the form of its original, with the note that says how to get the rest."""

from rotgauge.remedies.excerpts import data, lines
from rotgauge.remedies.excerpts.choosing import Terms


def excerpt(text: str, room: int, terms: Terms, handle: str) -> str:
    """About `room` characters, and as many again for the rows that hold one of the terms."""
    count = text.count("\n") + (not text.endswith("\n"))
    size = f"{count:,} lines, {len(text):,} characters" if count > 1 else f"{len(text):,} characters"
    part = ", or a part with --lines FIRST-LAST" if count > 1 else ""
    note = f"Trimmed from {size}. Get all of it with `rotgauge fetch {handle}`{part}."
    return data.shortened(text, room, terms, note) or lines.shortened(text, room, terms, note)
