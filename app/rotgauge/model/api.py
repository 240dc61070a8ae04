"""The APIs whose requests rotgauge reads."""

from enum import StrEnum


class Api(StrEnum):
    CHAT = "chat"
    RESPONSES = "responses"
    MESSAGES = "messages"
