"""The edits that enforce a format and drop images."""

from typing import Any

from msgspec import Struct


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
