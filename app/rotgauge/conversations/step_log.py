"""Links the requests of an agent that sends no history, but rebuilds one message from its task and its past steps.

    Task: buy a red mug                Task: buy a red mug
    Actions so far:                    Actions so far:
    1. open the shop           ──▶     1. open the shop
                                       2. search for "mug"
    Current page: ...                  Current page: ...

A request goes on from another if it has the same task, and the list of steps grew or slid.
"""

import re

from rotgauge.conversations.difference import common_start
from rotgauge.conversations.phrases import pattern
from rotgauge.model.assembly import StepLog
from rotgauge.model.context import Kind, Message
from rotgauge.model.hashing import combine, digest

_TASK = r"^[#* <]{0,6}%(task)s\**(?:[:>]|$)\**\s{0,20}(.+)"
_HEADING = (
    r"(?:^[#* <]{0,6}|(?<=\. ))%(steps)s(?: \([^)\n]{0,40}\))?\**(?:[:>]|$)\**"
    r"|^(?=[-*# <\[]{0,4}%(step)s[ _]\d+[:.>\])])"
)
_BARE_HEADING = r"^[#* <]{0,6}%(history)s\**(?:[:>]|$)\**"
_END = r"^[ \t]{0,8}(?![-*#</ ]{0,4}%(step)s)(?:</?\w+>|#+ |%(current)s\b|[\w ]{1,40}:$)"
_SEPARATOR = re.compile(r"\n|[;,] | -> ")
_DIGITS = re.compile(r"\d+")
_SCANNED = 40_000
_WIDTH = 2
_MOST_LINES_A_STEP = 16
_MOST_UNHEADED_LINES = 64
"""A list with no heading that grows by more than this is data, as when one question is asked of ever more rows."""


def step_log_of(messages: list[Message]) -> StepLog | None:
    """Reads a request that holds no reply. The task may stand in a message of its own."""
    if not messages:
        return None
    log = messages[-1].fact(_read)
    if len(messages) == 1:
        return log
    return StepLog(combine(messages[0].fact(_read).task, log.task), log.steps, log.headed)


def keys_of(log: StepLog) -> list[int]:
    """Index keys. The second tells apart many parallel runs of one task."""
    return [log.task, combine(log.task, log.steps[: 2 * _WIDTH])]


def shared_steps(before: StepLog, now: StepLog) -> int | None:
    """How many lines of the earlier list go on into the new one, or None if this is not the same run's next request."""
    old, new = _lines(before), _lines(now)
    if before.task != now.task or not new or old == new:
        return None
    if not now.headed and len(new) - len(old) > _MOST_UNHEADED_LINES:
        return None
    if not old:
        return 0 if now.headed and len(new) <= _MOST_LINES_A_STEP else None
    # Only a list with a heading may have lost its first lines.
    for dropped in range(min(len(old), _MOST_LINES_A_STEP) if now.headed else 1):
        kept = old[dropped:]
        shared = common_start(kept, new)
        # The text after the list, such as "What next?", moves down as steps are added.
        after = kept[shared:]
        if len(new) > len(kept) and new[len(new) - len(after) :] == after and (shared or not dropped):
            return shared
        if now.headed and shared and not dropped and len(new) > len(old) and len(after) == 1:
            return shared
    return None


def is_another_run(before: StepLog | None, now: StepLog | None) -> bool:
    """Both have a list of steps, but the task differs or the list started again. Shared images then link nothing."""
    if not (before and now and before.headed and now.headed):
        return False
    return before.task != now.task or 2 * len(now.steps) <= len(before.steps)


def _lines(log: StepLog) -> list[bytes]:
    return [log.steps[at : at + _WIDTH] for at in range(0, len(log.steps), _WIDTH)]


def _read(message: Message) -> StepLog:
    text = "\n".join([b.text for b in message.blocks if b.kind is Kind.TEXT or b.pasted])[:_SCANNED]
    label, heading = pattern(_TASK).search(text), pattern(_HEADING).search(text)
    if label and not heading:
        heading = pattern(_BARE_HEADING).search(text)
    start = heading.end() if heading else label.end() if label else len(text.partition("\n")[0])
    if label:
        in_same_line = heading and label.start(1) < heading.start() < label.end()
        task = text[label.start(1) : heading.start()] if heading and in_same_line else label[1]
    else:  # a step counter may stand before the list
        task = _DIGITS.sub("", text[: heading.start()]) if heading else text[:start]
    end = pattern(_END).search(text, start) if heading else None
    pieces = (piece.strip(" \t\r-*()[]'\".") for piece in _SEPARATOR.split(text[start : end.start() if end else None]))
    lines = [piece for piece in pieces if piece and not pattern("%(nothing)s").fullmatch(piece)]
    steps = b"".join([digest(line).to_bytes(8)[-_WIDTH:] for line in lines])
    return StepLog(combine("task", task.strip()), steps, heading is not None)
