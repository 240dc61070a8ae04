"""Finds a call that fails in the same way again and again, with nothing changed in between."""

from collections.abc import Sequence

from msgspec import Struct

from rotgauge.checks.detectors.calls import ToolCall
from rotgauge.checks.detectors.failures import Failure
from rotgauge.checks.detectors.steps import steps_in
from rotgauge.checks.detectors.words import pattern
from rotgauge.model.size import Entry

_LOOKED_BACK = 60
_TEMPORARY = pattern("temporary")


class RepeatedFailure(Struct, frozen=True):
    """The latest of several equal failures of one call."""

    call: ToolCall
    failure: Failure
    result_key: int
    call_entry: int
    result_entry: int
    """Indexes in the turn's entries."""
    attempts: int
    unprompted: int
    """Attempts since the user last spoke."""
    loop: int
    """The key of the first call that was repeated. Calls that fail in turn share it, since they are one loop."""

    def reaches(self, limit: int) -> bool:
        """One more attempt is allowed after the user spoke, and for a fault that waiting can cure."""
        return self.attempts > limit or (self.unprompted == limit and not _TEMPORARY.search(self.failure.quote))


def repeated_failures(entries: Sequence[Entry], first_new: int, limit: int) -> list[RepeatedFailure]:
    """The calls whose result in `entries[first_new:]` is at least their `limit`th equal failure."""
    start = max(len(entries) - _LOOKED_BACK, 0)
    latest = steps_in(entries, max(first_new, start))
    if not any(result.failure for step in latest for _, result in step.results):
        return []
    failed: dict[int, RepeatedFailure] = {}
    found: dict[int, RepeatedFailure] = {}
    spoke = -1
    for step in steps_in(entries, start):
        for call, index, result in step.answered():
            if result.failure is None:
                if call.only_reads:
                    failed.pop(call.key, None)
                else:
                    failed.clear()
                continue
            attempts = unprompted = 1
            earlier = failed.get(call.key)
            # Calls that were made together could not learn from each other.
            if earlier and earlier.result_key == result.key and earlier.result_entry < step.entry:
                attempts = earlier.attempts + 1
                unprompted = earlier.unprompted + 1 if spoke < earlier.result_entry else 1
            loop = next((other.loop for other in failed.values() if other.attempts > 1), call.key)
            repeat = RepeatedFailure(call, result.failure, result.key, step.entry, index, attempts, unprompted, loop)
            failed[call.key] = repeat
            if index >= first_new and repeat.reaches(limit):
                found[call.key] = repeat
        if step.user_entry is not None:
            spoke = step.user_entry
    return list(found.values())
