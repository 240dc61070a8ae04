"""Reads from a call's result what became of each of its steps.

A step was done, it failed or was refused, or that is not known.

- `a && b`: on success both were done. On failure `b` failed or never ran, and `a` is unknown.
- `a; b` or `a | b`: the call's outcome is that of `b`. `a` is unknown, unless the call succeeds with `set -e` or
  `pipefail` on.
- `a || b`: on success both are unknown, and on failure both failed.

Where the exit code is hidden, as in `pytest | tail`, a test runner's own summary decides. A command that goes on in the
background takes its outcome from the later call that asks about it.
"""

import re
from collections.abc import Iterator

from msgspec import Struct

from rotgauge.actions.calls import ParsedCall
from rotgauge.actions.steps import Proof
from rotgauge.catalogue.tools import known_tools
from rotgauge.model.actions import Action, Effect, Op
from rotgauge.model.context import Block, Kind, Message

_START, _END, _SUMMARY = 500, 300, 1500
"""Characters in which a client or a test runner states the outcome. What stands between is content."""
# A command's result as JSON, which a script may print several times.
_JSON_EXIT = re.compile(r'"(?:exit_code|exitCode|returncode)": ?(-?\d{1,9})\b')
_JSON_RUNNING = re.compile(r'"session_id": ?(\d+)')


class Result(Struct, frozen=True):
    """What a result says, without its text."""

    refused: bool = False
    """The user or the client stopped the call before it ran."""
    flagged: bool = False
    """It has the API's error flag, or timed out."""
    opens_with_error: bool = False
    exit_codes: tuple[int, ...] = ()
    running: str | None = None
    """The id of a command that has not ended."""
    tests: Effect = Effect.UNKNOWN
    """What a test runner's summary in it says."""


def results_in(message: Message) -> tuple[tuple[str | None, Result], ...]:
    """Each with its call's id. Use it through `Message.fact`."""
    blocks = [block for block in message.blocks if block.kind is Kind.TOOL_RESULT]
    return tuple((block.call_id, _result(block)) for block in blocks)


def effects(call: ParsedCall, result: Result | None) -> Iterator[Effect]:
    """One for each of the call's steps."""
    if result is None or result.refused:
        yield from [Effect.FAILED if result else Effect.UNKNOWN] * len(call.steps)
        return
    of_tools, of_commands = _outcomes(call, result)
    test_runs = [step for step in call.steps if _runs_tests(step.action)]
    for step in call.steps:
        outcome = of_commands if step.action.command else of_tools
        is_proved = (Proof.SUCCESS if outcome is Effect.DONE else Proof.FAILURE) in step.proof
        effect = outcome if is_proved else Effect.UNKNOWN
        is_in_doubt = effect is Effect.UNKNOWN or not (result.exit_codes or result.flagged)
        if is_in_doubt and len(test_runs) == 1 and step is test_runs[0] and result.tests is not Effect.UNKNOWN:
            effect = result.tests
        yield effect


def _outcomes(call: ParsedCall, result: Result) -> tuple[Effect, Effect]:
    """Of the tool itself, and of the shell commands that it ran."""
    kind, codes = call.tool.kind, result.exit_codes
    if result.flagged:
        return Effect.FAILED, Effect.FAILED
    by_code = Effect.FAILED if any(codes) else Effect.DONE
    if kind == "shell":
        is_silent = call.tool.reports_failure and not (result.running or result.opens_with_error)
        # OpenHands gives -1 for a command that is still running.
        outcome = by_code if (codes or is_silent) and codes != (-1,) else Effect.UNKNOWN
        return outcome, outcome
    failed = result.opens_with_error or (kind == "patch" and any(codes))
    # A script goes on after a command fails, so only the exit codes that it printed say anything.
    commands = sum(step.action.op is Op.CALL and bool(step.action.command) for step in call.steps)
    return Effect.FAILED if failed else Effect.DONE, by_code if len(codes) == commands else Effect.UNKNOWN


def _runs_tests(action: Action) -> bool:
    if action.op is not Op.RUN or action.words[0] in ("echo", "grep", "rg", "cat", "which"):
        return False
    return bool(known_tools().results["tests"]["command"].search(" ".join(action.words[:5])))


def _result(block: Block) -> Result:
    patterns, text = known_tools().results, block.text
    start, end, summary = text[:_START], text[-_END:], text[-_SUMMARY:]
    stated = patterns["start"]["exit"].findall(start)[:1] or patterns["end"]["exit"].findall(end)[-1:]
    running = patterns["start"]["running"].search(start)
    if not stated and not running and start.startswith(("{", "Script completed")):
        stated, running = _JSON_EXIT.findall(text), _JSON_RUNNING.search(start)
    tests = Effect.DONE if patterns["tests"]["passed"].search(summary) else Effect.UNKNOWN
    return Result(
        refused=not stated and bool(patterns["start"]["refused"].match(start)),
        flagged=block.failed or (not stated and bool(patterns["end"]["error"].search(end))),
        opens_with_error=bool(patterns["start"]["error"].match(start)),
        exit_codes=tuple(map(int, stated)),
        running=running[1] if running else None,
        tests=Effect.FAILED if patterns["tests"]["failed"].search(summary) else Effect.UNKNOWN if running else tests,
    )
