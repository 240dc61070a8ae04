"""Rules that the configuration states."""

from rotgauge.rules.declared.placing import Declared
from rotgauge.rules.declared.tables import faults_in

__all__ = ["Declared", "faults_in"]
