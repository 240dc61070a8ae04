"""Reads the actions of a reply, and those of the history before it."""

import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

import msgspec
from msgspec import Struct, structs

from rotgauge.actions import text_calls
from rotgauge.actions.calls import ParsedCall, read_call
from rotgauge.actions.results import Result, effects, results_in
from rotgauge.actions.steps import Step, is_absolute
from rotgauge.catalogue.tools import known_tools
from rotgauge.model.actions import Action, Effect, PastAction
from rotgauge.model.context import Kind, Message, Role, Stretch
from rotgauge.model.joined import Joined
from rotgauge.model.size import Entry, stretches_of
from rotgauge.settings import Settings
from rotgauge.settings.tools import ToolSettings
from rotgauge.text.caching import interned
from rotgauge.text.scanning import search_prompt

_OPENING = 12
"""The first messages, which show the project's root and how the agent acts."""

_Waiting = dict[str | None, Result]
"""Results whose calls lie further back: by the call's id, or by `process ID` for a command that ran on."""
_NONE_WAITING = _Waiting()
"""Shared by the many stretches that have none. It is never changed."""
_Past = list[tuple[Action, int, Effect]]
"""A stretch's actions, each with its message's place there."""
_LONGEST_ROOT = 1024
"""A pattern runs to the end of its line, and parsers are interned with their roots."""
_LONGEST_KEPT = 200
"""Of a message whose actions are cached whole."""
_unpack = msgspec.msgpack.Decoder(_Past).decode


class ActionReader:
    """Reads actions with one agent's `[tools]` settings. Any thread may use it.

    With `offers_tools`, which says that the request defines tools, nothing in a reply's text is taken for a call.
    """

    def __init__(self, settings: Settings) -> None:
        self._tools = frozenset(settings.tools.items())

    def in_reply(
        self, messages: Sequence[Message], entries: Sequence[Entry], *, offers_tools: bool = False
    ) -> tuple[Action, ...]:
        """The actions of a reply's messages. `entries` is the context that it answers."""
        parser = self._parser(entries, offers_tools or any(message.fact(_has_calls) for message in messages))
        actions: list[Action] = []
        for message in messages:
            calls = parser(message)
            message.facts[_Brief(parser)] = _abridged(calls, message)  # for when the reply comes back as history
            actions += _actions(calls)
        return tuple(actions)

    def history(self, entries: Sequence[Entry], *, offers_tools: bool = False, start: int = 0) -> Sequence[PastAction]:
        """The actions of the earlier replies in a context, from the entry at `start`, oldest first."""
        parser, parts = self._parser(entries, offers_tools), []
        for stretch, kept in _by_stretch(stretches_of(entries), parser):
            parts.append((stretch, kept))
            if stretch.start <= start:
                break
        parts.reverse()

        def part(number: int) -> list[PastAction]:
            stretch, kept = parts[number]
            return stretch.unpacked(_placed, kept, stretch.start)

        found = Joined([kept.count for _, kept in parts], part)
        return [placed for placed in found if placed.entry >= start] if start > 0 else found

    def prepare(self, entries: Sequence[Entry], *, offers_tools: bool = False) -> None:
        """Reads the new part of the history while its messages' facts are at hand, so that `history` is quick."""
        deque(_by_stretch(stretches_of(entries), self._parser(entries, offers_tools)), maxlen=0)

    def _parser(self, entries: Sequence[Entry], has_tools: bool) -> "_Parser":
        opening = [entry.message for entry in entries[:_OPENING]]
        root = min(filter(None, (m.fact(_root) for m in opening)), key=lambda found: found[0], default=(0, None))[1]
        in_text = not has_tools and not any(message.fact(_has_calls) for message in opening)
        return interned(_Parser(self._tools, root, in_text, in_text and _blocks_are_run(opening)))


class _Parser(Struct, frozen=True):
    """Gives a message's calls. Equal parsers share one `Message.fact`."""

    tools: frozenset[tuple[str, ToolSettings]]
    root: str | None
    reads_xml: bool
    reads_blocks: bool

    def __call__(self, message: Message) -> tuple[ParsedCall, ...]:
        if message.role is not Role.ASSISTANT:
            return ()
        own = dict(self.tools)
        return tuple(read_call(*call, self.root, own) for call in self._written(message, own))

    def _written(self, message: Message, own: dict[str, ToolSettings]) -> Iterator[tuple[str, Any, str | None]]:
        if message.fact(_has_calls):
            calls = [block for block in message.blocks if block.kind is Kind.TOOL_CALL]
            yield from ((block.name or "?", _decoded(block.text), block.call_id) for block in calls)
        elif self.reads_xml:
            found: list[tuple[str, Any]] = list(text_calls.xml_calls(message.text, own))
            if self.reads_blocks and not found:
                found = [text_calls.block_call(script) for script in text_calls.shell_blocks(message.text)]
            yield from ((name, arguments, None) for name, arguments in found)


class _Brief(Struct, frozen=True):
    """Gives a message's calls as they are cached: those of a long one without their text and arguments."""

    parser: _Parser

    def __call__(self, message: Message) -> tuple[ParsedCall, ...]:
        return _abridged(self.parser(message), message)


