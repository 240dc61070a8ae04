"""The values of an experiment: trials, their samples, and what they cost."""

from collections import Counter
from collections.abc import Callable
from enum import StrEnum

from msgspec import Struct

from rotgauge.diagnosis.statistics import interval
from rotgauge.model.context import Api
from rotgauge.model.reply import Reply

Sender = Callable[[Api, bytes], Reply]
"""Gets one reply for a body. It raises `ExperimentError` when no later request can succeed."""


class ExperimentError(Exception):
    """An experiment cannot start or go on. The message is shown to the user, and holds no credential."""


class SampleResult(StrEnum):
    """Whether a reply could be graded, and if not, why."""

    ANSWERED = "answered"
    TRUNCATED = "truncated"  # the upstream cut the prompt, and gave no error
    REFUSED = "refused"  # the upstream refused the prompt's size
    CUT_OFF = "cut-off"  # the reply met its output limit
    DECLINED = "declined"  # the model, or a filter, refused to answer
    UNTESTED = "untested"  # no rule applies to the answer, as when it is a tool call
    FAILED = "failed"
    NOT_RUN = "not-run"


class Trial(Struct, frozen=True):
    """A request to send repeatedly, and the function that grades its replies."""

    api: Api
    body: bytes
    grade: Callable[[Reply], bool | None]
    label: str = ""


class Sample(Struct, frozen=True):
    """One reply to a trial, with its grade."""

    outcome: SampleResult
    reply: Reply
    passed: bool | None = None
    """None unless the outcome is `ANSWERED`."""
    detail: str = ""


class SampleCounts(Struct, frozen=True):
    """The samples of one trial. Only graded answers count for or against it."""

    all: tuple[Sample, ...] = ()

    def __add__(self, other: "SampleCounts") -> "SampleCounts":
        return SampleCounts(self.all + other.all)

    def count(self, outcome: SampleResult) -> int:
        return sum(sample.outcome is outcome for sample in self.all)

    @property
    def passed(self) -> int:
        return sum(sample.passed is True for sample in self.all)

    @property
    def samples(self) -> int:
        return self.count(SampleResult.ANSWERED)

    @property
    def rate(self) -> float | None:
        return self.passed / self.samples if self.samples else None

    @property
    def interval(self) -> tuple[float, float]:
        return interval(self.passed, self.samples)

    @property
    def outcome(self) -> SampleResult:
        if self.samples:
            return SampleResult.ANSWERED
        if not self.all:
            return SampleResult.NOT_RUN
        if (last := self.all[-1].outcome) in (SampleResult.TRUNCATED, SampleResult.REFUSED):
            return last
        return Counter(sample.outcome for sample in self.all).most_common(1)[0][0]

    @property
    def detail(self) -> str:
        """The reason for the latest ungraded sample."""
        return next((sample.detail for sample in reversed(self.all) if sample.detail), "")


class Spend(Struct, frozen=True):
    """A count of requests and tokens, planned or spent."""

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(
            self.requests + other.requests,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
        )
