"""Reads the instructions in a context into rules, finds their conflicts, and tests replies against them."""

from rotgauge.rules.adherence import verify
from rotgauge.rules.book import in_force
from rotgauge.rules.declared import Declared, faults_in
from rotgauge.rules.describing import describe
from rotgauge.rules.directives import directives, instructions
from rotgauge.rules.extract.statements import prepare
from rotgauge.rules.restatement import restated

__all__ = [
    "Declared",
    "describe",
    "directives",
    "faults_in",
    "in_force",
    "instructions",
    "prepare",
    "restated",
    "verify",
]
