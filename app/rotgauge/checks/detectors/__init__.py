"""What checks and remedies read from a context: failed calls, loops, the latest question, buried facts, languages."""

from rotgauge.checks.detectors.buried import Buried, buried, word_table
from rotgauge.checks.detectors.failures import Failure, failures
from rotgauge.checks.detectors.questions import Question, latest_question

__all__ = ["Buried", "Failure", "Question", "buried", "failures", "latest_question", "word_table"]
