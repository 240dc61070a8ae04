"""The upstream reports far fewer tokens than were sent, so it cut the prompt and said nothing.

Ollama does this, with status 200, when a prompt is longer than its context length. Only what every server must count is
compared: images, files and replayed reasoning are left out, and tool definitions and non-ASCII text are discounted.
Cached tokens are counted in. Context editing that the client asked for is left alone, and so is a reply without usage:
on Chat Completions, a stream has it only with `stream_options.include_usage`.

Why it hurts: the oldest messages go first, so the model loses its task, and then its instructions.
Fix: raise the server's context length (`OLLAMA_CONTEXT_LENGTH` for Ollama), or send less.
"""

from collections.abc import Iterator, Sequence

from rotgauge.model.context import Kind
from rotgauge.model.findings import Code, Finding, Severity, Truncation, TruncationKind
from rotgauge.model.size import Entry
from rotgauge.model.turn import Step, Turn
from rotgauge.settings import Settings

_ALWAYS_READ = (Kind.TEXT, Kind.TOOL_CALL, Kind.TOOL_RESULT)
_SMALLEST_WINDOW = 2048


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
