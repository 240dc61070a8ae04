"""Follows an agent's calls, to find one that fails in the same way again and again."""

import json
import re
from collections.abc import Sequence

from msgspec import Struct

from rotgauge.checks.detectors.failures import Failure, failures
from rotgauge.model.context import Block, Kind, Message, Role
from rotgauge.model.hashing import combine, digest
from rotgauge.model.size import Entry

_LOOKED_BACK = 60
_COMPARED = 2000
_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_LOOKS = re.compile(r"read|get|list|ls|search|view|find|grep|glob|cat|show|fetch|lookup|think|calculate|describe")
_ACTS = re.compile(r"write|edit|replace|set|update|create|add|delete|remove|run|exec|apply|patch|and|or")
# Times, durations and request ids differ between two failures that are the same.
_VARYING = re.compile(r"\b(?=[\w-]{0,40}\d)[\w-]{6,}|\d+[.:][\d.:]+|\d+ ?m?s\b")
_PASSING = re.compile(
    r"\b(?:408|429|50[234]|529)\b|rate.?limit|timed? ?out|temporar|try again|overloaded|not ready"
    r"|spróbuj ponownie|limit czasu|chwilowo|tymczasow|повторите|попробуйте|временно|тайм-?аут",
    re.IGNORECASE,
)


class Repeat(Struct, frozen=True):
    """The latest of several equal failures of one call, with nothing changed between them."""

    key: int
    call: Block
    failure: Failure
    index: int
    """Of the result, among the entries."""
    made: int
    """The index of the call."""
    attempts: int
    unprompted: int
    """Attempts since the user last spoke."""

    @property
    def may_pass(self) -> bool:
        """It is the sort of failure that waiting can cure."""
        return bool(_PASSING.search(self.failure.quote))


class _Steps(Struct, frozen=True):
    calls: tuple[tuple[str | None, int, Block, bool], ...]
    """Each call's id, key and block, and whether it only looks."""
    results: tuple[tuple[str | None, Failure | None, int], ...]
    """Each result's call id, its failure, and a hash of how it failed."""
    user_speaks: bool


def repeats(entries: Sequence[Entry], first_new: int) -> list[Repeat]:
    """The calls that failed again in `entries[first_new:]`."""
    start = max(len(entries) - _LOOKED_BACK, 0)
    if not any(entry.message.fact(failures) for entry in entries[max(first_new, start) :]):
        return []
    calls: dict[str | None, tuple[int, int, Block, bool]] = {}
    failed: dict[int, tuple[int, Repeat]] = {}
    found: dict[int, Repeat] = {}
    spoke = -1
    for index in range(start, len(entries)):
        steps = entries[index].message.fact(_steps)
        for call_id, key, block, looks in steps.calls:
            calls[call_id] = (index, key, block, looks)
        for call_id, failure, manner in steps.results:
            call = calls.pop(call_id, None)
            if call is None:
                continue
            made, key, block, looks = call
            if failure is None:
                if looks:
                    failed.pop(key, None)
                else:
                    failed.clear()
                continue
            repeat = Repeat(key, block, failure, index, made, 1, 1)
            earlier_manner, earlier = failed.get(key, (0, None))
            # Calls that were made together could not learn from each other.
            if earlier and earlier_manner == manner and earlier.index < made:
                unprompted = earlier.unprompted + 1 if spoke < earlier.index else 1
                repeat = Repeat(key, block, failure, index, made, earlier.attempts + 1, unprompted)
                if index >= first_new:
                    found[key] = repeat
            failed[key] = (manner, repeat)
        if steps.user_speaks:
            spoke = index
    return list(found.values())


def _steps(message: Message) -> _Steps:
    failed = {failure.block: failure for failure in message.fact(failures)}
    calls = []
    results = []
    for at, block in enumerate(message.blocks):
        if block.kind is Kind.TOOL_CALL:
            calls.append((block.call_id, combine(block.name, _arguments(block.text)), block, _looks(block.name)))
        elif block.kind is Kind.TOOL_RESULT:
            results.append((block.call_id, failed.get(at), _manner(block.text) if at in failed else 0))
    text = message.text.strip()
    if message.role is Role.ASSISTANT and text and not calls:
        # An agent without native tools writes its call as text, and the result is pasted after it.
        calls.append((None, digest(text), Block(Kind.TEXT, text[-_COMPARED:]), False))
    speaks = message.role is Role.USER and bool(text) and not text.startswith("<system-reminder>")
    return _Steps(tuple(calls), tuple(results), speaks)


def _arguments(text: str) -> int:
    try:
        return digest(json.dumps(json.loads(text), sort_keys=True))
    except (ValueError, RecursionError):
        return digest(text)


def _manner(text: str) -> int:
    return digest(_VARYING.sub("", text if len(text) <= 2 * _COMPARED else text[:_COMPARED] + text[-_COMPARED:]))


def _looks(name: str | None) -> bool:
    """By its name, the tool changes nothing."""
    parts = [part.lower() for part in _NAME_PART.findall(name or "")]
    return any(map(_LOOKS.fullmatch, parts)) and not any(map(_ACTS.fullmatch, parts))
