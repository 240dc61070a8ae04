"""Measures the context size at which a rule stops holding."""

from rotgauge.experiments.probe.experiment import Probe, generated_fact
from rotgauge.experiments.probe.filler import generated, repeated
from rotgauge.experiments.probe.knee import KneeResult
from rotgauge.experiments.probe.layout import Layout
from rotgauge.experiments.probe.page import page
from rotgauge.experiments.probe.requests import QUESTION, SYSTEM, Fact, Requests
from rotgauge.experiments.probe.results import Result, beside
from rotgauge.experiments.probe.sources import read_text, texts_of
from rotgauge.experiments.probe.text import lines

__all__ = [
    "QUESTION",
    "SYSTEM",
    "Fact",
    "KneeResult",
    "Layout",
    "Probe",
    "Requests",
    "Result",
    "beside",
    "generated",
    "generated_fact",
    "lines",
    "page",
    "read_text",
    "repeated",
    "texts_of",
]
