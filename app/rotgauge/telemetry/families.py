"""Every metric, with its labels. Users' queries depend on these names: add, and never rename."""

import time
from collections.abc import Iterator, Sequence
from enum import StrEnum

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from rotgauge.telemetry.shared import WorkerSlot

_PAIR = ("agent", "model")
_TOKENS = (1_000, 2_000, 4_000, 8_000, 16_000, 32_000, 64_000, 128_000, 200_000, 400_000, 1_000_000)
_BUDGET = (0.1, 0.25, 0.5, 0.75, 0.9, 1, 1.25, 1.5, 2, 4)
_SHARE = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)
_IMAGES = (0, 1, 2, 3, 5, 10, 20, 50, 100, 500)
_WAIT = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600)
_OVERHEAD = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5)


class Incomplete(StrEnum):
    """Why a turn lacks a part of the analysis."""

    SHED = "shed"
    SKIMMED = "skimmed"
    UNTREATED = "untreated"
    REPLY_UNREAD = "reply_unread"
    PARTIAL = "partial"
    UNLINKED = "unlinked"


class Families(Collector):
    """Defines the metrics, and collects them for `/metrics`, summed over all workers."""

    def __init__(self, slot: WorkerSlot | None = None) -> None:
        if slot:
            slot.take()
        self._slot = slot
        self._started = slot.started if slot else time.time()
        self._registry = CollectorRegistry()
        self.requests = self._counter("requests", "Requests relayed.", "protocol", "status")
        self.findings = self._counter("findings", "Turns that have the finding.", "code", "severity")
        self.truncations = self._counter(
            "truncations", "Losses of context, each counted once however often the history is resent.", "kind", "source"
        )
        self.context_tokens = self._histogram("context_tokens", "Tokens in a turn's context.", _TOKENS)
        self.budget_used = self._histogram("budget_used_ratio", "A turn's context over its usable budget.", _BUDGET)
        self.tool_output = self._histogram("tool_output_ratio", "Tool output's share of a turn's context.", _SHARE)
        self.images = self._histogram("images", "Images in a turn's context.", _IMAGES)
        self.tokens = self._counter("tokens", "Estimated tokens sent, by part of the context.", "part")
        self.cost = self._counter("cost_usd", "The price of the reported usage, in US dollars.")
        self.finding_cost = self._counter("finding_cost_usd", "The part of that price that a finding is about.", "code")
        self.unpriced = self._counter("unpriced_turns", "Answered turns with no usage, or with an unknown price.")
        self.rule_checks = self._counter(
            "rule_checks", "Verdicts on rules, one for each rule and turn.", "verdict", "context", "reminded"
        )
        self.rules_newly_broken = self._counter(
            "rules_newly_broken", "Rules broken for the first time in a conversation that had been keeping them."
        )
        self.remedies = self._counter("remedies", "Turns that called for a remedy.", "remedy", "outcome")
        self.remedy_tokens = self._counter(
            "remedy_tokens", "Tokens that remedies added or saved, or would have.", "remedy", "outcome", "effect"
        )
        self.holdout_checks = self._counter(
            "holdout_rule_checks", "Verdicts on rules, on each side of a holdout.", "group", "verdict", "context"
        )
        self.upstream = self._histogram("upstream_seconds", "Time until the upstream's reply ended.", _WAIT)
        self.first_byte = self._histogram("first_byte_seconds", "Time until the upstream's first byte.", _WAIT)
        self.overhead = self._histogram("overhead_seconds", "Time that the proxy added to a request.", _OVERHEAD, ())
        self.judge_calls = Counter(
            "rotgauge_judge_calls", "Questions for the judge.", ["task", "outcome"], registry=self._registry
        )
        self.judge_tokens = Counter(
            "rotgauge_judge_tokens", "Tokens to and from the judge.", ["task", "direction"], registry=self._registry
        )
        self.internal_errors = Counter(
            "rotgauge_internal_errors", "Faults inside the proxy.", ["stage"], registry=self._registry
        )
        self.incomplete = Counter(
            "rotgauge_incomplete_turns", "Turns that lack a part of the analysis.", ["reason"], registry=self._registry
        )
        self.refused = Counter(
            "rotgauge_refused_requests", "Requests refused for max_inflight_bytes.", registry=self._registry
        )
        self.backlog = self._gauge("backlog_steps", "Requests and replies that wait for the analysis.")
        inflight = self._gauge("inflight_bytes", "Bytes held under max_inflight_bytes.", "holder")
        self.relay_bytes, self.analysis_bytes = inflight.labels("relay"), inflight.labels("analysis")
        lookups = Counter(
            "rotgauge_cache_lookups", "Long histories looked up in the cache.", ["result"], registry=self._registry
        )
        self.cache_hits, self.cache_misses = lookups.labels("hit"), lookups.labels("miss")
        self.cache_bytes = self._gauge("cache_bytes", "The estimated size of the cache of histories.")
        self.cache_capacity = self._gauge("cache_capacity_bytes", "The cache's limit, cache_bytes.")
        for gauge in (self.backlog, self.relay_bytes, self.analysis_bytes, self.cache_bytes):
            gauge.set(0)  # a worker that died has left its last values in this slot
        # A counter that is born at 1 has no increase(), and one fault of these may be the only one.
        for stage in ("store", "shed", "worker") if slot else ("store", "shed"):
            self.internal_errors.labels(stage)
        for reason in Incomplete:
            self.incomplete.labels(reason)

    def collect(self) -> Iterator[Metric]:
        """Leaves out the library's `_created` series, which nearly double the count of the counters'."""
        families = self._registry.collect()
        for family in self._slot.summed(families) if self._slot else families:
            family.samples = [sample for sample in family.samples if not sample.name.endswith("_created")]
            yield family
        # The alerts tell a restart from a failed scrape by it.
        yield GaugeMetricFamily("process_start_time_seconds", "When the proxy started.", self._started)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"rotgauge_{name}", meaning, (*_PAIR, *labels), registry=self._registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"rotgauge_{name}", meaning, labels, registry=self._registry, multiprocess_mode="sum")

    def _histogram(self, name: str, meaning: str, buckets: Sequence[float], labels: Sequence[str] = _PAIR) -> Histogram:
        return Histogram(f"rotgauge_{name}", meaning, labels, buckets=buckets, registry=self._registry)
