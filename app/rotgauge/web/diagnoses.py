"""Diagnoses stored conversations, with a cache for the overview, which polls every few seconds."""

import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

from cachetools import LRUCache

from rotgauge.diagnosis import diagnose
from rotgauge.model.diagnosis import Diagnosis
from rotgauge.model.record import TurnRecord
from rotgauge.model.rules import Verdict
from rotgauge.store import Store, Summary

WORK_SECONDS = 0.1
"""The time that one request may spend on new diagnoses, since they run in the process that relays."""
_FRESH_SECONDS = 60.0
"""How long a diagnosis is cached. Even an idle conversation's can change, as others are pooled with it."""
_REMEMBERED = 2000


def diagnosis_of(store: Store, summary: Summary, records: Sequence[TurnRecord]) -> Diagnosis:
    verdicts = {rule.verdict for record in records for rule in record.users_rules}
    # Others can explain a break, or stand in for the later turns of a conversation that has only one.
    pooled = Verdict.BROKEN in verdicts or (Verdict.KEPT in verdicts and summary.turn_count == 1)
    return diagnose(records, store.peers(summary) if pooled else ())


class _Known(NamedTuple):
    summary: Summary
    made: float
    diagnosis: Diagnosis


class Diagnoses:
    """An LRU cache of diagnoses, by conversation."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known = LRUCache[str, _Known](_REMEMBERED)
        self._lock = threading.Lock()

    def of(self, summaries: Sequence[Summary], start: float) -> dict[str, Diagnosis]:
        """Returns the conversations' diagnoses, refreshing at least one and then as many as time allows.

        The rest keep their cached diagnosis, or have none yet.
        """
        with self._lock:
            for summary in sorted(summaries, key=self._made):
                known = self._known.get(summary.id)
                if known and known.summary == summary and start - known.made < _FRESH_SECONDS:
                    continue
                diagnosis = diagnosis_of(self._store, summary, self._store.history(summary))
                self._known[summary.id] = _Known(summary, time.monotonic(), diagnosis)
                if time.monotonic() - start >= WORK_SECONDS:
                    break
            return {each.id: self._known[each.id].diagnosis for each in summaries if each.id in self._known}

    def _made(self, summary: Summary) -> float:
        return self._known[summary.id].made if summary.id in self._known else float("-inf")
