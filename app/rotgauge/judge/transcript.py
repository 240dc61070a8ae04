"""The short, masked account of a conversation that the judge gets beside a reply or a summary.

The judge gets 24,000 characters of the prompt and rule files, 8,000 of the reply, and about the latest 12,000 from the
user, 10,000 from the assistant and 6,000 of tool calls and results.
"""

import json
from collections.abc import Iterator, Sequence

from msgspec import Struct

from rotgauge import privacy
from rotgauge.catalogue.clients import own_words
from rotgauge.judge.prompts import clipped
from rotgauge.model.context import Kind, Role
from rotgauge.model.findings import Evidence
from rotgauge.model.ledger import Note
from rotgauge.model.size import Entry

MOST_MESSAGES = 400
_LIMITS = {"user": (2000, 12_000), "assistant": (1200, 10_000), "tool": (800, 6000)}
"""For each speaker, the most characters of one line, and of all their lines. The newest are kept."""
_MOST_NOTES = 60
_LONGEST_NOTE = 400


class Line(Struct, frozen=True):
    """Something that was said, and where."""

    speaker: str
    """A role, or `tool call` or `tool result`."""
    text: str
    item: int | None = None
    turn: int | None = None
    """For a note of the ledger, which is no longer in the request."""

    def evidence(self, quote: str) -> Evidence:
        return Evidence(self.item, quote, self.turn)


def lines_of(entries: Sequence[Entry], secrets: Sequence[str]) -> list[Line]:
    """The user's own words, the assistant's, and its tool calls and their results, oldest first."""
    room = {speaker: total for speaker, (_, total) in _LIMITS.items()}
    lines = []
    for entry in reversed(entries[-MOST_MESSAGES:]):
        for speaker, text in reversed(list(_said(entry))):
            group = speaker.partition(" ")[0]
            if text.strip() and room[group] > 0:
                shown = clipped(privacy.mask(text.strip(), secrets), _LIMITS[group][0])
                room[group] -= len(shown)
                lines.append(Line(speaker, shown, entry.item))
    return lines[::-1]


def _said(entry: Entry) -> Iterator[tuple[str, str]]:
    message = entry.message
    if message.role is Role.ASSISTANT:
        yield "assistant", message.text
    for block in message.blocks:
        if block.kind is Kind.TOOL_CALL:
            yield "tool call", f"{block.name} {block.text}"
        elif block.kind is Kind.TOOL_RESULT:
            yield "tool result", block.text
    if message.role is Role.USER:
        yield "user", own_words(message)


def noted(notes: Sequence[Note], shown: Sequence[Line]) -> list[Line]:
    """The ledger's notes that those lines do not hold. They are masked already."""
    lines: dict[str, Line] = {}
    for note in notes:
        if note.text and not any(note.text in line.text for line in shown):
            text = f'{note.text} (in answer to "{note.question}")' if note.question else note.text
            lines.setdefault(text, Line(note.speaker.value, clipped(text, _LONGEST_NOTE), turn=note.turn))
    return list(lines.values())[-_MOST_NOTES:]


def written(lines: Sequence[Line]) -> str:
    """As JSON, so that no text can pass for another speaker's line or for a closing tag."""
    dumped = (json.dumps({line.speaker: line.text}, ensure_ascii=False) for line in lines)
    return "\n".join(dumped).replace("</", "<\\/")
