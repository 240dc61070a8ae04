"""Renders the turn page."""

import shlex

from msgspec import Struct

from rotgauge.model.findings import Severity
from rotgauge.model.layout import Layout, TurnDetail, unpack
from rotgauge.model.record import Capture, RuleRecord, TurnRecord
from rotgauge.model.rules import Layer
from rotgauge.privacy import printable
from rotgauge.web.pages.environment import render
from rotgauge.web.pages.formats import PART_NAMES
from rotgauge.web.pages.links import Links
from rotgauge.web.pages.turn import evidence, texts
from rotgauge.web.pages.turn.changes import Changes, compare
from rotgauge.web.pages.turn.items import Item, items_of, scale_of
from rotgauge.web.pages.turn.strip import Lane, TokenRun, lanes_of
from rotgauge.web.pages.turn.texts import Text
from rotgauge.web.pages.turn.tools import ToolCost, costs_of

MOST_LISTED = 1000
"""Messages, besides those that the page links to."""
CHANGES_SHOWN = 8
_GRAIN, _BRIEF_GRAIN = 400, 16
_OPENING = 3
_UNFOLDED = 12


class Listing(Struct, frozen=True):
    """Which of a long context's messages the page lists, and in which order."""

    start: int | None = None
    """How many to pass over. None lists the first few and the last."""
    largest_first: bool = False


_USUAL = Listing()


class View(Struct, kw_only=True):
    """Everything that the turn page's templates show."""

    detail: TurnDetail
    brief: bool
    capture: Capture | None
    """None for a turn that was stored without a layout."""
    size: int
    headline: evidence.FindingView | None
    findings: list[evidence.FindingView]
    conflicts: list[evidence.ConflictView]
    layers: dict[Layer, list[tuple[RuleRecord, Item | None]]]
    parts: dict[str, int]
    lanes: list[Lane]
    changes: Changes | None
    changes_shown: int = CHANGES_SHOWN
    states: dict[int, str]
    """By index, `added` or `changed`."""
    used: list[ToolCost]
    unused: list[ToolCost]
    count: int
    listed: dict[str, Item]
    listing: Listing
    most_listed: int
    removed: list[Item]
    """The largest of the previous turn's messages that are gone."""
    removed_texts: dict[str, Text]
    folded: int
    """How many of the listed messages start out of sight."""
    texts: dict[str, Text]
    reply: Text | None
    command: str


def turn_page(detail: TurnDetail, links: Links, brief: bool = False, listing: Listing = _USUAL) -> str:
    return render("turn.html", links, view=view_of(detail, brief, listing))


def turn_fragment(detail: TurnDetail, links: Links, brief: bool = True) -> str:
    return render("turn/view.html", links, view=view_of(detail, brief))


def view_of(detail: TurnDetail, brief: bool = False, listing: Listing = _USUAL) -> View:
    """`brief` is for a file that holds every turn: it lists only the messages that are new or cited."""
    record = detail.record
    layout, earlier = unpack(detail.layout), unpack(detail.previous_layout)
    items = items_of(layout, record.tokens) if layout else []
    places = {item.place: item for item in items}
    findings = evidence.findings_of(record, places)
    pins = {one.item.place: found.number for found in reversed(findings) for one in found.citations if one.item}
    new_pins = {one.item.place for found in findings if found.finding.new for one in found.citations if one.item}
    layers = evidence.layers_of(record, places)

    changes, states = None, {}
    if layout and earlier and detail.previous:
        changes = compare(items_of(earlier, detail.previous.tokens), items, earlier, layout)
        states = {item.index: "added" for item in changes.added} | {now.index: "changed" for _, now in changes.changed}

    wanted = {*pins, *(f"item-{edit.item}" for remedy in record.remedies for edit in remedy.edits)}
    wanted |= {item.place for rules in layers.values() for _, item in rules if item}
    wanted |= {items[index].place for index in sorted(states)[:MOST_LISTED]}
    fresh = set(wanted) if changes is None else {items[index].place for index in states}
    ordered = sorted(items, key=lambda item: -item.tokens) if listing.largest_first else items
    if listing != _USUAL:
        wanted = {item.place for item in ordered[listing.start or 0 :][:MOST_LISTED]}
    elif not brief or record.turn == 1:
        wanted |= {item.place for item in (*items[:_OPENING], *items[_OPENING - MOST_LISTED :])}
    listed = {item.place: item for item in ordered if item.place in wanted}
    # Turn after turn would repeat a long prompt.
    messages = {p: m for p, m in texts.request_messages(record.protocol, detail.request).items() if p in listed}
    if brief and changes is not None:
        messages = {place: message for place, message in messages.items() if place in fresh or place in new_pins}
    room = texts.BRIEF_CHARACTERS if brief else texts.PAGE_CHARACTERS
    removed = changes.removed[:MOST_LISTED] if changes else []
    gone = (
        texts.request_messages(detail.previous.protocol, detail.previous_request) if removed and detail.previous else {}
    )

    parts = {part: tokens for part, tokens in record.tokens.by_part(record.partial).items() if tokens}
    lead = _lead(layout, record) if layout else []
    used, unused = costs_of(layout, items, scale_of(layout, record.tokens)) if layout else ([], [])
    return View(
        detail=detail,
        brief=brief,
        capture=layout.capture if layout else None,
        size=record.tokens.size(record.partial),
        headline=findings[0] if findings and findings[0].finding.severity is not Severity.INFO else None,
        findings=findings,
        conflicts=evidence.conflicts_of(findings),
        layers=layers,
        parts=parts,
        lanes=lanes_of(lead, items, set(states), pins, record.budget.usable, _BRIEF_GRAIN if brief else _GRAIN),
        changes=changes,
        states=states,
        used=used,
        unused=unused,
        count=len(items),
        listed=listed,
        folded=len(listed) - _UNFOLDED if len(listed) > 2 * _UNFOLDED and listing == _USUAL else 0,
        listing=listing,
        most_listed=MOST_LISTED,
        removed=removed,
        removed_texts=texts.texts_of({item.place: gone[item.place] for item in removed if item.place in gone}, room),
        texts=texts.texts_of(messages, room),
        reply=texts.reply_text(detail, room),
        command=printable(shlex.join(["rotgauge", "explain", *(detail.recorded_as or [record.id])])),
    )


def _lead(layout: Layout, record: TurnRecord) -> list[TokenRun]:
    """What the model reads besides the messages."""
    head = layout.head * scale_of(layout, record.tokens)
    overhead = record.tokens.by_part(record.partial)["overhead"]
    lead = [TokenRun("overhead", overhead, PART_NAMES["overhead"], "")] if overhead > 0 else []
    if head and layout.tools:
        lead.append(TokenRun("tool_definitions", head, "Tool definitions", "tools"))
    elif head:
        lead.append(TokenRun("instructions", head, "Output schema", ""))
    return lead
