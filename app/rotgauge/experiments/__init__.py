"""The `probe` and `explain` experiments on the user's own model, and the sampling code that they share."""

from rotgauge.diagnosis.statistics import interval, p_better
from rotgauge.experiments.client import HttpSender
from rotgauge.experiments.endpoint import Endpoint
from rotgauge.experiments.grading import Grader, inspect, replying
from rotgauge.experiments.replaying import replayable
from rotgauge.experiments.runner import Progress, Runner, cost
from rotgauge.experiments.samples import ExperimentError, Sample, SampleCounts, SampleResult, Sender, Spend, Trial
from rotgauge.experiments.seen import Traffic, traffic

__all__ = [
    "Endpoint",
    "ExperimentError",
    "Grader",
    "HttpSender",
    "Progress",
    "Runner",
    "Sample",
    "SampleCounts",
    "SampleResult",
    "Sender",
    "Spend",
    "Traffic",
    "Trial",
    "cost",
    "inspect",
    "interval",
    "p_better",
    "replayable",
    "replying",
    "traffic",
]
