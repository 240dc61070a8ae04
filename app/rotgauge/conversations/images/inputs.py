"""Reads a request's images and its input: the user's words and the tool results that follow the last reply."""

import re
from collections.abc import Sequence

from msgspec import Struct

from rotgauge.catalogue.markers import Meaning, find
from rotgauge.conversations.images.cues import Cue, read, words_of
from rotgauge.conversations.phrases import pattern
from rotgauge.model.context import Block, Kind, Message, Role, last_in
from rotgauge.model.hashing import combine, digest
from rotgauge.model.size import Entry, entries_with, stretches_of

USER, PASTED, ANY_TOOL = 0, 1, 2
"""Sources. A tool's own is a hash of its name."""

_MOST_RESULTS = 8
_LONGEST_WORDING = 2000
_NOT_WORDS = re.compile(r"[\W\d_]+")
_IMAGE_FILE = re.compile(r"\.(?:png|jpe?g|gif|webp|bmp)\b", re.IGNORECASE)
_USER_LABEL = r"^[ \t]*%(user)s:"
_MODEL_LABEL = r"^[ \t]*%(model)s:"
_TEXT_ACTION = r"""^[\w.]{1,40}\(.*\)[\s`]*\Z|^%(step)s:|"action"\s*:"""
_LONGEST_ACTION = 500
_MEDIA = (Meaning.MEDIA_UNSEEN, Meaning.MEDIA_SEEN, Meaning.MEDIA_REMOVED)


class Input(Struct, frozen=True, kw_only=True):
    """One tool result, or the user's words."""

    source: int
    item: int | None
    wording: int
    """A hash of `bare`."""
    bare: str
    """The text, without its numbers and punctuation."""
    words: frozenset[int]
    cues: Cue
    number: int | None
    marker: Meaning | None
    has_image: bool
    has_file: bool
    shows_screen: bool
    """It speaks of a screenshot, and not of a picture that is meant to stay the same."""
    call_words: frozenset[int] = frozenset()
    """Of the tool's name and arguments."""


class Sight(Struct, frozen=True):
    """One request's images, and its input."""

    ids: tuple[int, ...]
    carried: int
    """How many of them are in the input."""
    given: bool
    """The last is from the user or a tool, not from the instructions or the model."""
    inputs: list[Input]
    alone: bool
    """The request holds no reply."""
    acted: bool
    """The last reply is an action written as text, such as `click(7)`, so the input is no person's."""


def look(entries: Sequence[Entry]) -> Sight:
    start = input_start(entries, len(entries))
    last = last_in(stretches_of(entries), _image_ids)
    given = last is not None and entries[last[0]].message.role in (Role.USER, Role.TOOL)
    acted = start > 0 and bool(pattern(_TEXT_ACTION).search(entries[start - 1].message.text[-_LONGEST_ACTION:]))
    inputs = _read_inputs(entries, start)
    return Sight(ids_in(entries), len(ids_in(entries[start:])), given, inputs, not start, acted)


def ids_in(entries: Sequence[Entry]) -> tuple[int, ...]:
    return tuple([one for _, ids in entries_with(entries, _image_ids) for one in ids])


def _image_ids(message: Message) -> tuple[int, ...]:
    return tuple(block.image.id for block in message.blocks if block.image is not None)


def input_start(entries: Sequence[Entry], end: int) -> int:
    """Where the input that ends at `end` begins."""
    while end and entries[end - 1].message.role is not Role.ASSISTANT:
        end -= 1
    return end


def _read_inputs(entries: Sequence[Entry], start: int) -> list[Input]:
    """The tools' results in `entries[start:]`, then the user's words."""
    groups: dict[str | None, list[Block]] = {}
    items: dict[str | None, int | None] = {}
    for entry in entries[start:]:
        if entry.message.role is Role.USER and not entry.message.blocks:
            groups.setdefault(None, [])
            items[None] = entry.item
        if entry.message.role in (Role.USER, Role.TOOL):
            for block in entry.message.blocks:
                call_id = block.call_id or (block.name or "" if entry.message.role is Role.TOOL else None)
                groups.setdefault(call_id, []).append(block)
                items[call_id] = entry.item
    said = groups.pop(None, None)
    calls = _calls(entries, start) if groups else {}
    inputs = [_input(groups[key], items[key], calls.get(key), key) for key in list(groups)[-_MOST_RESULTS:]]
    return inputs if said is None else [*inputs, _input(said, items[None], None, None)]


def _calls(entries: Sequence[Entry], start: int) -> dict[str | None, Block]:
    calls: dict[str | None, Block] = {}
    while start and entries[start - 1].message.role is Role.ASSISTANT:
        start -= 1
        calls |= {b.call_id or b.name: b for b in entries[start].message.blocks if b.kind is Kind.TOOL_CALL}
    return calls


def _input(blocks: list[Block], item: int | None, call: Block | None, call_id: str | None) -> Input:
    text = "\n".join(block.text for block in blocks if block.text)
    if call_id is None:
        text = _last_said(text)
    reading = read(text)
    arguments = call.text[:_LONGEST_WORDING] if call else ""
    name = (call.name or "") if call else ""
    if call_id is not None:
        # A tool that reads files gives an image only for an image's name.
        source = _short(combine(name, bool(_IMAGE_FILE.search(arguments))))
    else:
        source = PASTED if any(block.kind is Kind.TOOL_RESULT for block in blocks) else USER
    bare = _NOT_WORDS.sub(" ", f"{arguments} {text}".lower()).strip() if len(text) <= _LONGEST_WORDING else text
    return Input(
        source=source,
        item=item,
        wording=_wording(source, bare),
        bare=bare,
        words=reading.words,
        cues=reading.cues | Cue.FAILED if any(block.failed for block in blocks) else reading.cues,
        number=reading.number,
        marker=next((meaning for meaning in _MEDIA if find(text, meaning)), None),
        has_image=any(block.image is not None for block in blocks),
        has_file=any(block.kind is Kind.FILE for block in blocks),
        shows_screen=_shows_screen(f"{name} {arguments} {text[:_LONGEST_WORDING]} {text[-_LONGEST_WORDING:]}"),
        call_words=words_of(f"{name} {arguments}"),
    )


def _shows_screen(text: str) -> bool:
    text = text.replace("_", " ")
    return bool(pattern(r"\b%(screen)s\b").search(text)) and not pattern(r"\b%(reference)s\b").search(text)


def _last_said(text: str) -> str:
    """Some agents write the whole chat into one message. Its input is then what the user said last."""
    tail = text[-_LONGEST_WORDING:]
    labels = list(pattern(_USER_LABEL).finditer(tail))
    return tail[labels[-1].end() :] if labels and pattern(_MODEL_LABEL).search(text) else text


def extends(one: Input, wording: int) -> bool:
    """The input is that wording with more words behind it."""
    ends = (at for at, char in enumerate(one.bare[:_LONGEST_WORDING]) if char == " ")
    return any(_wording(one.source, one.bare[:end]) == wording for end in ends)


def _wording(source: int, bare: str) -> int:
    return _short(combine(source, digest(bare)))


def _short(value: int) -> int:
    return value % 2**31 + ANY_TOOL + 1
