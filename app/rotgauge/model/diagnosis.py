"""What went wrong in a conversation, and since when. It is public JSON: add fields; never rename one."""

from enum import StrEnum

from msgspec import Struct

from rotgauge.model.findings import Code
from rotgauge.model.record import Group


class Shape(StrEnum):
    """How a conversation's trouble developed over its turns."""

    HEALTHY = "healthy"
    GRADUAL = "gradual"  # breaks grow with length
    STEP = "step"  # it began at one turn, with a compaction, a truncation or a new conflict
    FLAT = "flat"  # length is not the cause
    LOOP = "loop"  # one step is repeated
    UNKNOWN = "unknown"


class Band(Struct, frozen=True, kw_only=True):
    """How often a rule was kept in contexts of about one size."""

    low: int
    high: int
    """The smallest and the largest of them, in tokens."""
    kept: int
    tested: int
    reminded: bool = False
    """The rule had been restated near the end, by the agent or by a remedy."""


class Coverage(Struct, frozen=True, kw_only=True):
    """How many of the user's rules were in force, could be tested, and had a verdict. A client's are not counted."""

    rules: int = 0
    testable: int = 0
    tested: int = 0


class Diagnosis(Struct, frozen=True, kw_only=True):
    """A conversation's shape, the turn on which it went wrong, the likely causes and the fix."""

    shape: Shape
    onset_turn: int | None = None
    causes: tuple[Code, ...] = ()
    """The likeliest first. With no onset, they are risks."""
    summary: str = ""
    fix: str | None = None
    curve: tuple[Band, ...] = ()
    """Of the rule that the summary is about; where none was broken, of the one that was tested most."""
    pooled: int = 0
    """The number of conversations in the curve, if it is not of this one alone."""
    coverage: Coverage = Coverage()


class TurnVerdicts(Struct, frozen=True, gc=False):
    """How many rules one turn kept and broke, for the comparison with the holdout."""

    agent: str
    model: str
    conversation: str
    group: Group
    tokens: int
    kept: int
    broken: int


class Estimate(Struct, frozen=True):
    """A rate, or a difference of rates, with its 95% confidence interval."""

    value: float
    low: float
    high: float


class Adherence(Struct, frozen=True, kw_only=True):
    """How often a group of conversations kept its rules."""

    conversations: int
    tested: int
    kept: int
    rate: Estimate | None


class Contrast(Struct, frozen=True, kw_only=True):
    """Adherence with remedies and without, at one range of context sizes."""

    context: str
    """A band of context sizes, or `all`."""
    treated: Adherence
    holdout: Adherence
    difference: Estimate | None
    """The treated rate less the holdout's."""


class Comparison(Struct, frozen=True, kw_only=True):
    """The effect of the remedies for one agent and model, overall and by context size."""

    agent: str
    model: str
    overall: Contrast
    bands: tuple[Contrast, ...]
