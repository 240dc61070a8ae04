"""Reads a conversation's turn records together: the shape of its trouble, its onset, and its causes."""

from rotgauge.diagnosis.adherence import (
    BAND_STARTS,
    ENOUGH_CONVERSATIONS,
    Curve,
    RuleCurve,
    RuledTurn,
    Tally,
    Trend,
    curves_of,
    ruled_turns,
)
from rotgauge.diagnosis.coverage import tested_rules
from rotgauge.diagnosis.diagnoser import Diagnosed, Diagnoser, diagnose
from rotgauge.diagnosis.statistics import difference, share_kept

__all__ = [
    "BAND_STARTS",
    "ENOUGH_CONVERSATIONS",
    "Curve",
    "Diagnosed",
    "Diagnoser",
    "RuleCurve",
    "RuledTurn",
    "Tally",
    "Trend",
    "curves_of",
    "diagnose",
    "difference",
    "ruled_turns",
    "share_kept",
    "tested_rules",
]
