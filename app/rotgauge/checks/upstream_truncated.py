"""The upstream reports far fewer tokens than were sent, so it cut the prompt without an error.

Details: ollama does this when a prompt is longer than its context length. Only text that every server must count is
compared, with tool definitions and non-ASCII text discounted. A fifth of it must be missing if the count can be trusted
(a known tokenizer, an Anthropic or Google model, or a count that agreed on the turn before), and otherwise two fifths.
An upstream that cuts the prompt and then says that it has no user message is reported too.

So is a count with no room for the request's images. Gateways drop an image in a tool result, and Ollama drops one for a
text-only model. For a model that takes images this is only a warning, since some providers leave them out of usage.

Why it matters: the oldest messages go first, so the model loses its task, and then its instructions.

Fix: raise the server's context length (`OLLAMA_CONTEXT_LENGTH` for Ollama), or send less.

Not reported: context editing that the client asked for, an image given by URL, or a reply without usage. A Chat
Completions stream has usage only with `stream_options.include_usage`.
"""

import re
from collections.abc import Iterator, Sequence

from rotgauge.checks.detectors.refusals import failure_code
from rotgauge.checks.wording import counted
from rotgauge.model.context import Image, Kind, Message, Role
from rotgauge.model.findings import Code, Evidence, Finding, Severity, Truncation, TruncationKind
from rotgauge.model.size import Entry, entries_with, stretches_of
from rotgauge.model.turn import Step, Turn, placed_images
from rotgauge.settings import Settings
from rotgauge.text import unicode

_ALWAYS_READ = (Kind.TEXT, Kind.TOOL_CALL, Kind.TOOL_RESULT)
_SMALLEST_WINDOW = 2048
# The most frugal vision models spend 64 tokens on an image, and those that price by area one on about 1,000 pixels.
_CHEAPEST_IMAGE = 64
_PIXELS_A_TOKEN = 2048
_LOWEST_DETAIL = 1 / 5
"""Of an image's expected tokens, what is left if a gateway scales it down or asks for low detail."""
_TRUSTED = 4 / 3
"""`upstream_ratio` is multiplied by this where the count can be trusted."""
_TEXT_MARGIN = 0.8
_VISION_NAME = re.compile(r"vl\b|vlm|vision|llava|moondream|-v\b|omni|ocr", re.IGNORECASE)
_LOCAL = re.compile(
    r"(?:[\w-]+|(?:127|10|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.[\d.]+|\[?::1\]?|.+\.(?:local|internal|lan))(?::\d+)?"
)


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    reply = turn.reply
    if reply is not None and failure_code(turn) is Code.UPSTREAM_TRUNCATED:
        sent = turn.tokens.estimated + turn.added_tokens
        yield _finding(
            f"The upstream found no user message, although the request has one. It cut the prompt of about {sent:,} "
            "tokens to fit its context length.",
            _raise_length(sent),
            evidence=(Evidence(None, reply.error),),
        )
    if reply is None or reply.failed or not reply.usage.input:
        return
    if turn.partial or turn.context.provider_edits or reply.provider_edited:
        return
    reported = reply.usage.input
    if reply.usage.cached > reported:
        # Some gateways report the cached tokens beside the prompt's, not among them.
        reported += reply.usage.cached
    if found := _too_few_tokens(turn, reported, settings) or _new_images_not_counted(turn, reported, settings):
        yield found


def _finding(
    message: str, fix: str, subject: str = "", severity: Severity = Severity.ERROR, evidence: tuple[Evidence, ...] = ()
) -> Finding:
    cut = (Truncation(TruncationKind.UPSTREAM),)
    return Finding(Code.UPSTREAM_TRUNCATED, severity, message, fix, evidence, subject, cut)


def _raise_length(sent: int) -> str:
    return f"Raise the server's context length above {sent:,} (OLLAMA_CONTEXT_LENGTH for Ollama), or send less."


def _too_few_tokens(turn: Turn, reported: int, settings: Settings) -> Finding | None:
    """Compares the whole request with the upstream's count."""
    limits, sent = settings.checks, turn.tokens.estimated + turn.added_tokens
    if reported >= sent * max(limits.upstream_ratio, limits.upstream_ratio_with_sign):
        return None
    if _has_block(turn, Kind.COMPACTION):
        return None
    tools = turn.tokens.tool_definitions * limits.upstream_tool_weight
    least = min(sent, _least(turn, turn.entries, settings) + tools + turn.added_tokens)
    sign = _window_sign(reported) or _plateau_sign(turn, reported, settings)
    ratio = limits.upstream_ratio_with_sign if sign else limits.upstream_ratio
    # A shortfall of just the cached tokens is a gateway's way of counting.
    cached = turn.reply.usage.cached if turn.reply else 0
    if _is_count_trusted(turn) and not (cached and abs(reported + cached - sent) <= sent / 10):
        ratio = max(ratio, min(limits.upstream_ratio * _TRUSTED, limits.upstream_ratio_with_sign))
    said = f"About {sent:,} tokens were sent, but the upstream read {reported:,}"
    if reported < least * ratio and least - reported >= limits.upstream_min_gap:
        return _finding(f"{said} ({reported / sent:.0%}) and gave no error.{sign}", _raise_length(sent))
    no_room = (
        f"{said} and gave no error. That leaves no room for the request's {counted(len(turn.images.ids), 'image')}."
    )
    if _has_no_room_for_images(turn, reported, least * limits.upstream_ratio):
        return _finding(no_room, "Use a model that takes images, or send a description.", "images")
    room = _room_for_images(turn.entries) if turn.profile.sees_images and turn.images.ids else 0
    return _dropped_images(no_room) if room and reported < least * _TEXT_MARGIN + room else None


