"""Applies to a Gemini request what no single message shows: its path, its options, and a reply sent in pieces."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import groupby, pairwise

from msgspec.structs import replace

from rotgauge.model.context import Block, Context, Kind, Message, Role, found_in
from rotgauge.model.hashing import combine
from rotgauge.model.stored_prefix import stored_prefix
from rotgauge.wire import gemini
from rotgauge.wire.values import Json, string


def completed(context: Context, fields: Json, path: str) -> Context:
    """`fields` is the top level of the body. A recorded body that has no path may name its model."""
    model, stream = gemini.route(path) or (context.model.rpartition("/")[2], context.stream)
    first, preamble, runs = context.preamble is not None, context.preamble, _runs(context)
    if name := string(gemini.field(fields, "cachedContent")):
        preamble = stored_prefix(name, preamble)
    detail = gemini.resolution(gemini.field(gemini.field(fields, "generationConfig"), "mediaResolution"))
    if not runs and not detail:
        return replace(context, model=model, stream=stream, preamble=preamble)
    messages = list(context.messages)
    for start, end in runs:
        run = messages[start:end]
        messages[start:end] = _Rewritten(run, _as_one).messages(combine(*[message.digest for message in run]))
    if detail:
        rewrite, key = partial(_at_resolution, detail), combine(detail)
        for place, _ in found_in(context.stretches, _has_images):
            (messages[place - first],) = _Rewritten([messages[place - first]], rewrite).messages(key)
    return replace(context, model=model, stream=stream, messages=tuple(messages), preamble=preamble)


def _runs(context: Context) -> list[tuple[int, int]]:
    """The start and end of each run of replies, or of function responses, that is longer than one message."""
    first, messages = context.preamble is not None, context.messages
    joints: list[int] = []
    for stretch in context.stretches:
        start = stretch.start - first
        if 0 < start < len(messages) and _goes_on(messages[start - 1], messages[start]):
            joints.append(start)
        joints += [start + at for at in stretch.fact(_joints)]
    runs = ([at for _, at in run] for _, run in groupby(enumerate(joints), lambda pair: pair[1] - pair[0]))
    return [(run[0] - 1, run[-1] + 1) for run in runs]


def _joints(messages: Sequence[Message]) -> list[int]:
    """The index of each message that goes on from the one before it."""
    return [at for at, pair in enumerate(pairwise(messages), 1) if _goes_on(*pair)]


def _goes_on(first: Message, second: Message) -> bool:
    if Role.ASSISTANT in (first.role, second.role):
        return first.role is second.role and not _are_two_replies(first, second)
    return first.fact(_has_results) and second.fact(_has_results)


def _are_two_replies(first: Message, second: Message) -> bool:
    """A history that is doubled or out of order must stay so. Between two chunks' sentences there is a space."""
    if not first.text:
        return False
    return first.digest == second.digest or (first.text.endswith((".", "!", "?")) and second.text[:1].isupper())


def _has_results(message: Message) -> bool:
    return any(block.kind is Kind.TOOL_RESULT and not block.pasted for block in message.blocks)


def _has_images(message: Message) -> bool:
    return any(block.image for block in message.blocks)


class _Rewritten:
    """The `Source` of messages that stand in for cached ones. It reads their blocks only when those are needed."""

    def __init__(self, run: list[Message], rewrite: Callable[[list[Message]], list[list[Block]]]) -> None:
        self._run, self._rewrite = run, rewrite
        self._places: dict[int, int] = {}

    @property
    def body(self) -> bytes:
        return next((message.source.body for message in self._run if message.source), b"")

    @cached_property
    def _blocks(self) -> list[list[Block]]:
        return self._rewrite(self._run)

    def blocks_of(self, message: Message) -> tuple[Block, ...]:
        return tuple(self._blocks[self._places[message.digest]])

    def messages(self, key: int) -> list[Message]:
        """Each keeps its facts among its original's, and that one's lowest bits, so stretches end where they did."""
        made = []
        for at, old in enumerate(self._run):
            digest = old.digest ^ ((key ^ (at << 16)) & ~0xFFFF)
            self._places[digest] = at
            size = old.size if at else sum([message.size for message in self._run])
            made.append(
                Message(old.role, None, digest, size, None, old.facts.setdefault(digest, {}), self, old.stretches)
            )
        return made


def _as_one(run: list[Message]) -> list[list[Block]]:
    """Google's SDKs keep each chunk of a stream as a message, and some clients send each result in its own."""
    numbered = _numbered(run)
    if run[0].role is not Role.ASSISTANT:
        return numbered
    return [_joined([block for blocks in numbered for block in blocks]), *[[] for _ in run[1:]]]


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


def _at_resolution(detail: str, run: list[Message]) -> list[list[Block]]:
    """Gives the request's resolution to the images that state none of their own."""
    return [
        [replace(b, image=replace(b.image, detail=b.image.detail or detail)) if b.image else b for b in message.blocks]
        for message in run
    ]
