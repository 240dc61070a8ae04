"""Says which remedies were skipped in a conversation and why, for the summary and the pages."""

from collections import Counter
from collections.abc import Iterable

from rotgauge.model.record import RemedyOutcome, TurnRecord


class Skips:
    """Counts the requests on which a remedy was skipped, or the model's thinking had to be left out."""

    def __init__(self, records: Iterable[TurnRecord] = ()) -> None:
        self._counts: Counter[tuple[str, str]] = Counter()
        for record in records:
            self.add(record)

    @classmethod
    def total(cls, several: Iterable["Skips"]) -> "Skips":
        total = cls()
        for own in several:
            total._counts.update(own._counts)
        return total

    def add(self, record: TurnRecord) -> None:
        for remedy in record.remedies:
            if remedy.outcome is RemedyOutcome.SKIPPED:
                self._counts[f"The remedy {remedy.name} was skipped", remedy.reason or ""] += 1
        if record.signed_edits and record.signed_edits.reason:
            self._counts["Earlier thinking was left out", record.signed_edits.reason] += 1

    def sentences(self) -> list[str]:
        """The most frequent first. A reason names the setting that helps, if one does."""
        return [
            f"{what} on {count:,} {'request' if count == 1 else 'requests'}: {reason}."
            for (what, reason), count in self._counts.most_common()
        ]
