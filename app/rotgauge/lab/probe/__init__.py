"""Measures the context size at which a rule stops holding."""

from rotgauge.lab.probe.experiment import Probe, generated_fact
from rotgauge.lab.probe.filler import generated, repeated
from rotgauge.lab.probe.knee import Verdict
from rotgauge.lab.probe.layout import Layout
from rotgauge.lab.probe.page import page
from rotgauge.lab.probe.requests import QUESTION, SYSTEM, Fact, Requests
from rotgauge.lab.probe.results import Result, beside
from rotgauge.lab.probe.sources import read_text, texts_of
from rotgauge.lab.probe.text import lines

__all__ = [
    "QUESTION",
    "SYSTEM",
    "Fact",
    "Layout",
    "Probe",
    "Requests",
    "Result",
    "Verdict",
    "beside",
    "generated",
    "generated_fact",
    "lines",
    "page",
    "read_text",
    "repeated",
    "texts_of",
]
