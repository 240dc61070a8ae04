"""Replays a bad turn with one change at a time, to find its cause."""

from rotgauge.experiments.explain.arms import design
from rotgauge.experiments.explain.bad_turn import bad_turn_of
from rotgauge.experiments.explain.captured import captured
from rotgauge.experiments.explain.experiment import Experiment
from rotgauge.experiments.explain.report import Conclusion, ExplainReport, as_json, as_text

__all__ = ["Conclusion", "Experiment", "ExplainReport", "as_json", "as_text", "bad_turn_of", "captured", "design"]
