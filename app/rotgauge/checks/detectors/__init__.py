"""Reads failed calls, questions and their rare terms from a context, for checks and remedies alike."""

from rotgauge.checks.detectors.attempts import Repeat, repeats
from rotgauge.checks.detectors.buried import Buried, buried, word_table
from rotgauge.checks.detectors.failures import Failure, failures
from rotgauge.checks.detectors.formats import unenforced_json
from rotgauge.checks.detectors.questions import Question, latest_question

__all__ = [
    "Buried",
    "Failure",
    "Question",
    "Repeat",
    "buried",
    "failures",
    "latest_question",
    "repeats",
    "unenforced_json",
    "word_table",
]
