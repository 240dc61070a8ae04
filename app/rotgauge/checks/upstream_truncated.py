"""The upstream reports far fewer tokens than were sent, so it cut the prompt and said nothing.

Ollama does this, with status 200, when a prompt is longer than its context length. Only what every server must count is
compared: images, files and replayed reasoning are left out, and tool definitions and non-ASCII text are discounted.
Cached tokens are counted in. Context editing that the client asked for is left alone, and so is a reply without usage:
on Chat Completions, a stream has it only with `stream_options.include_usage`.

Ollama also drops an image that is sent to a model which takes only text. That is reported when the count has no room
for the images even at the lowest price that a model asks. Some providers leave images out of their usage, so this needs
a model that is known to take only text, or an unknown one on a local server.

Why it hurts: the oldest messages go first, so the model loses its task, and then its instructions.
Fix: raise the server's context length (`OLLAMA_CONTEXT_LENGTH` for Ollama), or send less.
"""

import re
from collections.abc import Iterator, Sequence

from rotgauge.checks.wording import counted
from rotgauge.model.context import Kind
from rotgauge.model.findings import Code, Finding, Severity, Truncation, TruncationKind
from rotgauge.model.size import Entry
from rotgauge.model.turn import Step, Turn, placed_images
from rotgauge.settings import Settings

_ALWAYS_READ = (Kind.TEXT, Kind.TOOL_CALL, Kind.TOOL_RESULT)
_SMALLEST_WINDOW = 2048
# The most frugal vision models spend 64 tokens on an image, and those that price by area one on about 1,000 pixels.
_CHEAPEST_IMAGE = 64
_PIXELS_A_TOKEN = 2048
_VISION_NAME = re.compile(r"vl\b|vlm|vision|llava|moondream|-v\b|omni|ocr", re.IGNORECASE)
_LOCAL = re.compile(
    r"(?:[\w-]+|(?:127|10|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.[\d.]+|\[?::1\]?|.+\.(?:local|internal|lan))(?::\d+)?"
)


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    reply, limits = turn.reply, settings.checks
    if reply is None or reply.failed or not reply.usage.input:
        return
    if turn.partial or turn.context.provider_edits or reply.provider_edited:
        return
    reported = reply.usage.input
    if reply.usage.cached > reported:
        # Some gateways report the cached tokens beside the prompt's, not among them.
        reported += reply.usage.cached
    sent = turn.tokens.estimated + turn.added_tokens
    if reported >= sent * max(limits.upstream_ratio, limits.upstream_ratio_with_sign):
        return
    if any(block.kind is Kind.COMPACTION for entry in turn.entries for block in entry.message.blocks):
        return
    tools = turn.tokens.tool_definitions * limits.upstream_tool_weight
    least = min(sent, _least(turn, turn.entries, settings) + tools + turn.added_tokens)
    sign = _window_sign(reported) or _plateau_sign(turn, reported, settings)
    ratio = limits.upstream_ratio_with_sign if sign else limits.upstream_ratio
    if reported < least * ratio and least - reported >= limits.upstream_min_gap:
        yield Finding(
            Code.UPSTREAM_TRUNCATED,
            Severity.ERROR,
            f"About {sent:,} tokens were sent, but the upstream read {reported:,} ({reported / sent:.0%}) "
            f"and gave no error.{sign}",
            f"Raise the server's context length above {sent:,} (OLLAMA_CONTEXT_LENGTH for Ollama), or send less.",
            truncations=(Truncation(TruncationKind.UPSTREAM),),
        )
    elif _has_no_room_for_images(turn, reported, least * limits.upstream_ratio):
        yield Finding(
            Code.UPSTREAM_TRUNCATED,
            Severity.ERROR,
            f"About {sent:,} tokens were sent, but the upstream read {reported:,} and gave no error. "
            f"That leaves no room for the request's {counted(len(turn.images.ids), 'image')}.",
            "Use a model that takes images, or send a description.",
            subject="images",
            truncations=(Truncation(TruncationKind.UPSTREAM),),
        )


def _has_no_room_for_images(turn: Turn, reported: int, text: float) -> bool:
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
    return sum(
        tokens * (1 - discount * _non_ascii_share(block.text))
        for entry in entries
        for block, tokens in zip(entry.message.blocks, entry.block_tokens, strict=True)
        if block.kind in _ALWAYS_READ and not block.hosted
    )


def _non_ascii_share(text: str) -> float:
    """By bytes, which is nearer to the share of tokens than characters are."""
    if text.isascii():
        return 0.0
    return 1 - len(text.encode("ascii", "ignore")) / len(text.encode("utf-8", "surrogatepass"))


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
