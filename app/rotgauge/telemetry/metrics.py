"""Updates the Prometheus metrics from requests and finished turns."""

import threading
from collections import Counter as Tally
from collections.abc import Callable
from functools import cached_property

from prometheus_client import Counter, Histogram, generate_latest

from rotgauge.model.findings import Severity, TruncationKind
from rotgauge.model.record import Remedy, RemedyOutcome, Report, TurnRecord
from rotgauge.model.rules import Verdict
from rotgauge.model.size import PARTS
from rotgauge.settings import Settings
from rotgauge.telemetry.families import Families, Incomplete
from rotgauge.telemetry.labels import MAX_NAME, LabelLimiter, band, status_label
from rotgauge.telemetry.shared import SharedLabelLimiter, WorkerSlot
from rotgauge.wire.cache import CacheStats

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_MAX_ALIASES = 4096
_KEPT_BEFORE = 3
"""How often a conversation must have kept a rule for its first break to count as a change."""


class _Series:
    """The series of one agent and model, held because `labels()` costs several times as much as `inc()`."""

    def __init__(self, families: Families, pair: tuple[str, str]) -> None:
        self._families = families
        self._pair = pair
        self._counters: dict[tuple[object, ...], Counter] = {}
        self._histograms: dict[Histogram, Histogram] = {}
        # A counter that is born at 1 has no increase().
        for kind in TruncationKind:
            self.counter(families.truncations, kind, "proxy")

    @cached_property
    def parts(self) -> tuple[tuple[str, Counter], ...]:
        return tuple((part, self.counter(self._families.tokens, part)) for part in PARTS)

    def counter(self, family: Counter, *labels: str) -> Counter:
        child = self._counters.get((family, labels))
        if child is None:
            child = self._counters[family, labels] = family.labels(*self._pair, *labels)
        return child

    def observe(self, family: Histogram, value: float) -> None:
        child = self._histograms.get(family)
        if child is None:
            child = self._histograms[family] = family.labels(*self._pair)
        child.observe(value)


