"""Rules that the configuration states."""

from rotgauge.rules.declared.placing import Declared
from rotgauge.rules.declared.tables import faults_in, is_tested

__all__ = ["Declared", "faults_in", "is_tested"]
