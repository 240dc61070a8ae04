"""The `cap-images` remedy: drops the oldest images until a request is within `max_images`.

On Responses, a `computer_call_output` must be a screenshot. So an old call and its output become a function call named
`computer` and a note, and that reply's reasoning item, which the API ties to the call, is left out.

On Gemini's API it skips if an old image carries a thought signature, or its function response refers to it by `$ref`.
"""

from collections.abc import Sequence

from rotgauge.model.context import Kind, Message, Role
from rotgauge.model.edits import DropImages, Plan, Skip
from rotgauge.model.findings import Finding
from rotgauge.model.record import EditRecord
from rotgauge.model.size import entries_with
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings
from rotgauge.tokens import count_text

NOTE = "[An older image was removed here, to stay within the image limit.]"
"""It holds no count, so that an edited message is the same on every later turn."""


def plan(turn: Turn, findings: Sequence[Finding], settings: Settings) -> Plan | Skip | None:
    limit = settings.max_images
    if limit is None:
        return Skip("no image limit is set; give it with --max-images")
    images = [(entry, at, free) for entry, held in entries_with(turn.entries, _images) for at, free in held]
    excess = len(images) - limit
    if excess <= 0:
        return None
    droppable = [
        (entry.item, entry.block_tokens[at]) for entry, at, free in images[:-1] if free and entry.item is not None
    ]
    if len(droppable) < excess:
        return Skip("the oldest images are held by the provider or were made by its tools, so they cannot be dropped")
    # A whole number of batches, counted from the first image: the cut then stays put until the limit is passed again.
    batch = min(settings.image_batch, limit)
    rounded = -(-excess // batch) * batch
    # Only the limit itself may take an image that the model has not seen yet.
    answered = max((at for at, m in enumerate(turn.context.messages) if m.role is Role.ASSISTANT), default=-1)
    seen = sum(item <= answered for item, _ in droppable)
    dropped: dict[int, list[int]] = {}
    for item, tokens in droppable[: max(excess, min(rounded, seen))]:
        dropped.setdefault(item, []).append(tokens)
    note = count_text(NOTE, turn.profile)
    changes = tuple(
        EditRecord(item=item, what="replaced old images by notes", tokens=note * len(sizes) - sum(sizes))
        for item, sizes in dropped.items()
    )
    edits = tuple(DropImages(item, len(sizes), NOTE) for item, sizes in dropped.items())
    return Plan(edits, sum(change.tokens for change in changes), changes)


def _images(message: Message) -> tuple[tuple[int, bool], ...]:
    """Each image's block, and whether the client gave it. What a hosted tool made must go back as it came."""
    hosted = {block.call_id for block in message.blocks if block.hosted}
    return tuple((at, b.call_id not in hosted) for at, b in enumerate(message.blocks) if b.kind is Kind.IMAGE)
