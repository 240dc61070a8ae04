"""Writes the log, as text or JSON: a line for each new finding, skipped remedy, reported truncation and fault."""

import errno
import json
import re
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TextIO

from rotgauge.model.findings import Severity, TruncationKind
from rotgauge.model.record import FindingRecord, Report, TurnRecord
from rotgauge.privacy import mask, printable
from rotgauge.settings import Settings
from rotgauge.telemetry.labels import name_label

QUIET_SECONDS = 60
"""The same fault is logged once in this time."""
MAX_FAULTS = 256
MAX_REPORTS = 60
"""Of agents' own truncations, the most lines for one kind in `QUIET_SECONDS`. Any client can send them."""
_BARE = re.compile(r"[\w./:@+-]+")
_PACKAGE = Path(__file__).parents[1]


def describe(record: TurnRecord, finding: FindingRecord) -> list[str]:
    """The lines of a finding, for a terminal."""
    lines = [f"{finding.severity}  {finding.code}  turn {record.turn}{_muted(finding)}"]
    lines += [f"  {line}" for line in finding.message.split("\n")]
    for evidence in finding.evidence:
        if evidence.quote:
            place = "" if evidence.item is None else f"item {evidence.item}: "
            opening, closing = "“”" if '"' in evidence.quote else '""'
            lines.append(f"    {place}{opening}{evidence.quote}{closing}")
    if unquoted := dict.fromkeys(str(e.item) for e in finding.evidence if not e.quote and e.item is not None):
        lines.append(f"    {'item' if len(unquoted) == 1 else 'items'} {', '.join(unquoted)}")
    if finding.fix:
        lines.append(f"  Fix: {finding.fix}")
    return [printable(line) for line in lines]


def _muted(finding: FindingRecord) -> str:
    return f"  (muted{f': {finding.mute_reason}' if finding.mute_reason else ''})" if finding.muted else ""


class Log:
    """The proxy's log. Safe to call from any thread. Quotes from prompts never reach it, at any capture level."""

    def __init__(
        self, settings: Settings, stream: TextIO | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._stream = stream
        self._clock = clock
        self._json = settings.log_format == "json"
        self._levels = {level for level in Severity if level.rank >= Severity(settings.log_level).rank}
        self._faults: dict[tuple[str, str, str | None], tuple[float, int]] = {}
        self._reports: dict[TruncationKind, tuple[float, int]] = {}
        self._lock = threading.Lock()

    def turn(self, report: Report) -> None:
        record = report.record
        for finding in record.findings:
            if finding.new and finding.code not in report.repeated and finding.severity in self._levels:
                fields = {"code": finding.code, **_about(record), "message": finding.message, "fix": finding.fix}
                text = f"{finding.code}  {_where(record)}  {finding.message} Fix: {finding.fix}{_muted(finding)}"
                self._write(finding.severity, "finding", text, fields | ({"muted": True} if finding.muted else {}))
        for skip in report.first_skips:
            text = f"remedy-skipped  {_where(record)}  The {skip.name} remedy was skipped: {skip.reason}"
            fields = {"remedy": skip.name, **_about(record), "reason": skip.reason}
            self._write(Severity.WARNING, "remedy-skipped", text, fields)

    def agent_truncation(self, agent: str, model: str, kind: TruncationKind, count: int) -> None:
        now = self._clock()
        with self._lock:
            ends, seen = self._reports.get(kind, (now, 0))
            ends, seen = (now + QUIET_SECONDS, 1) if now >= ends else (ends, seen + 1)
            self._reports[kind] = (ends, seen)
        if seen <= MAX_REPORTS:
            agent = name_label(agent)
            text = f"agent-truncation  agent={_field(agent)} kind={kind} count={count}  The agent reported its own cut."
            fields = {"agent": agent, "model": name_label(model), "kind": kind, "count": count}
            self._write(Severity.WARNING, "agent-truncation", text, fields)
        elif seen == MAX_REPORTS + 1:
            self.event("warning", f"Further reports of {kind} truncations in this minute are counted, but not logged.")

    def internal_error(self, stage: str, error: BaseException) -> None:
        kind, place = kind_of(error), place_of(error)
        key, now = (stage, kind, place), self._clock()
        with self._lock:
            quiet_until, unlogged = self._faults.get(key, (now, 0))
            if now < quiet_until:
                self._faults[key] = (quiet_until, unlogged + 1)
                return
            if key not in self._faults and len(self._faults) >= MAX_FAULTS:
                del self._faults[next(iter(self._faults))]
            self._faults[key] = (now + QUIET_SECONDS, 0)
        text = f"internal-error  stage={_field(stage)}  {kind}{f' at {place}' if place else ''}."
        if unlogged:
            text += f" {unlogged:,} more since it was last logged."
        fields = {"stage": stage, "type": kind, "place": place, "unlogged": unlogged}
        self._write(Severity.ERROR, "internal-error", text, fields)

    def event(self, level: str, message: str) -> None:
        """A line about the proxy itself. `level` is `info`, `warning` or `error`."""
        message = mask(message)
        self._write(Severity(level), "message", message, {"message": message})

    def _write(self, level: Severity, event: str, text: str, fields: Mapping[str, object]) -> None:
        if level not in self._levels:
            return
        now = datetime.now(UTC)
        if self._json:
            stamp = now.isoformat(timespec="milliseconds").replace("+00:00", "Z")
            safe = {name: printable(value) if isinstance(value, str) else value for name, value in fields.items()}
            line = json.dumps({"time": stamp, "level": level, "event": event, **safe})
        else:
            line = f"{now:%Y-%m-%dT%H:%M:%SZ}  {level:<7}  {printable(text)}"
        stream = self._stream or sys.stderr
        encoding = getattr(stream, "encoding", None) or "utf-8"
        # A closed pipe or a full disk must not reach the traffic, and there is nowhere left to report it.
        with self._lock, suppress(OSError, ValueError):
            stream.write(line.encode(encoding, "backslashreplace").decode(encoding) + "\n")
            stream.flush()


def _about(record: TurnRecord) -> dict[str, object]:
    return {
        "agent": name_label(record.agent),
        "model": name_label(record.model),
        "conversation": record.conversation,
        "turn": record.turn,
        "turn_id": record.id,
    }


def _where(record: TurnRecord) -> str:
    return f"agent={_field(name_label(record.agent))} conversation={_field(record.conversation)} turn={record.turn}"


def _field(value: str) -> str:
    """Quoted where it could pass for more fields."""
    return value if _BARE.fullmatch(value) else json.dumps(value, ensure_ascii=False)


def kind_of(error: BaseException) -> str:
    """Its type, with the system's or SQLite's fixed name for the cause where there is one.

    An exception's text can hold a key or a prompt, so it is never read.
    """
    cause = getattr(error, "orig", error)
    name = errno.errorcode.get(cause.errno or 0) if isinstance(cause, OSError) else None
    name = name or getattr(cause, "sqlite_errorname", None)
    return f"{type(error).__name__} ({name})" if name else type(error).__name__


def place_of(error: BaseException) -> str | None:
    """The innermost line of rotgauge that it passed through, or else the line that raised it."""
    frames = [(Path(frame.f_code.co_filename), line) for frame, line in traceback.walk_tb(error.__traceback__)]
    for path, line in reversed(frames):
        if path.is_relative_to(_PACKAGE):
            return f"{path.relative_to(_PACKAGE).as_posix()}:{line}"
    return f"{frames[-1][0].name}:{frames[-1][1]}" if frames else None
