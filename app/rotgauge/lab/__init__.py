"""Experiments on the user's own model. This is what `probe` and `explain` share."""

from rotgauge.lab.client import HttpSender
from rotgauge.lab.endpoint import Endpoint
from rotgauge.lab.errors import LabError
from rotgauge.lab.grading import Grader, inspect, replying
from rotgauge.lab.replaying import replayable
from rotgauge.lab.runner import Progress, Runner, cost
from rotgauge.lab.samples import Outcome, Sample, Sender, Spend, Tally, Trial
from rotgauge.lab.seen import Traffic, traffic
from rotgauge.lab.statistics import interval, p_better

__all__ = [
    "Endpoint",
    "Grader",
    "HttpSender",
    "LabError",
    "Outcome",
    "Progress",
    "Runner",
    "Sample",
    "Sender",
    "Spend",
    "Tally",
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
