"""Measures the context size at which a rule stops holding.

Neighbouring sizes that differ only by chance (Fisher's exact test) are pooled, so that one unlucky size does not
decide.
"""

from rotgauge.experiments.probe.experiment import Probe, generated_fact
from rotgauge.experiments.probe.filler import generated, repeated
from rotgauge.experiments.probe.knee import ProbeConclusion
from rotgauge.experiments.probe.layout import RequestTemplate
from rotgauge.experiments.probe.page import page
from rotgauge.experiments.probe.requests import QUESTION, SYSTEM, Fact, Requests
from rotgauge.experiments.probe.results import ProbeReport, summarise_traffic
from rotgauge.experiments.probe.sources import read_text, texts_of
from rotgauge.experiments.probe.text import lines

__all__ = [
    "QUESTION",
    "SYSTEM",
    "Fact",
    "Probe",
    "ProbeConclusion",
    "ProbeReport",
    "RequestTemplate",
    "Requests",
    "generated",
    "generated_fact",
    "lines",
    "page",
    "read_text",
    "repeated",
    "summarise_traffic",
    "texts_of",
]
