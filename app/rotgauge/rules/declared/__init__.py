"""Loads the rules that the settings declare, and adds them to each turn's rulebook."""

from rotgauge.rules.declared.placing import Declared
from rotgauge.rules.declared.tables import faults_in

__all__ = ["Declared", "faults_in"]
