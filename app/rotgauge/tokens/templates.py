"""What each kind of prompt template puts around the content, in tokens."""

from collections.abc import Callable

from msgspec import Struct

from rotgauge.model.context import Tool
from rotgauge.model.profile import Template
from rotgauge.tokens.definitions import json_definition, typescript_definition


class Framing(Struct, frozen=True, kw_only=True):
    request: int
    """Opens the reply."""
    message: int
    call: int
    result: int
    names_results: bool
    """A result is headed by its tool's name."""
    definition: Callable[[Tool], str]
    tool: int = 0
    """Around each definition."""
    tools: int = 0
    """Around all of them."""
    schema: int = 0
    """Around an output schema."""


FRAMINGS: dict[Template, Framing] = {
    "chatml": Framing(
        request=3, message=4, call=3, result=2, names_results=True, definition=typescript_definition, tools=12, schema=8
    ),
    "harmony": Framing(
        request=2, message=4, call=6, result=6, names_results=True, definition=typescript_definition, tools=12, schema=8
    ),
    "claude": Framing(
        request=3, message=4, call=30, result=20, names_results=False, definition=json_definition, tool=6, schema=130
    ),
    "generic": Framing(
        request=3, message=4, call=10, result=4, names_results=False, definition=json_definition, tool=8, tools=60
    ),
}
