"""Configuration: its schema, and how it is read from flags, variables and a file."""

from rotgauge.settings.errors import SettingsError, nearest
from rotgauge.settings.loading import load
from rotgauge.settings.remedies import faults_in_remedies
from rotgauge.settings.schema import Settings

__all__ = ["Settings", "SettingsError", "faults_in_remedies", "load", "nearest"]