class Metrics:
    """Records and renders the metrics. Safe to call from any thread.

    With a worker's slot it renders the sum over all workers, and a process may then have only one `Metrics`.
    """

    def __init__(self, settings: Settings, slot: WorkerSlot | None = None) -> None:
        self._families = Families(slot)
        limit, agents = settings.max_label_values, settings.agents
        self._pairs = SharedLabelLimiter(limit, agents, slot.folder) if slot else LabelLimiter(limit, agents)
        self._by_labels: dict[tuple[str, str], _Series] = {}
        self._by_names: dict[tuple[str, str], _Series] = {}
        self._lock = threading.Lock()
        self._cache = CacheStats(0, 0, 0, 0)

    def request(
        self,
        agent: str,
        model: str | None,
        protocol: str,
        status: int,
        seconds: float | None = None,
        first_byte_seconds: float | None = None,
    ) -> None:
        families, series = self._families, self._series(agent, model or "")
        series.counter(families.requests, protocol, status_label(status)).inc()
        if seconds is not None:
            series.observe(families.upstream, seconds)
        if first_byte_seconds is not None:
            series.observe(families.first_byte, first_byte_seconds)

    def turn(self, report: Report) -> None:
        record = report.record
        series = self._series(record.agent, record.model)
        if record.skimmed:
            self.incomplete(Incomplete.SKIMMED)
        if record.unlinked or record.partial:
            self.incomplete(Incomplete.UNLINKED if record.unlinked else Incomplete.PARTIAL)
        self._measure_size(record, series)
        self._count_findings(report, series)
        self._count_remedies(record, series)
        if record.rules:
            self._count_verdicts(record, series)

    def _measure_size(self, record: TurnRecord, series: _Series) -> None:
        families, tokens = self._families, record.tokens
        # Of a partial turn only the provider knows the size.
        size = tokens.size(record.partial)
        series.observe(families.context_tokens, size)
        series.observe(families.images, record.images)
        if record.budget.usable > 0:
            series.observe(families.budget_used, size / record.budget.usable)
        if size > 0 and not record.partial:
            series.observe(families.tool_output, tokens.tool_output / size)
        for part, counter in series.parts:
            if (count := getattr(tokens, part)) > 0:
                counter.inc(count)

    def _count_findings(self, report: Report, series: _Series) -> None:
        families, record = self._families, report.record
        counted = (f for f in record.findings if f.code not in report.repeated and not f.muted)
        for code, severity in {(finding.code, finding.severity) for finding in counted}:
            series.counter(families.findings, code, severity).inc()
        if newly_broken := _newly_broken(report):
            series.counter(families.rules_newly_broken).inc(newly_broken)
        if record.cost:
            series.counter(families.cost).inc(record.cost.usd)
            for code, usd in record.finding_costs.items():
                series.counter(families.finding_cost, code).inc(usd)
        elif record.status == 200:
            series.counter(families.unpriced).inc()
        for kind in record.truncations:
            series.counter(families.truncations, kind, "proxy").inc()

    def _count_remedies(self, record: TurnRecord, series: _Series) -> None:
        families = self._families
        for remedy in record.remedies:
            series.counter(families.remedies, remedy.name, remedy.outcome).inc()
            if remedy.tokens:
                effect = "added" if remedy.tokens > 0 else "saved"
                series.counter(families.remedy_tokens, remedy.name, remedy.outcome, effect).inc(abs(remedy.tokens))

    def _count_verdicts(self, record: TurnRecord, series: _Series) -> None:
        families, size = self._families, record.tokens.size(record.partial)
        applied = [remedy.name for remedy in record.remedies if remedy.outcome is RemedyOutcome.APPLIED]
        reminded = "true" if Remedy.REMIND in applied else "false"
        verdicts = Tally([rule.verdict for rule in record.users_rules if not rule.muted])
        if record.rules_omitted:
            verdicts[Verdict.UNCHECKED] += record.rules_omitted
        for verdict, count in verdicts.items():
            series.counter(families.rule_checks, verdict, band(size), reminded).inc(count)
        if record.group and (verdicts[Verdict.KEPT] or verdicts[Verdict.BROKEN]):
            # Both, or a group that never kept a rule would have no rate at all.
            for verdict in (Verdict.KEPT, Verdict.BROKEN):
                series.counter(families.holdout_checks, record.group, verdict, band(size)).inc(verdicts[verdict])

    def agent_truncation(self, agent: str, model: str, kind: TruncationKind, count: int) -> None:
        """A cut that the agent reported. Its other kinds start at 0."""
        series = self._series(agent, model)
        for each in TruncationKind:
            series.counter(self._families.truncations, each, "agent").inc(count if each is kind else 0)

    def incomplete(self, reason: Incomplete) -> None:
        self._families.incomplete.labels(reason).inc()

    def refused(self) -> None:
        self._families.refused.inc()

    def backlog(self, steps: int, size: int) -> None:
        self._families.backlog.set(steps)
        self._families.analysis_bytes.set(size)

    def cache(self, read_stats: Callable[[], CacheStats]) -> None:
        """Catches up with the cache's own totals."""
        families = self._families
        with self._lock:
            before, now = self._cache, read_stats()
            self._cache = now
            families.cache_hits.inc(now.hits - before.hits)
            families.cache_misses.inc(now.misses - before.misses)
            families.cache_bytes.set(now.bytes)
            families.cache_capacity.set(now.capacity)

    def uploads(self, size: int) -> None:
        self._families.relay_bytes.set(size)

    def overhead(self, seconds: float) -> None:
        self._families.overhead.observe(seconds)

    def judge_call(self, task: str, outcome: str, input_tokens: int, output_tokens: int) -> None:
        self._families.judge_calls.labels(task, outcome).inc()
        self._families.judge_tokens.labels(task, "input").inc(input_tokens)
        self._families.judge_tokens.labels(task, "output").inc(output_tokens)

    def internal_error(self, stage: str) -> None:
        self._families.internal_errors.labels(stage).inc()

    def render(self) -> tuple[bytes, str]:
        """The body of `/metrics`, and its content type."""
        return generate_latest(self._families), CONTENT_TYPE

    def _series(self, agent: str, model: str) -> _Series:
        series = self._by_names.get((agent, model))
        if series is not None:
            return series
        with self._lock:
            pair = self._pairs.labels(agent, model)
            series = self._by_labels.get(pair)
            if series is None:
                series = self._by_labels[pair] = _Series(self._families, pair)
            if len(self._by_names) >= _MAX_ALIASES:
                self._by_names.clear()
            if len(agent) + len(model) <= 4 * MAX_NAME:
                self._by_names[agent, model] = series
        return series


def _newly_broken(report: Report) -> int:
    """How many of the user's rules this reply is the first to break, after its conversation had been keeping them."""
    broken = {int(f.rule, 16) for f in report.record.findings if f.rule and f.severity is not Severity.INFO}
    tallies = (report.conversation.rules.get(rule) for rule in broken)
    return sum(tally.broken == 1 and tally.kept >= _KEPT_BEFORE for tally in tallies if tally)
