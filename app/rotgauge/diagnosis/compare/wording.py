"""The words and figures of a side-by-side report that the terminal and the page share."""

from collections.abc import Callable, Iterator

from rotgauge.diagnosis.compare.report import RuleRow, Share, Side, SideBySide
from rotgauge.diagnosis.compare.significance import Change
from rotgauge.model.cost import dollars
from rotgauge.model.diagnosis import Estimate

BLANK = "–"
CHANGES = {
    Change.WORSE: "worse",
    Change.BETTER: "better",
    Change.UNCLEAR: "could be noise",
    Change.TOO_FEW: "too little data",
    Change.ONE_SIDED: "one side only",
}
_NAMES_SHOWN = 3


def totals(report: SideBySide) -> Iterator[tuple[str, str, str]]:
    """A name, and its value on each side."""

    def cost(usd: float | None) -> str:
        return BLANK if usd is None else dollars(usd)

    def whole_cost(side: Side) -> str:
        return cost(side.usd) + (f" for {side.priced_turns:,} turns" if 0 < side.priced_turns < side.turns else "")

    rows: dict[str, Callable[[Side], str]] = {
        "Agent": lambda side: _names(side.agents),
        "Model": lambda side: _names(side.models),
        "Prompt version": lambda side: _names(side.prompt_versions),
        "Conversations": lambda side: f"{'the latest ' if side.capped else ''}{side.conversations:,}",
        "Turns": lambda side: f"{side.turns:,}",
        "Mean context": lambda side: BLANK if side.mean_tokens is None else f"{side.mean_tokens:,} tokens",
        "Largest context": lambda side: BLANK if side.peak_tokens is None else f"{side.peak_tokens:,} tokens",
        "Cost": whole_cost,
        "Cost a turn": lambda side: cost(side.usd_per_turn),
        "Cost a conversation": lambda side: cost(side.usd_per_conversation),
    }
    return ((name, value(report.before), value(report.after)) for name, value in rows.items())


def rule_name(row: RuleRow) -> str:
    return " ".join(row.text.split()) if row.text else f"the {row.kind} rule {row.id[:6]}"


def kept(share: Share | None) -> str:
    return BLANK if share is None else f"{share.kept:,} of {share.tested:,}"


def points(gap: Estimate | None) -> str:
    """A difference in percentage points, with its interval."""
    if gap is None:
        return BLANK
    value, low, high = (f"{n:+}" if (n := round(100 * share)) else "0" for share in (gap.value, gap.low, gap.high))
    return f"{value} ({low} to {high})"


def edits_note(report: SideBySide) -> str:
    """What the list of changed sentences does not show."""
    edits = report.instructions
    if edits is None:
        return "The instructions cannot be compared, since a side has no prompt version."
    if edits.before == edits.after:
        return "The standing instructions are the same."
    if not (edits.removed or edits.added):
        return "The same sentences stand in another order or layout."
    if None in (*edits.removed, *edits.added):
        return (
            f"Not shown: {edits.removed.count(None):,} removed and {edits.added.count(None):,} added. "
            "--capture evidence keeps the text of rules alone, and --capture full that of every sentence."
        )
    return ""


def _names(names: list[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN]) + (" and more" if len(names) > _NAMES_SHOWN else "") or BLANK
