"""The edits that a remedy or an experiment can ask for, in the same form for every API."""

from typing import Any, Literal

from msgspec import Struct

from rotgauge.model.originals import MarkResult, ReplaceResult
from rotgauge.model.record import EditRecord


class RemoveSentence(Struct, frozen=True):
    """Removes a sentence wherever it stands in the instructions, a user's words or a tool result."""

    text: str


class DropMessages(Struct, frozen=True):
    """Removes messages by their index. Later ones move up, so it must be the last edit that names an index."""

    items: frozenset[int]


class JsonOutput(Struct, frozen=True):
    """Has the API enforce JSON. It sets a parameter and touches no message, so signed reasoning stays valid."""

    schema: dict[str, Any] | None = None
    """None for plain JSON mode."""
    strict: bool = False
    """The schema is within what OpenAI's strict mode takes."""


class DropImages(Struct, frozen=True):
    """Puts a note in place of each of a message's first images, apart from those that a hosted tool made."""

    item: int
    count: int
    note: str


class AppendInstruction(Struct, frozen=True):
    """An instruction for the model to read after the whole history."""

    text: str
    place: Literal["auto", "system", "developer", "merge"] = "auto"
    """A new message in that role, or the end of the last message. `auto` chooses what is safe."""


Edit = AppendInstruction | MarkResult | ReplaceResult | DropImages | JsonOutput | RemoveSentence | DropMessages


class Plan(Struct, frozen=True):
    """Edits that are made together or not at all."""

    edits: tuple[Edit, ...]
    tokens: int
    """Added to the request, or saved if negative."""
    changes: tuple[EditRecord, ...] = ()
    """The edits as the turn's record shows them."""


class Skip(Struct, frozen=True):
    """The reason why a remedy or an edit cannot be applied to this request."""

    reason: str
    """Kept at every capture level and logged once, so it holds no text from the prompt and no numbers."""
