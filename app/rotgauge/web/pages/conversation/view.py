"""Renders the conversation page from its turn records and diagnosis."""

import re
from collections.abc import Sequence

from msgspec import Struct

from rotgauge.diagnosis.skips import Skips
from rotgauge.model.diagnosis import Diagnosis
from rotgauge.model.findings import Code, Severity
from rotgauge.model.record import TurnRecord
from rotgauge.model.size import Basis
from rotgauge.web.pages.conversation.axis import Axis
from rotgauge.web.pages.conversation.chart import chart_of, size_of
from rotgauge.web.pages.conversation.events import lanes_of
from rotgauge.web.pages.conversation.findings import entries_of
from rotgauge.web.pages.conversation.images import image_grid
from rotgauge.web.pages.conversation.rules import rule_grid
from rotgauge.web.pages.environment import render
from rotgauge.web.pages.formats import number
from rotgauge.web.pages.links import Links

_IN_LANES = (Code.RULE_BROKEN, Code.HISTORY_COMPACTED)
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z0-9])")
_LEAST_HEADLINE = 32
_BASES = {
    Basis.CONFIGURED: "as configured",
    Basis.MEASURED: "as measured",
    Basis.PUBLISHED: "from a benchmark",
    Basis.GUESS: "a guess",
}


class Column(Struct, frozen=True):
    """A turn, as a link and as a row of the table."""

    number: int
    link: str
    x: str
    tokens: str
    sent: str | None
    notes: str


def conversation_page(records: Sequence[TurnRecord], diagnosis: Diagnosis, links: Links) -> str:
    """Renders the whole page. `records` has every attempt at each turn, in order, and is not empty."""
    return render("conversation.html", links, **_values(records, diagnosis, links))


def conversation_part(records: Sequence[TurnRecord], diagnosis: Diagnosis, links: Links) -> str:
    """Renders the view without the page around it, for an exported file."""
    return render("conversation/view.html", links, **_values(records, diagnosis, links))


def split_summary(summary: str) -> tuple[str, str]:
    """Splits a summary into a headline and the rest, at a sentence end that is outside any quotation."""
    for end in _SENTENCE_END.finditer(summary, _LEAST_HEADLINE):
        opening = summary[: end.start()]
        if opening.count('"') % 2 == 0 and opening.count("“") <= opening.count("”"):
            return opening, summary[end.end() :]
    return summary, ""


def _values(records: Sequence[TurnRecord], diagnosis: Diagnosis, links: Links) -> dict[str, object]:
    axis = Axis(records)
    lanes, entries, rules = lanes_of(axis), entries_of(axis, diagnosis), rule_grid(axis)
    notes: list[list[str]] = [[] for _ in axis.turns]
    for lane in lanes:
        for column in lane.columns:
            notes[column].append(lane.label.lower())
    for column, attempts in enumerate(axis.attempts):
        codes = (one.code for record in attempts for one in record.findings if one.new and one.code not in _IN_LANES)
        notes[column] += dict.fromkeys(codes)
        if len(attempts) > 1:
            notes[column].append(f"{len(attempts)} attempts")
    last = axis.turns[-1]
    headline, detail = split_summary(diagnosis.summary)
    texts = [row.rule.text for row in rules.rows]
    texts += [evidence.quote for entry in entries for evidence in entry.lead.finding.evidence]
    return {
        "axis": axis,
        "last": last,
        "anchor": links.conversation_anchor(last.conversation),
        "diagnosis": diagnosis,
        "skips": Skips(records).sentences(),
        "headline": headline,
        "detail": detail,
        "severity": entries[0].lead.finding.severity if entries else None,
        "alarms": any(entry.lead.finding.severity is not Severity.INFO for entry in entries),
        "unanswered": all(record.failed for record in records),
        "onset": axis.columns.get(diagnosis.onset_turn or -1),
        "basis": _BASES[axis.turns[0].budget.basis],
        "chart": chart_of(axis),
        "lanes": lanes,
        "rules": rules,
        "images": image_grid(axis),
        "entries": entries,
        "columns": [
            Column(
                record.turn,
                links.turn(record.id),
                axis.x(column),
                number(size_of(record)),
                None if record.sent_tokens is None else number(record.sent_tokens),
                ", ".join(said),
            )
            for column, (record, said) in enumerate(zip(axis.turns, notes, strict=True))
        ],
        # A record does not name its capture level, but only `metrics` leaves every rule and finding without words.
        "is_textless": bool(texts) and all(text is None for text in texts),
    }
