"""Adherence with remedies and without, as the API gives it."""

from msgspec import Struct

from rotgauge.model.record import Group


class Trial(Struct, frozen=True, gc=False):
    """One turn's verdicts."""

    agent: str
    model: str
    conversation: str
    group: Group
    tokens: int
    kept: int
    broken: int


class Estimate(Struct, frozen=True):
    """With its 95% interval."""

    value: float
    low: float
    high: float


class Adherence(Struct, frozen=True, kw_only=True):
    conversations: int
    tested: int
    kept: int
    rate: Estimate | None


class Contrast(Struct, frozen=True, kw_only=True):
    context: str
    """A band of context sizes, or `all`."""
    treated: Adherence
    holdout: Adherence
    difference: Estimate | None
    """The treated rate less the holdout's."""


class Comparison(Struct, frozen=True, kw_only=True):
    agent: str
    model: str
    overall: Contrast
    bands: tuple[Contrast, ...]
