"""Reads a conversation's turn records together: the shape of its trouble, its onset, and its causes."""

from rotgauge.diagnosis.adherence import BAND_STARTS, ENOUGH_CONVERSATIONS, Curve, Tally, Trend, curves_of, tallies_of
from rotgauge.diagnosis.diagnoser import Diagnosed, Diagnoser, diagnose
from rotgauge.diagnosis.statistics import difference, share_kept

__all__ = [
    "BAND_STARTS",
    "ENOUGH_CONVERSATIONS",
    "Curve",
    "Diagnosed",
    "Diagnoser",
    "Tally",
    "Trend",
    "curves_of",
    "diagnose",
    "difference",
    "share_kept",
    "tallies_of",
]