def _abridged(calls: tuple[ParsedCall, ...], message: Message) -> tuple[ParsedCall, ...]:
    def bare(step: Step) -> Step:
        return Step(structs.replace(step.action, text=None, arguments=None), step.proof)

    if message.size <= _LONGEST_KEPT:
        return calls
    return tuple([structs.replace(call, steps=tuple(map(bare, call.steps))) for call in calls])


def _actions(calls: Sequence[ParsedCall]) -> list[Action]:
    return [step.action for call in calls for step in call.steps]


class _Abridged(Action, frozen=True, kw_only=True):
    """An earlier action that was cached without its text and arguments. Few rules ask for them."""

    message: Message
    parser: _Parser
    number: int
    """Its place among the message's actions."""

    @property  # type: ignore[misc]
    def arguments(self) -> Any:
        return self._whole().arguments

    @property  # type: ignore[misc]
    def text(self) -> str | None:
        return self._whole().text

    def _whole(self) -> Action:
        return _actions(self.message.fact(self.parser))[self.number]


class _Kept(Struct, frozen=True, gc=False):
    """A stretch's actions, and what they were read with."""

    parser: _Parser
    later: _Waiting
    past: _Past | bytes
    count: int
    left: _Waiting


def _by_stretch(stretches: Sequence[Stretch], parser: _Parser) -> Iterator[tuple[Stretch, _Kept]]:
    """The latest first. A closed stretch keeps only its last answer, since the results after it may change."""
    waiting = _NONE_WAITING
    for stretch in reversed(stretches):
        facts = stretch.facts
        kept = facts and facts.get(PastAction)
        if not kept or kept.later != waiting or kept.parser != parser:
            past, left = _past_actions(stretch.messages, parser, waiting)
            kept = _Kept(parser, waiting, past if facts is None else _packed(past), len(past), left or _NONE_WAITING)
            if facts is not None:
                facts[PastAction] = kept
        waiting = kept.left
        yield stretch, kept


def _placed(messages: Sequence[Message], kept: _Kept, start: int) -> list[PastAction]:
    past: _Past = _unpack(zlib.decompress(kept.past)) if isinstance(kept.past, bytes) else kept.past
    placed = []
    for at, of_message in groupby(past, itemgetter(1)):
        message = messages[at]
        for number, (action, _, effect) in enumerate(of_message):
            if message.size > _LONGEST_KEPT:
                action = _Abridged(**structs.asdict(action), message=message, parser=kept.parser, number=number)
            placed.append(PastAction(action, start + at, effect))
    return placed


def _packed(past: _Past) -> _Past | bytes:
    """As objects, actions take several times the size of their calls."""
    try:
        return zlib.compress(msgspec.msgpack.encode(past))
    except (OverflowError, TypeError, ValueError, RecursionError):  # as for a number of over 64 bits
        return past


def _past_actions(messages: Sequence[Message], parser: _Parser, later: _Waiting) -> tuple[_Past, _Waiting]:
    """Walks backwards, so that a result is in hand when its call comes. Also returns the results still waiting."""
    past, waiting, brief = _Past(), dict(later), _Brief(parser)
    for at, message in reversed(list(enumerate(messages))):
        waiting.update(message.fact(results_in))
        calls = message.fact(brief)
        for call in reversed(calls):
            call_id = call.steps[0].action.call_id
            result = waiting.pop(call_id, None) if call_id or len(calls) == 1 else None
            if result and result.running:
                result = waiting.pop(f"process {result.running}", result)
            if result and result.exit_codes and call.asks_about:
                waiting[f"process {call.asks_about}"] = result
            paired = zip(call.steps, effects(call, result), strict=True)
            past += reversed([(step.action, at, effect) for step, effect in paired])
        if message.role is Role.ASSISTANT:
            waiting.pop(None, None)  # a result without an id answers the message just before it
    return past[::-1], waiting


def _decoded(arguments: str) -> Any:
    try:
        return msgspec.json.decode(arguments)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return arguments


def _has_calls(message: Message) -> bool:
    return any(block.kind is Kind.TOOL_CALL for block in message.blocks)


def _root(message: Message) -> tuple[int, str] | None:
    """The root that a prompt states, after the rank of the pattern that found it."""
    if message.role is Role.ASSISTANT:
        return None
    text = message.text
    for rank, pattern in enumerate(known_tools().roots):
        found = search_prompt(pattern, text)
        if found and len(found[1]) <= _LONGEST_ROOT and is_absolute(root := found[1].strip(" \r`")):
            return rank, root
    return None


def _blocks_are_run(opening: Sequence[Message]) -> bool:
    return any(message.fact(_says_blocks_are_run) for message in opening) or any(
        following.fact(_is_block_result) and reply.fact(_has_block) for reply, following in pairwise(opening)
    )


def _says_blocks_are_run(message: Message) -> bool:
    return message.role in (Role.SYSTEM, Role.DEVELOPER) and bool(
        search_prompt(known_tools().blocks.prompt, message.text)
    )


def _has_block(message: Message) -> bool:
    return message.role is Role.ASSISTANT and bool(text_calls.shell_blocks(message.text))


def _is_block_result(message: Message) -> bool:
    text = "".join(block.text for block in message.blocks)
    return message.role is Role.USER and bool(known_tools().blocks.result.search(text[:100] + text[100:][-100:]))
