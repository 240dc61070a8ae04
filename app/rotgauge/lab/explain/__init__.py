"""Replays a bad turn with one change at a time, to find its cause."""

from rotgauge.lab.explain.arms import design
from rotgauge.lab.explain.captured import captured
from rotgauge.lab.explain.case import case_of
from rotgauge.lab.explain.experiment import Experiment
from rotgauge.lab.explain.report import Report, Verdict, as_json, as_text

__all__ = ["Experiment", "Report", "Verdict", "as_json", "as_text", "captured", "case_of", "design"]
