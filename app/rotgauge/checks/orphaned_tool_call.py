"""A tool call has no result, or a result has no call.

Why it matters: most providers refuse this request and every later one. The others leave the model to guess.

Fix: cut the history only between whole exchanges, and give an interrupted call a result that says so.

Not reported: history that the provider holds, tools that it runs itself, a call that ends the request, or a history
with an item of an unknown type.
"""

from collections.abc import Iterator, Sequence

from rotgauge.checks.wording import counted
from rotgauge.model.context import Context, Kind, Message, Role, facts_of, found_in
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.size import stretches_of
from rotgauge.model.stored_prefix import has_stored_prefix
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_SHOWN = 3
_FIX = "Cut the history only between whole exchanges, and give an interrupted call a result that says so."
# Whether it is a call, its id, and its tool.
_Half = tuple[bool, str, str | None]


def prepare(context: Context) -> None:
    for message in context.messages:
        message.fact(_halves)


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    stretches = stretches_of(turn.entries)
    left = _unpaired([(s.start + at, half) for s in stretches for at, half in s.packed_fact(_unpaired_in)])
    if not left:
        return
    calls = [(index, call_id, name) for index, (is_call, call_id, name) in left if is_call]
    results = [(index, call_id, name) for index, (is_call, call_id, name) in left if not is_call]
    if results:
        # A second result for one call has a call all the same.
        placed = [(s.start + at, half) for s in stretches for at, half in s.packed_fact(_placed)]
        first = {half[1]: n for n, half in reversed(placed) if half[0]}
        results = [result for result in results if first.get(result[1], len(turn.entries)) > result[0]]
    if calls:
        backwards = reversed(range(len(turn.entries)))
        last_input = next((n for n in backwards if turn.entries[n].message.role is not Role.ASSISTANT), -1)
        calls = [call for call in calls if call[0] < last_input and turn.entries[call[0]].item is not None]
    if found_in(stretches, _has_unknown_type):
        return  # it may be the missing half
    is_held = turn.context.is_continuation or has_stored_prefix(turn.context)
    if results and (is_held or found_in(stretches, _is_reference)):
        results = []
    for orphans, noun, lacks in ((calls, "tool call", "result"), (results, "tool result", "call")):
        if orphans:
            cause = _cause(turn, orphans[0][0], is_call=orphans is calls)
            yield Finding(
                Code.ORPHANED_TOOL_CALL,
                Severity.ERROR,
                f"{counted(len(orphans), noun)} {'has' if len(orphans) == 1 else 'have'} no {lacks}.{cause}",
                _FIX,
                tuple(Evidence(turn.entries[n].item, f"{name or ''} {key}") for n, key, name in orphans[-_SHOWN:]),
                subject=f"{noun} {orphans[-1][1]}",
            )


def _cause(turn: Turn, entry: int, *, is_call: bool) -> str:
    """Blames a compaction only if it can have removed the other half of the pair at this entry."""
    if is_call and entry >= turn.change.first_new:
        return " No request has held a result, so the call was interrupted." if turn.previous else ""
    was_orphaned = turn.previous is not None and Code.ORPHANED_TOOL_CALL in turn.previous.codes
    return " The compaction on this turn cut between them." if turn.compaction and not was_orphaned else ""


def _unpaired_in(messages: Sequence[Message]) -> list[tuple[int, _Half]]:
    return _unpaired(_placed(messages))


def _unpaired(halves: list[tuple[int, _Half]]) -> list[tuple[int, _Half]]:
    left = dict(enumerate(halves))
    waiting: dict[str, list[int]] = {}
    for number, (_, (is_call, call_id, _)) in enumerate(halves):
        if is_call:
            waiting.setdefault(call_id, []).append(number)
        elif waiting.get(call_id):
            del left[waiting[call_id].pop()], left[number]
    return list(left.values())


def _placed(messages: Sequence[Message]) -> list[tuple[int, _Half]]:
    return [(at, half) for at, halves in enumerate(facts_of(messages, _halves)) for half in halves]


def _halves(message: Message) -> tuple[_Half, ...]:
    return tuple(
        (block.kind is Kind.TOOL_CALL, block.call_id, block.name)
        for block in message.blocks
        if block.kind in (Kind.TOOL_CALL, Kind.TOOL_RESULT) and block.call_id and not (block.hosted or block.pasted)
    )


def _has_unknown_type(message: Message) -> bool:
    return any(block.unknown for block in message.blocks)


def _is_reference(message: Message) -> bool:
    """It stands for an item that the provider holds, which may be the call."""
    return any(block.kind is Kind.OTHER and block.name == "item_reference" for block in message.blocks)
