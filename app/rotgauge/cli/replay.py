"""Runs recorded traffic through the engine for `check`, `rules` and `explain`, and reports unreadable records."""

import atexit
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from rotgauge import importers
from rotgauge.cli.exits import complain, fail
from rotgauge.engine import Engine, Inspection
from rotgauge.inspector import without_remedies
from rotgauge.judge.client import waiting_judge
from rotgauge.model.context import Role
from rotgauge.model.record import Capture, Report, TurnRecord
from rotgauge.privacy import printable
from rotgauge.settings import Settings

if TYPE_CHECKING:
    from rotgauge.model.ports import AnswerStore


class Replay:
    """One pass over some files. `faults` counts the records that could not be inspected."""

    def __init__(
        self,
        settings: Settings,
        on_bytes: Callable[[int], None] | None = None,
        stores_answers: bool = False,
        for_pages: bool = False,
    ) -> None:
        """`for_pages` gives each report its layout and bodies."""
        self.faults = 0
        self._for_pages = for_pages
        self._on_bytes = on_bytes
        judge = waiting_judge(settings, complain, _answer_store(settings) if stores_answers else None)
        self._engine = Engine(
            without_remedies(settings), on_error=self._internal_error, judge=judge, for_pages=for_pages
        )
        self._source = ""
        self._failed = False
        self._last_notice: importers.Notice | None = None
        self._skipped: Counter[str] = Counter()
        self._first_skipped: dict[str, str] = {}

    def reports(self, files: Sequence[str], unroll: bool) -> Iterator[Report]:
        transcript = None
        for inspection, report in self._inspected(files, unroll, self._for_pages):
            record = report.record
            if not unroll and transcript is None and record.turn == 1 and _is_transcript(inspection):
                transcript = record.source
            yield report
        if transcript:
            complain(printable(f"{transcript}: this looks like a whole conversation. --unroll inspects each turn."))

    def turns(
        self, files: Sequence[str], unroll: bool = False, prompts: bool = False, agent: str | None = None
    ) -> Iterator[tuple[Inspection, TurnRecord]]:
        inspected = self._inspected(files, unroll, True, prompts, agent)
        return ((inspection, report.record) for inspection, report in inspected)

    def _inspected(
        self, files: Sequence[str], unroll: bool, with_bodies: bool, prompts: bool = False, agent: str | None = None
    ) -> Iterator[tuple[Inspection, Report]]:
        read = importers.read if with_bodies else importers.read_in_parts
        turns: Counter[str | None] = Counter()
        overlap = importers.Overlap()
        for name in files:
            for exchange in read(name, self._notice, unroll=unroll, or_prompt=prompts, on_bytes=self._on_bytes):
                if unroll and overlap.repeats(exchange):
                    continue
                self._source = exchange.call.source or name
                self._failed = False
                call = replace(exchange.call, agent=agent) if agent else exchange.call
                reading = self._engine.read(call, exchange.parts)
                if reading and exchange.why_partial:
                    reading = replace(reading, is_cut=True)
                inspection = self._engine.begin(reading) if reading else None
                report = self._engine.finish(inspection, exchange.answer) if inspection else None
                if inspection and report:
                    turns[exchange.why_partial] += 1
                    yield inspection, report
                elif not self._failed:
                    self._notice(importers.Notice(self._source, f"not a request of the {exchange.call.api} API."))
        for cause, times in self._skipped.items():
            more = f" Skipped {times - 1:,} more." if times > 1 else ""
            complain(printable(f"{self._first_skipped[cause]}: skipped: {cause}{more}"))
        for why, times in turns.items():
            if why:
                complain(f"{times:,} of {turns.total():,} turns are partial, and were not checked for losses: {why}")
        # A gate that inspected nothing must not pass.
        if not turns and not self.faults:
            self.faults += 1
            complain("the input holds no turn.")

    def _notice(self, notice: importers.Notice) -> None:
        if not notice.broken:
            self._skipped[notice.cause] += 1
            self._first_skipped.setdefault(notice.cause, notice.source)
        # Each turn of an unrolled record would say the same.
        elif notice != self._last_notice:
            self._last_notice = notice
            self.faults += 1
            complain(printable(f"{notice.source}: {notice.cause}"))

    def _internal_error(self, stage: str, error: BaseException) -> None:
        self._failed = True
        # The type alone: an error's text may quote a prompt or a key.
        cause = f"not fully inspected: a fault in rotgauge's {stage} stage ({type(error).__name__})."
        self._notice(importers.Notice(self._source, cause))


def _is_transcript(inspection: Inspection) -> bool:
    """Whether a request looks like a whole saved conversation, since it ends with the model's own words."""
    roles = [message.role for message in inspection.turn.context.messages]
    return roles[-1:] == [Role.ASSISTANT] and roles.count(Role.ASSISTANT) > 1


def without_reviews(settings: Settings) -> Settings:
    """For a command that shows no findings on replies, and so should not pay for them."""
    off = {"judge_replies": 0}
    agents = {name: table.model_copy(update=off) for name, table in settings.agents.items()}
    return settings.model_copy(update={**off, "agents": agents})


def _answer_store(settings: Settings) -> "AnswerStore | None":
    """Opens the store in the data folder until the process ends."""
    if not settings.has_judge or settings.capture is Capture.METRICS:
        return None
    from rotgauge.store import Store, StoreError

    def on_error(_: str, error: BaseException) -> None:
        complain(f"the store could not keep or give an answer of the judge ({type(error).__name__}).")

    try:
        store = Store(settings, on_error)
    except StoreError as error:
        fail(str(error))
    atexit.register(store.close)
    return store.judge_answers
