"""The formats of `check`."""

import sys
from collections import Counter
from dataclasses import dataclass, field

import msgspec

from rotgauge.cli.terminal import Terminal, counted
from rotgauge.model.findings import Severity
from rotgauge.model.record import TurnRecord
from rotgauge.privacy import printable


class JsonLines:
    def add(self, record: TurnRecord) -> None:
        # As bytes, so that it is UTF-8 whatever the terminal is; at once, so that a pipe can be followed.
        sys.stdout.buffer.write(msgspec.json.encode(record) + b"\n")
        sys.stdout.buffer.flush()

    def close(self, faults: int) -> None:
        """Every record is already out."""


@dataclass
class _Conversation:
    source: str | None
    title: str
    turns: int = 0
    largest: int = 0
    news: list[TurnRecord] = field(default_factory=list)


class TextReport:
    """Conversations interleave in a log, so the turns with a new finding wait for its end."""

    def __init__(self) -> None:
        self._conversations: dict[str, _Conversation] = {}

    def add(self, record: TurnRecord) -> None:
        title = ", ".join(filter(None, (record.source, f"agent {record.agent}", record.model)))
        conversation = self._conversations.setdefault(record.conversation, _Conversation(record.source, title))
        conversation.turns += 1
        conversation.largest = max(conversation.largest, record.tokens.estimated)
        if new := tuple(finding for finding in record.findings if finding.new):
            conversation.news.append(msgspec.structs.replace(record, findings=new, rules=()))

    def close(self, faults: int) -> None:
        terminal = Terminal()
        severities: Counter[Severity] = Counter()
        for conversation in self._conversations.values():
            if conversation.news:
                size = f"{counted(conversation.turns, 'turn')}, up to {counted(conversation.largest, 'token')}"
                terminal.line(printable(f"{conversation.title}: {size}"), "bold")
                terminal.line()
            for record in conversation.news:
                for finding in record.findings:
                    severities[finding.severity] += 1
                    terminal.finding(record, finding, record.source if record.source != conversation.source else None)
        if self._conversations:
            terminal.line(self._summary(severities, faults), "bold")

    def _summary(self, severities: Counter[Severity], faults: int) -> str:
        turns = sum(conversation.turns for conversation in self._conversations.values())
        found = [
            f"{number:,} info" if severity is Severity.INFO else counted(number, severity)
            for severity in reversed(Severity)
            if (number := severities[severity])
        ]
        unread = f" Not all of the input was inspected: {counted(faults, 'fault')}." if faults else ""
        scope = f"{counted(turns, 'turn')} in {counted(len(self._conversations), 'conversation')}"
        return f"{scope}: {', '.join(found) or 'no findings'}.{unread}"
