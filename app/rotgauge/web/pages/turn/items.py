"""Turns a stored layout into labelled messages, with sizes scaled to match the turn's token count."""

from msgspec import Struct

from rotgauge.model.context import Kind, Role
from rotgauge.model.layout import Layout, MessageLayout
from rotgauge.model.size import PARTS, Tokens
from rotgauge.web.pages.formats import plural

PREAMBLE = "system"
_NAMES_SHOWN = 3
_SENDERS = {
    Role.SYSTEM: "System prompt",
    Role.DEVELOPER: "Developer message",
    Role.USER: "User",
    Role.ASSISTANT: "Assistant",
    Role.TOOL: "Tool result",
}


class Item(Struct, gc=False):
    """One message, as the turn page lists it."""

    index: int
    """Its index in the layout."""
    number: int | None
    """Its index in the request's message list, or None if it is outside that."""
    place: str
    """Its anchor in the view."""
    shape: MessageLayout
    tokens: int
    parts: dict[str, float]
    """Its tokens by part, without its framing, which is overhead."""
    tools: dict[str, float]
    """The tokens of its results, by tool."""
    called: tuple[str, ...]
    arguments: dict[str, float]
    """The tokens of its calls, by tool."""

    @property
    def part(self) -> str:
        return max(self.parts, key=self.parts.__getitem__, default="overhead")

    @property
    def failed(self) -> bool:
        return any(piece.failed for piece in self.shape.pieces)

    @property
    def label(self) -> str:
        kinds = [piece.kind for piece in self.shape.pieces]
        if self.called:
            label = f"Call to {_listed(self.called)}"
        elif Kind.TOOL_RESULT in kinds:
            named = tuple(filter(None, self.tools))
            label = f"Result of {_listed(named)}" if named else "Tool result"
            if Kind.TEXT in kinds and self.shape.role is Role.USER:
                label += ", user text"
        elif Kind.COMPACTION in kinds:
            label = "Provider's summary"
        elif set(kinds) == {Kind.REASONING}:
            label = "Reasoning"
        else:
            label = _SENDERS[self.shape.role]
        extras = [plural(kinds.count(kind), kind.value) for kind in (Kind.IMAGE, Kind.FILE) if kind in kinds]
        return ", ".join([label, *extras, *(["held by the provider"] if self.place.startswith("held") else [])])


def scale_of(layout: Layout, tokens: Tokens) -> float:
    """The correction by reported usage, which is the same for every part but the overhead."""
    counted = layout.head + sum(map(sum, layout.piece_tokens))
    return (tokens.estimated - tokens.overhead) / counted if counted else 1.0


def items_of(layout: Layout, tokens: Tokens) -> list[Item]:
    scale, unlisted = scale_of(layout, tokens), layout.preamble + layout.held
    names: dict[int, str] = {}
    items = []
    rows = zip(layout.messages, layout.message_tokens, layout.piece_tokens, strict=False)
    for index, (shape, total, sizes) in enumerate(rows):
        parts: dict[str, float] = {}
        tools: dict[str, float] = {}
        arguments: dict[str, float] = {}
        called = []
        for piece, size in zip(shape.pieces, sizes, strict=False):
            parts[PARTS[piece.part]] = parts.get(PARTS[piece.part], 0) + size * scale
            if piece.kind is Kind.TOOL_CALL and piece.name:
                called.append(piece.name)
                arguments[piece.name] = arguments.get(piece.name, 0) + size * scale
                if piece.ref:
                    names[piece.ref] = piece.name
            elif piece.kind is Kind.TOOL_RESULT:
                name = piece.name or names.get(piece.ref, "")
                tools[name] = tools.get(name, 0) + size * scale
        number = index - unlisted if index >= unlisted else None
        place = f"item-{number}" if number is not None else f"held-{index}" if index >= layout.preamble else PREAMBLE
        items.append(Item(index, number, place, shape, round(total * scale), parts, tools, tuple(called), arguments))
    return items


def _listed(names: tuple[str, ...]) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - _NAMES_SHOWN} more" if len(distinct) > _NAMES_SHOWN else ""
    return ", ".join(distinct[:_NAMES_SHOWN]) + more
