"""Detects a compaction, or an edit that voids the prompt cache, from the hashes and lengths of the previous turn."""

from collections.abc import Sequence

from msgspec import Struct, structs

from rotgauge.catalogue import clients
from rotgauge.catalogue.markers import Meaning, find
from rotgauge.conversations.history import History
from rotgauge.conversations.identity import from_model, identify, split
from rotgauge.conversations.linker import Link
from rotgauge.conversations.matching import Bond
from rotgauge.conversations.prompt_identity import BILLING_LINE
from rotgauge.model.compaction import Compaction, Manner, Outline, PrefixEdit
from rotgauge.model.context import Kind, Message, Role, Toolbox
from rotgauge.model.conversation import Trace
from rotgauge.model.hashing import combine, digest
from rotgauge.model.reply import Reply
from rotgauge.model.size import Entry, stretches_of
from rotgauge.model.turn import Step, Turn
from rotgauge.settings import Settings

_WIDTH = 4
_SAME_RUN = 3
"""Compactions at most this many turns apart are reported as one, since a window slides on every turn."""
_EDITS_KEPT = 16
_MARKED_EDGE = 2000
_INSTRUCTING = (Role.SYSTEM, Role.DEVELOPER)


class Rewrite(Struct, frozen=True):
    """This turn's compaction and cache-breaking edit, if any, and the hashes to store for the next turn."""

    outline: Outline = Outline()
    compaction: Compaction | None = None
    edit: PrefixEdit | None = None


class _Shape(Struct, frozen=True, gc=False):
    print: bytes
    length: bytes
    summary: int
    """Set on a provider's summary, and on one that has a client's marker."""
    client: str | None


class _Outlined(Struct, frozen=True, array_like=True):
    prints: bytes
    lengths: bytes
    """Of the messages that have a key."""
    summary: tuple[int, _Shape] | None
    """The last, with its place."""


def prepare(message: Message) -> None:
    message.fact(_shape)


def rewrite_of(link: Link, entries: Sequence[Entry], settings: Settings) -> Rewrite:
    history, previous, number = link.history, link.conversation.before, link.conversation.last.number
    prints, lengths = [], []
    marked: tuple[int, _Shape] | None = None
    for stretch in stretches_of(entries):
        outlined = stretch.packed_fact(_outlined)
        prints.append(outlined.prints)
        lengths.append(outlined.lengths)
        if outlined.summary:
            marked = stretch.start + outlined.summary[0], outlined.summary[1]
    old = previous.outline if previous else Outline()
    outline = structs.replace(
        old,
        prints=b"".join(prints),
        lengths=b"".join(lengths),
        tools=history.context.toolbox.fact(_definitions),
        summary=marked[1].summary if marked else 0,
    )
    compaction = None
    if previous and not link.partial:
        compaction = _compaction(link, previous, outline, entries, settings)
    # A request that only quotes another conversation's history did not compact it.
    is_own = bool(previous) or link.conversation.origin is None
    is_news = link.change.step is not Step.BRANCHED or not old.summary
    if marked and outline.summary != old.summary and is_own and is_news:
        client = marked[1].client
        manner = Manner.SUMMARY if client else Manner.PROVIDER
        compaction = Compaction(manner, number, link.change.removed, marked[0], client)
    if compaction:
        is_habit = compaction.manner in (Manner.WINDOW, Manner.MASKED)
        if is_habit and old.compacted_at and number - old.compacted_at <= _SAME_RUN:
            compaction = structs.replace(compaction, since=old.compacting_since)
        outline = structs.replace(outline, compacted_at=number, compacting_since=compaction.since)

    edit = _edit(link, previous, outline, entries, compaction) if previous and not link.partial else None
    if edit and edit.voided < settings.checks.cache_min_tokens:
        edit = None
    if edit and not edit.for_images:
        outline = structs.replace(outline, edited_at=(*old.edited_at[1 - _EDITS_KEPT :], number))
    return Rewrite(outline, compaction, edit)


def cleared_by_provider(turn: Turn, reply: Reply, settings: Settings) -> Compaction | None:
    """The request stays whole when the provider clears old results, so only the reply shows it."""
    before, now = turn.previous and turn.previous.reported, reply.usage.input
    if not (reply.provider_edited and before and now) or turn.compaction or turn.change.step is not Step.GREW:
        return None
    if any(message.fact(_shape).summary for message in reply.messages):
        return None  # the next request holds that summary, and is the turn that is reported
    has_fallen = before - now >= before * settings.checks.provider_cleared_share
    return Compaction(Manner.PROVIDER, turn.number) if has_fallen else None


def _compaction(
    link: Link, previous: Trace, outline: Outline, entries: Sequence[Entry], settings: Settings
) -> Compaction | None:
    history, number, step = link.history, link.conversation.last.number, link.change.step
    if step is Step.GREW and outline.lengths.startswith(previous.outline.lengths):
        return None
    sends_no_history = link.bond in (Bond.IMAGES, Bond.STEP_LOG)
    if step not in (Step.GREW, Step.SHRANK) or sends_no_history or _is_handoff(link, previous, outline):
        return None
    sent = split(previous.keys)
    if step is Step.GREW:
        masked = _masked(history, sent, previous.outline.lengths, settings.checks.masked_min_characters)
        return Compaction(Manner.MASKED, number, len(masked), _index(entries, masked[0])) if masked else None

    known = {*sent, *split(previous.reply_keys)}
    gone = history.lacks(previous.keys)
    replies_gone = sum(map(from_model, gone))
    summary = _summary(history, known, link.bond)
    if summary and (replies_gone or history.has_replies or link.bond is Bond.SUMMARY):
        return Compaction(Manner.SUMMARY, number, link.change.removed, _index(entries, summary))
    if not history.has_replies or not (replies_gone or link.bond >= Bond.TAIL):
        return None  # each request starts afresh
    images_gone = _images_gone(history, previous)
    if images_gone and images_gone >= len(gone) - replies_gone:
        return None  # only the turns that brought old images went
    return Compaction(Manner.WINDOW, number, link.change.removed)


