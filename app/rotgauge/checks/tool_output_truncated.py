"""The client cut a tool result, and left its marker there.

Details: the markers of Claude Code, Codex, opencode, OpenHands, SWE-agent, Cline, LangChain, smolagents, Gemini CLI and
the OpenAI Agents SDK are known.

Why it matters: the model may take a part for the whole, or miss the line that it needed.

Fix: have the tool filter or page its output, so that you choose what is left out.

Not reported: source code that has a marker in a string or a comment.
"""

from collections.abc import Iterator

from rotgauge.catalogue.markers import Meaning, find
from rotgauge.checks.wording import counted
from rotgauge.model.context import Context, Kind, Message, Role, found_in
from rotgauge.model.findings import Code, Evidence, Finding, Severity, Truncation, TruncationKind
from rotgauge.model.hashing import combine, digest
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_SHOWN = 3


def prepare(context: Context) -> None:
    for message in context.messages:
        message.fact(cuts)


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    entries = turn.entries
    found = [(at, *cut) for at, made in found_in(entries.stretches, cuts) for cut in made]
    if not found:
        return
    # Results without an id, or with one that recurs, can be equal and still be two events.
    seen: dict[int, int] = {}
    truncations = []
    replied = next((at for at in reversed(range(len(entries))) if entries[at].message.role is Role.ASSISTANT), 0)
    for at, key, _ in found:
        seen[key] = seen.get(key, -1) + 1
        truncations.append(Truncation(TruncationKind.TOOL_OUTPUT, key ^ seen[key], resent=at < replied))
    yield Finding(
        Code.TOOL_OUTPUT_TRUNCATED,
        Severity.INFO,
        f"The client cut or removed {counted(len(found), 'tool result')} in this context.",
        "Have the tool filter or page its output, so that the cut does not choose what is lost.",
        tuple(Evidence(entries[at].item, quote) for at, _, quote in reversed(found[-_SHOWN:])),
        truncations=tuple(truncations),
    )


def cuts(message: Message) -> tuple[tuple[int, str], ...]:
    """The key and the marker of each cut result."""
    return tuple(
        (combine(block.call_id, digest(block.text)), marker.text)
        for block in message.blocks
        if block.kind is Kind.TOOL_RESULT and (marker := find(block.text, Meaning.CUT))
    )
