"""Applies to a Gemini request what no single message shows: its path, its options, and a reply sent in pieces."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

from msgspec import Struct
from msgspec.structs import replace

from rotgauge.model.context import Block, Context, Kind, Message, Role, found_in
from rotgauge.model.hashing import combine
from rotgauge.model.stored_prefix import stored_prefix
from rotgauge.wire import content, gemini
from rotgauge.wire.values import Json, string


def completed(context: Context, fields: Json, path: str) -> Context:
    """`fields` is the top level of the body. A recorded body that has no path may name its model."""
    model, stream = gemini.route(path) or (context.model.rpartition("/")[2], context.stream)
    messages, first, preamble = list(context.messages), context.preamble is not None, context.preamble
    for start, end in _runs(context):
        messages[start:end] = _as_one(messages[start:end])
    if detail := gemini.resolution(gemini.field(gemini.field(fields, "generationConfig"), "mediaResolution")):
        for place, _ in found_in(context.stretches, _has_images):
            messages[place - first] = messages[place - first].fact(_AtResolution(detail))
    if name := string(gemini.field(fields, "cachedContent")):
        preamble = stored_prefix(name, preamble)
    return replace(context, model=model, stream=stream, messages=tuple(messages), preamble=preamble)


def _runs(context: Context) -> list[tuple[int, int]]:
    """The start and end of each run of replies, or of function responses, that is longer than one message."""
    first, messages = context.preamble is not None, context.messages
    joints: list[int] = []
    for stretch in context.stretches:
        start = stretch.start - first
        if 0 < start < len(messages) and _joints(messages[start - 1 : start + 1]):
            joints.append(start)
        joints += [start + at for at in stretch.fact(_joints)]
    runs = ([at for _, at in run] for _, run in groupby(enumerate(joints), lambda pair: pair[1] - pair[0]))
    return [(run[0] - 1, run[-1] + 1) for run in runs]


def _joints(messages: Sequence[Message]) -> list[int]:
    """The index of each message that goes on from the one before it."""
    sides = [message.fact(_side) for message in messages]
    return [
        at
        for at, (before, side) in enumerate(pairwise(sides), 1)
        if side and side is before and not _are_two_replies(messages[at - 1], messages[at])
    ]


def _are_two_replies(first: Message, second: Message) -> bool:
    """A history that is doubled or out of order must stay so. Between two chunks' sentences there is a space."""
    if first.role is not Role.ASSISTANT or not first.text:
        return False
    return first.digest == second.digest or (first.text.endswith((".", "!", "?")) and second.text[:1].isupper())


def _side(message: Message) -> Role | None:
    if message.role is Role.ASSISTANT:
        return Role.ASSISTANT
    return Role.TOOL if any(b.kind is Kind.TOOL_RESULT and not b.pasted for b in message.blocks) else None


def _as_one(run: list[Message]) -> list[Message]:
    """Google's SDKs keep each chunk of a stream as a message, and some clients send each result in its own."""
    key = combine(*[message.digest for message in run])
    known = run[-1].facts.get(_as_one)
    if known is None or known[0] != key:
        numbered = _numbered(run)
        if run[0].role is Role.ASSISTANT:
            numbered = [_joined([block for blocks in numbered for block in blocks]), *[[]] * (len(run) - 1)]
        made = [content.message(run[at].role, blocks, combine(key, at)) for at, blocks in enumerate(numbered)]
        known = run[-1].facts[_as_one] = (key, made)
    found: list[Message] = known[1]
    return found


def _numbered(run: list[Message]) -> list[list[Block]]:
    """Each message's blocks, with the calls or results counted through the whole run."""
    seen, numbered = Counter[str | None](), []
    for message in run:
        ids: dict[str | None, str] = {}
        for block in message.blocks:
            if block.kind in (Kind.TOOL_CALL, Kind.TOOL_RESULT) and not (block.hosted or block.pasted):
                seen[block.name] += 1
                ids[block.call_id] = gemini.call_id(block.name, seen[block.name])
        numbered.append([replace(b, call_id=ids[b.call_id]) if b.call_id in ids else b for b in message.blocks])
    return numbered


def _joined(blocks: list[Block]) -> list[Block]:
    joined = []
    for kind, group in groupby(blocks, lambda block: block.kind):
        pieces = list(group)
        is_prose = kind in (Kind.TEXT, Kind.REASONING)
        joined += [replace(pieces[0], text="".join(piece.text for piece in pieces))] if is_prose else pieces
    return joined


def _has_images(message: Message) -> bool:
    return any(block.image for block in message.blocks)


class _AtResolution(Struct, frozen=True):
    """Gives a message whose images have the request's resolution, unless they state their own."""

    detail: str

    def __call__(self, message: Message) -> Message:
        blocks = [
            replace(b, image=replace(b.image, detail=self.detail)) if b.image and not b.image.detail else b
            for b in message.blocks
        ]
        return Message(message.role, tuple(blocks), combine(message.digest, self.detail), message.size)