def _is_count_trusted(turn: Turn) -> bool:
    previous = turn.previous
    agreed = previous is not None and (previous.reported or 0) >= 0.95 * previous.counted > 0
    return agreed or turn.profile.exact_tokens or turn.profile.maker in ("anthropic", "google")


def _new_images_not_counted(turn: Turn, reported: int, settings: Settings) -> Finding | None:
    """Compares only what this turn added. In a long context, an image is less than the estimate's error."""
    previous, new = turn.previous, turn.entries[turn.change.first_new :]
    if previous is None or not previous.reported or reported < previous.reported or not turn.images.ids:
        return None
    if turn.change.step is not Step.GREW or turn.prefix_edit or turn.compaction or turn.added_tokens:
        return None
    added = sum(block.image is not None for entry in new for block in entry.message.blocks)
    if not (room := _room_for_images(new)) or len(turn.images.ids) != len(previous.images.ids) + added:
        return None
    if turn.profile.sees_images is None and _VISION_NAME.search(turn.context.model):
        return None  # local servers of such models often count text alone
    # Providers drop earlier reasoning when the user speaks, which hides growth.
    reasons = _has_block(turn, Kind.REASONING)
    if reasons and any(entry.message.role is Role.USER and entry.message.text for entry in new):
        return None
    growth = reported - previous.reported
    if growth >= _least(turn, new, settings) * _TEXT_MARGIN + room:
        return None
    return _dropped_images(
        f"This turn added {counted(added, 'image')}, but the upstream's count grew by only {growth:,} tokens, "
        "which leaves no room for that."
    )


def _dropped_images(message: str) -> Finding:
    fix = "Check whether a gateway drops images, as some do in tool results. If so, send the image in a user message."
    return _finding(message, fix, "images", Severity.WARNING)


def _room_for_images(entries: Sequence[Entry]) -> float:
    """The fewest tokens that these messages' images of known size can cost. 0 if that is too few to tell."""
    room = sum(
        max(tokens * _LOWEST_DETAIL, min(tokens, _CHEAPEST_IMAGE, image.width * image.height // _PIXELS_A_TOKEN))
        for entry, images in entries_with(entries, _images)
        for image, tokens in zip(images, entry.block_tokens, strict=True)
        if image and image.width and image.height and image.width * image.height >= 256 * 256
    )
    return room if 2 * room >= _CHEAPEST_IMAGE else 0


def _has_no_room_for_images(turn: Turn, reported: int, text: float) -> bool:
    """For a model that takes only text, or an unknown one on a local server."""
    sees = turn.profile.sees_images
    if not turn.images.ids or sees:
        return False
    if sees is None and (
        _VISION_NAME.search(turn.context.model) or not _LOCAL.fullmatch(turn.upstream_host or "local")
    ):
        return False
    areas = ((image.width or 0) * (image.height or 0) for _, image in placed_images(turn))
    cheapest = sum(min(area // _PIXELS_A_TOKEN, _CHEAPEST_IMAGE) for area in areas)
    return 2 * cheapest >= _CHEAPEST_IMAGE and reported < text + cheapest


def _least(turn: Turn, entries: Sequence[Entry], settings: Settings) -> float:
    """The tokens of these messages that any server would count."""
    discount = 0.0 if turn.profile.exact_tokens else 1 - settings.checks.upstream_non_ascii_weight
    of_messages = [shares for stretch in stretches_of(entries) for shares in stretch.packed_fact(_non_ascii_shares)]
    return sum(
        tokens * (1 - discount * share)
        for entry, shares in zip(entries, of_messages, strict=True)
        for share, tokens in zip(shares, entry.block_tokens, strict=True)
        if share is not None
    )


def _has_block(turn: Turn, kind: Kind) -> bool:
    return any(kind in stretch.packed_fact(_kinds) for stretch in stretches_of(turn.entries))


def _kinds(messages: Sequence[Message]) -> set[Kind]:
    return {block.kind for message in messages for block in message.blocks}


def _images(message: Message) -> tuple[Image | None, ...]:
    """One for each block, or none if it has no image."""
    images = tuple([block.image for block in message.blocks])
    return images if any(images) else ()


def _non_ascii_shares(messages: Sequence[Message]) -> list[list[float | None]]:
    """Of each block of each message. None for one that a server may not read."""
    return [
        [_non_ascii_share(b.text) if b.kind in _ALWAYS_READ and not b.hosted else None for b in message.blocks]
        for message in messages
    ]


def _non_ascii_share(text: str) -> float:
    """By bytes, which is nearer to the share of tokens than characters are."""
    if text.isascii():
        return 0.0
    return 1 - len(text.encode("ascii", "ignore")) / len(unicode.encode(text))


def _window_sign(reported: int) -> str:
    """Ollama cuts to its window, or to half of it and the few tokens that it always keeps."""
    for window in (reported, 2 * (reported - 2), 2 * (reported - 3)):
        if window >= _SMALLEST_WINDOW and window.bit_count() == 1:
            return f" That is what a context length of {window:,} leaves."
    return ""


def _plateau_sign(turn: Turn, reported: int, settings: Settings) -> str:
    previous = turn.previous
    if previous is None or not previous.reported or turn.change.step is not Step.GREW:
        return ""
    new = _least(turn, turn.entries[turn.change.first_new :], settings)
    growth = min(round(new), turn.tokens.estimated - previous.estimated)
    if growth < settings.checks.upstream_min_gap or reported - previous.reported > growth / 4:
        return ""
    return f" Since turn {previous.number} the request grew by {growth:,}, and the count did not follow."
