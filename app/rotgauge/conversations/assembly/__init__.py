"""Finds mistakes in how an agent put a request together.

The next request should be the last one, plus its reply, plus something new, less something old. `difference` says how
it departs from that, and the modules here name the mistake for messages and for attachments.
"""

from collections.abc import Sequence

from msgspec import structs

from rotgauge.conversations.assembly import attachments, essentials, messages, slots
from rotgauge.conversations.assembly.request import Request
from rotgauge.conversations.linker import Link
from rotgauge.model.assembly import Assembly, Fault, Mistake
from rotgauge.model.turn import Turn

__all__ = ["review"]

_ONCE_A_QUESTION = (Mistake.FROZEN_HISTORY, Mistake.QUESTION_TWICE, Mistake.PROMPT_TWICE, Mistake.HISTORY_LAGS)
"""These show only when the user speaks, so the tool calls between two questions do not end their streak."""


def review(link: Link, turn: Turn) -> tuple[Assembly, tuple[Fault, ...]]:
    """Returns what to store for the next turn, and this turn's faults. `turn` needs its images and its compaction."""
    request = Request(link, turn)
    assembly, suspected = attachments.follow(request)
    suspected += slots.faults(request)
    if not link.after_gap:
        suspected += essentials.faults(request)
        if not turn.partial:
            suspected += messages.faults(request)
    streaks = _streaks(request, suspected)
    faults = tuple([fault for fault in suspected if streaks[fault.mistake, fault.subject] >= fault.needs])
    stored = tuple([(*key, turns) for key, turns in streaks.items()])
    return structs.replace(assembly, streaks=stored, branches=messages.branches(request)), faults


def _streaks(request: Request, suspected: Sequence[Fault]) -> dict[tuple[Mistake, int], int]:
    earlier = {(mistake, subject): turns for mistake, subject, turns in request.before.streaks}
    waiting = {} if request.is_new_request else {k: n for k, n in earlier.items() if k[0] in _ONCE_A_QUESTION}
    return waiting | {(f.mistake, f.subject): earlier.get((f.mistake, f.subject), 0) + 1 for f in suspected}
