"""An edit early in the context invalidates the provider's prompt cache from there on. It is a warning if it recurs.

Why it matters: everything after the edit is read again at full price, and the reply starts later.

Fix: keep the instructions, tools and old messages the same from turn to turn. Put what changes, such as the time, at
the end, and drop history in batches.

Not reported: a moved cache marker, dropped reasoning, a note on the last input, a branch or a summary. Making room for
newer images is only `info`.
"""

from collections.abc import Iterator

from rotgauge.model.context import Role
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    edit, limits = turn.prefix_edit, settings.checks
    if edit is None:
        return
    entry = None if edit.entry is None else turn.entries[edit.entry]
    if entry is None:
        place, what, fix = "tools", "The tool definitions changed", "Send the same tools in the same order every turn."
    elif entry.message.role in (Role.SYSTEM, Role.DEVELOPER):
        place, what = "instructions", "The instructions changed"
        fix = "Keep the instructions the same, and put what changes, such as the time, after the history."
    else:
        place, what = "history", f"The history changed {entry.start:,} tokens into the context"
        fix = "Leave old messages as they are, or drop and mask them in batches, so that most turns only append."
    breaks = sum(turn.number - number < limits.cache_break_turns for number in turn.edited_at)
    recurs = breaks >= limits.cache_breaks and not edit.for_images
    how_often = f" That happened on {breaks} of the last {min(limits.cache_break_turns, turn.number)} turns."
    # An edit that masks or drops history voids more than is left to be read.
    unread = min(edit.voided, turn.tokens.estimated - (entry.start if entry else 0))
    yield Finding(
        Code.CACHE_PREFIX_BROKEN,
        Severity.WARNING if recurs else Severity.INFO,
        f"{what}, so about {unread:,} tokens cannot be read from the prompt cache.{how_often if recurs else ''}",
        "Drop old images several at a time, so that most turns only append." if edit.for_images else fix,
        () if entry is None else (Evidence(entry.item),),
        subject=place,
        tokens=unread,
    )
