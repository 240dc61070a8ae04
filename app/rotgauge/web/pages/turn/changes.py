"""What was added, changed and removed between two turns' contexts."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

from msgspec import Struct

from rotgauge.model.context import Kind, Role
from rotgauge.model.layout import Layout
from rotgauge.web.pages.turn.items import Item


class Changes(Struct):
    """The messages and tools that differ from the previous turn's. The largest messages come first."""

    added: list[Item] = []
    changed: list[tuple[Item, Item]] = []
    """As it was, and as it is."""
    removed: list[Item] = []
    tools_added: list[str] = []
    tools_changed: list[str] = []
    tools_removed: list[str] = []


def compare(old: Sequence[Item], new: Sequence[Item], old_layout: Layout, new_layout: Layout) -> Changes:
    before, after = ({tool.name: tool.content for tool in layout.tools} for layout in (old_layout, new_layout))
    changes = Changes(
        tools_added=[name for name in after if name not in before],
        tools_changed=[name for name in after if before.get(name, after[name]) != after[name]],
        tools_removed=[name for name in before if name not in after],
    )
    was, now = ([item.shape.content for item in items] for items in (old, new))
    same = next((at for at, (a, b) in enumerate(zip(was, now, strict=False)) if a != b), min(len(was), len(now)))
    old, new = old[same:], new[same:]
    for tag, start, end, new_start, new_end in SequenceMatcher(None, was[same:], now[same:]).get_opcodes():
        if tag != "equal":
            _pair(old[start:end], new[new_start:new_end], changes)
    # A client may keep a message through a compaction, in another place.
    added, removed = changes.added, changes.removed
    changes.added, changes.removed = _without(added, removed), _without(removed, added)
    changes.added.sort(key=lambda item: -item.tokens)
    changes.changed.sort(key=lambda pair: -abs(pair[0].tokens - pair[1].tokens))
    changes.removed.sort(key=lambda item: -item.tokens)
    return changes


def _without(items: Sequence[Item], others: Sequence[Item]) -> list[Item]:
    """The messages that are left once each of the others has cancelled one with the same content."""
    spare, left = Counter(item.shape.content for item in others), []
    for item in items:
        spare[item.shape.content] -= 1
        if spare[item.shape.content] < 0:
            left.append(item)
    return left


def _pair(old: Sequence[Item], new: Sequence[Item], changes: Changes) -> None:
    """Pairs old and new messages as edits if they share call ids or position. The rest were added or removed."""
    in_place = [_identity(item) for item in old] == [_identity(item) for item in new[: len(old)]]
    waiting: dict[object, list[Item]] = {}
    for item in reversed(old):
        role, calls = key = _identity(item)
        if in_place or calls or role in (Role.SYSTEM, Role.DEVELOPER):
            waiting.setdefault(key, []).append(item)
    paired = set()
    for item in new:
        if candidates := waiting.get(_identity(item)):
            earlier = candidates.pop()
            paired.add(earlier.index)
            # The matcher passes over messages that recur very often.
            if earlier.shape.content != item.shape.content:
                changes.changed.append((earlier, item))
        else:
            changes.added.append(item)
    changes.removed += [item for item in old if item.index not in paired]


def _identity(item: Item) -> tuple[Role, tuple[int, ...]]:
    pieces = item.shape.pieces
    return item.shape.role, tuple(p.ref for p in pieces if p.ref and p.kind in (Kind.TOOL_CALL, Kind.TOOL_RESULT))
