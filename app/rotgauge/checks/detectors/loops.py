"""Keeps a record of an agent's latest steps, and finds a loop, or finished work that is done again, in it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from msgspec import Struct, structs

from rotgauge.catalogue import clients
from rotgauge.checks.detectors.calls import ToolCall, calls_in, name_parts
from rotgauge.checks.detectors.questions import asks_again, user_requests
from rotgauge.checks.detectors.repeated_failures import repeated_failures
from rotgauge.checks.detectors.steps import AgentStep, steps_in
from rotgauge.checks.detectors.words import pattern
from rotgauge.model.activity import Activity, Exchange
from rotgauge.model.compaction import Manner
from rotgauge.model.context import Message
from rotgauge.model.hashing import combine, digest
from rotgauge.model.size import entries_with
from rotgauge.model.turn import Step, Turn
from rotgauge.text.words import stems

_KEPT = 64
"""Steps, and calls that changed something. A cycle of up to half as many steps is found."""
_EXTRA_WHEN_BARE = 2
_AFTER_SUMMARY = 3
"""Turns in which a call that is made again is put down to the summary."""
_LONGEST_COMMAND = 1000
_ROUTINE, _CUMULATIVE = pattern("routine"), pattern("cumulative_tool")


class Loop(Struct, frozen=True):
    """A cycle of `length` steps that has gone round `rounds` times with the same results."""

    key: int
    """The same for the same steps, wherever in the cycle the agent is."""
    length: int
    rounds: int


def with_request(activity: Activity | None, turn: Turn, failure_limit: int) -> Activity:
    """The previous turn's activity, with the steps that this request adds. With none, the history is read."""
    entries, compaction = turn.entries, turn.compaction
    start = max(turn.change.first_new if activity else 0, len(entries) - 2 * _KEPT)
    activity = activity or Activity()
    steps = steps_in(entries, start)
    summarised = compaction is not None and compaction.manner in (Manner.SUMMARY, Manner.PROVIDER)
    if turn.change.step is Step.SHRANK:
        steps = steps[-1:]  # what stands before may be old steps in a new form
    if summarised and compaction and compaction.entry is not None:
        activity = structs.replace(activity, summary=digest(entries[compaction.entry].message.text))
    reported = {repeat.call.key for repeat in repeated_failures(entries, start, failure_limit)}
    exchanges, changes, request = list(activity.exchanges), dict(activity.changes), activity.request
    for step in steps:
        # A summary can take a reply away before its results were ever sent.
        if calls := _key(step.calls) or (activity.awaited if step is steps[0] else 0):
            exchanges.append(_exchange(calls, step, reported))
        for call, _, result in step.answered():
            if result.failure is None and _may_change_something(call):
                changes[call.key] = 0 if call.key in changes else request
        # A summary, and the client's order to go on, travel under the user's role.
        if step.user_entry is not None and not summarised:
            exchanges, request = [], _request(entries[step.user_entry].message)
    return structs.replace(
        activity,
        exchanges=tuple(exchanges[-_KEPT:]),
        awaited=0,
        request=request,
        changes=changes if len(changes) <= _KEPT else dict(list(changes.items())[-_KEPT:]),
        summarised_at=turn.number if summarised else activity.summarised_at,
    )


def with_reply(activity: Activity, messages: Iterable[Message]) -> Activity:
    """The activity with the calls whose results are now awaited."""
    return structs.replace(activity, awaited=_key([call for message in messages for call in message.fact(calls_in)]))


def loop_in(exchanges: Sequence[Exchange], rounds: int) -> Loop | None:
    """The latest step has come `rounds` times, with the same other steps in between, in any order."""
    keys = [exchange.key for exchange in exchanges]
    places = [at for at, key in enumerate(keys) if key == keys[-1]]
    if len(places) < rounds:
        return None
    # A step may come several times in one cycle, so a round may span several of its places.
    for span in range(1, (len(places) - 1) // (rounds - 1) + 1):
        ends = places[::-span]
        cycles = [set(keys[earlier + 1 : later + 1]) for later, earlier in pairwise(ends)]
        count = 1 + next((at for at, cycle in enumerate(cycles) if cycle != cycles[0]), len(cycles))
        members = [exchange for exchange in exchanges if exchange.key in cycles[0]]
        if any(exchange.exempt for exchange in members):
            return None
        if count >= rounds + _EXTRA_WHEN_BARE * all(exchange.bare for exchange in members):
            return Loop(min(cycles[0]), len(cycles[0]), count)
    return None


def redone_calls(turn: Turn) -> list[ToolCall]:
    """The reply's calls that had already changed something before a summary took them out of the context."""
    activity, reply = turn.activity, turn.reply
    if reply is None or not activity.summarised_at or turn.number - activity.summarised_at >= _AFTER_SUMMARY:
        return []
    again = [call for message in reply.messages for call in message.fact(calls_in) if activity.changes.get(call.key)]
    if not again:
        return []
    visible = {call.key for _, calls in entries_with(turn.entries, calls_in) for call in calls}
    return [call for call in again if call.key not in visible and _is_unasked(call, turn)]


def _is_unasked(call: ToolCall, turn: Turn) -> bool:
    """No later request of the user's explains the call."""
    served, latest = turn.activity.changes[call.key], next(user_requests(turn), None)
    if latest and _request(latest) != served:
        words = clients.own_words(latest)
        if asks_again(words) or stems(words) & stems(call.text):
            return False
    # An unknown command may be a test. It is taken for finished work only if the user had moved on from its request.
    return served != turn.activity.request or any(map(_CUMULATIVE.fullmatch, name_parts(call.tool)))


def _may_change_something(call: ToolCall) -> bool:
    if call.only_reads or call.polls or len(call.text) > _LONGEST_COMMAND:
        return False
    parts = name_parts(call.tool)
    is_named_so = any(map(_CUMULATIVE.fullmatch, parts))
    return not any(map(_ROUTINE.fullmatch, parts if is_named_so else parts + name_parts(call.text)))


def _exchange(calls: int, step: AgentStep, reported: set[int]) -> Exchange:
    results = [result for _, result in step.results]
    polls = any(call.polls for call in step.calls) or any(result.in_progress for result in results)
    return Exchange(
        combine(calls, *sorted(result.key for result in results), *step.images) & 0xFFFFFFFF,
        exempt=polls or any(call.key in reported for call in step.calls),
        bare=not step.images and all(result.bare for result in results),
    )


def _key(calls: Sequence[ToolCall]) -> int:
    return combine(*sorted(call.key for call in calls)) if calls else 0


def _request(message: Message) -> int:
    return digest(clients.own_words(message)) & 0xFFFFFFFF | 1
