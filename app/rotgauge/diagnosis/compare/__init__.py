"""Sets two groups of conversations side by side, and says whether the second is worse."""

from rotgauge.diagnosis.compare.report import Outcome, SideBySide, compare
from rotgauge.diagnosis.compare.segments import Segment, Segments, commonest
from rotgauge.diagnosis.compare.selection import Selection, SelectionError
from rotgauge.diagnosis.compare.significance import Change

__all__ = [
    "Change",
    "Outcome",
    "Segment",
    "Segments",
    "Selection",
    "SelectionError",
    "SideBySide",
    "commonest",
    "compare",
]
