"""Reads failed calls, questions and their rare terms from a context, for checks and remedies alike."""

from rotgauge.signals.attempts import Repeat, repeats
from rotgauge.signals.buried import Buried, buried, word_table
from rotgauge.signals.failures import Failure, failures
from rotgauge.signals.formats import unenforced_json
from rotgauge.signals.questions import Question, latest_question
from rotgauge.signals.words import WORD, stems, words_in

__all__ = [
    "WORD",
    "Buried",
    "Failure",
    "Question",
    "Repeat",
    "buried",
    "failures",
    "latest_question",
    "repeats",
    "stems",
    "unenforced_json",
    "word_table",
    "words_in",
]
