"""Words a batch of warnings as a chat message: plain text, which Slack, Mattermost and Discord show alike."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Self

import msgspec
from msgspec import Struct

from rotgauge.model.findings import Code
from rotgauge.model.record import FindingRecord, TurnRecord
from rotgauge.privacy import printable
from rotgauge.settings import Settings
from rotgauge.web.pages import Links

LONGEST_TEXT = 2000
"""Discord refuses more."""
_LONGEST_NAME = 60
_LONGEST_SENTENCES = 350
_QUOTES = 2
_LISTED_CODES = 3
_LINKS = Links()
_JOINT = r"[.:\u3002\uff0e\uff61]"
# The characters that can begin a mention, an entity or a code block, or join the parts of a link.
_ACTIVE = re.compile(rf'(?:[@#~&\]]|`(?=`)|(?<!\d){_JOINT}|{_JOINT}(?!\d))(?=[^\s"])')
_ANGLES = str.maketrans("<>", "\u2039\u203a")


class Group(Struct):
    """The new warnings of one agent and code that wait for the next message: the first one, and their count."""

    agent: str
    model: str
    conversation: str
    turn: int
    turn_id: str
    time: float
    finding: FindingRecord
    count: int = 1

    @classmethod
    def of(cls, record: TurnRecord, finding: FindingRecord) -> Self:
        return cls(record.agent, record.model, record.conversation, record.turn, record.id, record.time, finding)


def inert(text: str, longest: int = _LONGEST_SENTENCES) -> str:
    """One line that can mention nobody and form no link. A zero-width space follows each character that could."""
    text = _ACTIVE.sub("\\g<0>\u200b", printable(text).translate(_ANGLES))
    return text if len(text) <= longest else text[: longest - 1].rstrip() + "…"


def public_url(settings: Settings) -> str:
    """The proxy's address for links: the setting, or else where it listens."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    return (settings.public_url or f"http://{f'[{host}]' if ':' in host else host}:{settings.port}").rstrip("/")


def message_for(
    groups: Sequence[Group], ungrouped: Counter[Code], proxy: str, diagnose: Callable[[str], str]
) -> dict[str, object]:
    """The JSON to post. Its text describes as many groups as fit, worst first, and counts the other warnings."""
    groups = sorted(groups, key=lambda group: -group.finding.severity.rank)
    since = int(min(group.time for group in groups))
    overview = proxy + _LINKS.overview(severity="warning", since=since, order="recent")
    paragraphs, rest, diagnosed = list[str](), ungrouped.copy(), set[str]()
    for group in groups:
        rest[group.finding.code] += group.count
    for group in groups:
        diagnosis = "" if group.conversation in diagnosed else diagnose(group.conversation)
        diagnosed.add(group.conversation)
        paragraph, left = _paragraph(group, diagnosis, proxy), rest - Counter({group.finding.code: group.count})
        if paragraphs and len(_text([*paragraphs, paragraph], left, overview)) > LONGEST_TEXT:
            break
        paragraphs.append(paragraph)
        rest = left
    warnings = [msgspec.to_builtins(group) | {"url": proxy + _LINKS.turn(group.turn_id)} for group in groups]
    return {"text": _text(paragraphs, rest, overview), "unfurl_links": False, "warnings": warnings}


def _paragraph(group: Group, diagnosis: str, proxy: str) -> str:
    finding = group.finding
    who = f"{inert(group.agent, _LONGEST_NAME)} ({inert(group.model, _LONGEST_NAME)})"
    more = f", and {group.count - 1:,} more like it" if group.count > 1 else ""
    quotes = [evidence.quote for evidence in finding.evidence if evidence.quote][:_QUOTES]
    lines = [
        f"{finding.severity.capitalize()} {finding.code}: {who}, turn {group.turn:,}{more}",
        inert(finding.message),
        *(f"“{inert(quote, 200)}”" for quote in quotes),
        f"Fix: {inert(finding.fix, 250)}",
        diagnosis and f"Diagnosis of the conversation: {inert(diagnosis)}",
        proxy + _LINKS.turn(group.turn_id),
    ]
    return "\n".join(filter(None, lines))


def _text(paragraphs: Sequence[str], rest: Counter[Code], overview: str) -> str:
    counts = [f"{count:,} {code}" for code, count in rest.most_common(_LISTED_CODES)]
    if others := sum(count for _, count in rest.most_common()[_LISTED_CODES:]):
        counts.append(f"{others:,} more")
    return "\n\n".join([*paragraphs, *([f"Also new: {', '.join(counts)}\n{overview}"] if counts else [])])
