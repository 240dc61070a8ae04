"""Splits a message's text by who wrote it: the client, the project's rule files, or the user or agent's author.

Claude Code, for example, sends its own reminders, the project's CLAUDE.md and the user's words in one user message.
"""

import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files

from msgspec import Struct

from rotgauge.catalogue import markers
from rotgauge.model.context import Kind, Message, Role
from rotgauge.model.rules import Origin

_RULE_FILE_NAME = re.compile(
    r"(?:\b(?:AGENTS?|CLAUDE|GEMINI|SKILL|instructions)(?:\.\w+)?\.md|\.mdc|\.(?:cursor|cline|windsurf)rules)$",
    re.IGNORECASE,
)
_INSTRUCTING = (Role.SYSTEM, Role.DEVELOPER)


class Passage(Struct, frozen=True):
    """A piece of a message that has one origin."""

    origin: Origin
    text: str
    offset: int
    """Characters of the message's blocks before it."""
    path: str | None = None
    """Of a rule file, or of its folder."""


class _Patterns(Struct, frozen=True):
    prompt: re.Pattern[str]
    note: re.Pattern[str]
    transient: re.Pattern[str]
    summary_request: re.Pattern[str]
    element: re.Pattern[str]
    rule_files: tuple[re.Pattern[str], ...]


def passages(message: Message) -> tuple[Passage, ...]:
    """The text blocks of a system, developer or user message. Markup in a tool result counts for nothing."""
    return message.fact(_passages)


def own_words(message: Message) -> str:
    """What the user or the agent's author wrote in it, without the client's notes and the rule files."""
    return "\n".join([passage.text for passage in passages(message) if passage.origin is Origin.OWN])


def user_speaks(message: Message) -> bool:
    """It is a user's message with words of their own, and not only tool results or a client's notes."""
    return message.role is Role.USER and any(passage.origin is Origin.OWN for passage in passages(message))


def asks_for_summary(messages: Sequence[Message]) -> bool:
    """Whether a history ends in a request to summarise it. A client's reminder may follow that request."""
    last = next((message for message in reversed(messages) if message.role not in _INSTRUCTING), None)
    return last is not None and last.fact(_holds_summary_request)


def is_transient(text: str) -> bool:
    """Whether a block of text is a note that the client adds and removes between turns."""
    return bool(_patterns().transient.match(text))


def is_rule_file(name: str) -> bool:
    """Whether a client would load a file of this name as a project's rules."""
    return bool(_RULE_FILE_NAME.search(name))


def as_rule_file(text: str) -> str:
    """The text in a client's markup for a rule file, so that `passages` gives it the project's origin."""
    return f"<user_instructions>\n{text}"


def _passages(message: Message) -> tuple[Passage, ...]:
    if message.role in (Role.ASSISTANT, Role.TOOL):
        return ()
    known, found = _patterns(), list[Passage]()
    offset, in_prompt = 0, False
    for block in message.blocks:
        if block.kind is Kind.TEXT:
            text = block.text
            in_prompt = in_prompt or (message.role in _INSTRUCTING and bool(known.prompt.match(text)))
            is_clients = in_prompt or known.note.match(text) or _is_summary_request(text)
            found += _split(text, offset, Origin.CLIENT if is_clients else Origin.OWN)
        offset += len(block.text)
    return tuple([passage for passage in found if passage.text and not passage.text.isspace()])


def _holds_summary_request(message: Message) -> bool:
    texts = (block.text for block in message.blocks if block.kind is Kind.TEXT)
    return message.role is Role.USER and any(map(_is_summary_request, texts))


def _is_summary_request(text: str) -> bool:
    return bool(_patterns().summary_request.match(text) or markers.find(text, markers.Meaning.SUMMARY_REQUEST))


def _split(text: str, offset: int, origin: Origin) -> Iterator[Passage]:
    at = 0
    while origin is Origin.OWN and (element := _patterns().element.search(text, at)):
        closing = _closing_tag(text, element)
        if closing < 0 and text[: element.start()].strip():
            break  # the user only mentions the tag
        end = len(text) if closing < 0 else closing + len(element[0]) + 1
        yield from _with_rule_files(text[at : element.start()], offset + at, origin)
        yield from _with_rule_files(text[element.start() : end], offset + element.start(), Origin.CLIENT)
        at = end
    yield from _with_rule_files(text[at:], offset + at, origin)


def _closing_tag(text: str, opening: re.Match[str]) -> int:
    """Where the element's own closing tag starts, or -1. A client's note may quote a pair of its own tags."""
    closing, at = f"</{opening[1]}>", opening.end()
    end = text.find(closing, at)
    while end >= 0 and opening[0] in text[at:end] and (later := text.find(closing, end + 1)) >= 0:
        at, end = end, later
    return end


def _with_rule_files(text: str, offset: int, origin: Origin) -> Iterator[Passage]:
    at = 0
    for pattern in _patterns().rule_files:
        for file in pattern.finditer(text):
            yield Passage(origin, text[at : file.start()], offset + at)
            yield Passage(Origin.PROJECT, file["text"], offset + file.start("text"), file.groupdict().get("path"))
            at = file.end()
        if at:
            break
    yield Passage(origin, text[at:], offset + at)


@cache
def _patterns() -> _Patterns:
    clients = tomllib.loads(files(__package__).joinpath("data/clients.toml").read_text(encoding="utf-8")).values()

    def every(key: str) -> list[str]:
        return [pattern for client in clients for pattern in client.get(key, ())]

    return _Patterns(
        prompt=re.compile(rf"\s*(?:{'|'.join(every('prompt'))})"),
        note=re.compile(rf"\s*(?:{'|'.join(every('note'))})"),
        transient=re.compile(rf"\s*(?:{'|'.join(every('transient'))})"),
        summary_request=re.compile(rf"\s*+(?:{'|'.join(every('summary_request'))})", re.IGNORECASE),
        element=re.compile(f"<({'|'.join(every('tags'))})>"),
        rule_files=tuple(re.compile(pattern, re.MULTILINE) for pattern in every("rule_file")),
    )
