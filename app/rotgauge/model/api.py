"""The APIs whose requests rotgauge reads."""

from enum import StrEnum


class Api(StrEnum):
    """The APIs that are inspected: the `protocol` field of a turn."""

    CHAT = "chat"
    RESPONSES = "responses"
    MESSAGES = "messages"
    GEMINI = "gemini"