def _summary(history: History, known: set[bytes], bond: Bond) -> Message | None:
    """A new message that stands before what was kept, or one that calls itself a summary."""
    kept = [position for position, identity in enumerate(history.keyed) if identity.key in known]
    new = [
        (position, message)
        for position, (message, identity) in enumerate(zip(history.messages, history.keyed, strict=True))
        if identity.key not in known and message.text
    ]
    carriers = (m for at, m in new if m in history.summary_carriers and (not kept or at < len(history) - 1 or at < 2))
    inserted = (m for at, m in new if bond is Bond.SUMMARY or (kept and at < kept[-1]))
    # opencode keeps the summary as the model's answer to its request for one.
    answers = (m for at, m in new if at == 1 and clients.asks_for_summary(history.opening(1)))
    return next(answers, None) or next(carriers, None) or next(inserted, None)


def _masked(history: History, sent: list[bytes], lengths: bytes, least: int) -> list[Message]:
    last_reply = max((position for position, key in enumerate(sent) if from_model(key)), default=-1)
    masked = []
    for position, (key, identity, message) in enumerate(zip(sent, history.keyed, history.messages, strict=False)):
        before = int.from_bytes(lengths[position * _WIDTH : (position + 1) * _WIDTH])
        now = int.from_bytes(message.fact(_shape).length)
        if from_model(key) or from_model(identity.key) or before - now < least or 2 * now > before:
            continue
        # Notes and retrieved text on the last input are meant for one turn only.
        if key == identity.key or (position < last_reply and identity.key not in sent):
            masked.append(message)
    return masked


def _edit(
    link: Link, previous: Trace, outline: Outline, entries: Sequence[Entry], compaction: Compaction | None
) -> PrefixEdit | None:
    old = previous.outline
    if not old.prints or (outline.tools == old.tools and outline.prints.startswith(old.prints)):
        return None
    if link.change.step is Step.BRANCHED or _is_handoff(link, previous, outline):
        return None
    if compaction and compaction.manner in (Manner.SUMMARY, Manner.PROVIDER):
        return None  # to start a new prefix is its purpose
    if outline.tools != old.tools:
        return PrefixEdit(None, previous.counted)
    offset = 0
    for index, entry in enumerate(entries):
        mark = entry.message.fact(_shape).print
        if not old.prints.startswith(mark, offset):
            replies = (later.message.role is Role.ASSISTANT for later in entries[index : link.change.first_new])
            is_prompt = all(earlier.message.role in _INSTRUCTING for earlier in entries[: index + 1])
            # What follows the last reply was new on that turn, so little of it was ever read from the cache.
            is_early = compaction is not None or (link.change.step is Step.GREW and any(replies))
            if not (is_prompt or is_early):
                return None
            for_images = not is_prompt and _images_gone(link.history, previous) > 0
            return PrefixEdit(index, previous.counted - entry.start, for_images)
        offset += len(mark)
    return None


def _is_handoff(link: Link, previous: Trace, outline: Outline) -> bool:
    """Another agent, with instructions and tools of its own, took the conversation over."""
    old = previous.outline
    return link.persona_changed and outline.tools != old.tools and bool(old.prints)


def _images_gone(history: History, previous: Trace) -> int:
    return len(set(previous.images.ids).difference(history.images))


def _index(entries: Sequence[Entry], message: Message) -> int:
    return next(index for index, entry in enumerate(entries) if entry.message is message)


def _definitions(toolbox: Toolbox) -> int:
    return combine(*(tool for tool in toolbox.tools if not tool.deferred))


def _outlined(messages: Sequence[Message]) -> _Outlined:
    prints, lengths = bytearray(), bytearray()
    summary = None
    for at, message in enumerate(messages):
        shape = message.fact(_shape)
        prints += shape.print
        if message.fact(identify).key:
            lengths += shape.length
        if shape.summary:
            summary = at, shape
    return _Outlined(bytes(prints), bytes(lengths), summary)


def _shape(message: Message) -> _Shape:
    # Providers drop old reasoning themselves, and a block has no cache marker, so neither moves a print.
    blocks = [block for block in message.blocks if block.kind is not Kind.REASONING]
    texts = [BILLING_LINE.sub("", b.text) if message.role is Role.SYSTEM else b.text for b in blocks]
    parts = [f"{b.call_id} {b.image and b.image.id} {digest(text)}" for b, text in zip(blocks, texts, strict=True)]
    mark = combine(message.role, *parts)
    summary, client = 0, None
    if any(block.kind is Kind.COMPACTION for block in blocks):
        # An encrypted summary has no text to tell it from the next.
        summary = combine(*(b.text or message.digest for b in blocks if b.kind is Kind.COMPACTION))
    elif message.role is not Role.TOOL:
        for block in blocks:
            if block.kind is Kind.TEXT and (marker := find(block.text[:_MARKED_EDGE], Meaning.COMPACTED)):
                summary, client = digest(block.text), marker.client
    length = min(sum(map(len, texts)), 256**_WIDTH - 1)
    return _Shape(mark.to_bytes(8)[-_WIDTH:] if blocks else b"", length.to_bytes(_WIDTH), summary, client)
