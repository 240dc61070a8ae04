"""Recorded traffic, from files to the calls and answers that the engine takes."""

from rotgauge.importers.files import STANDARD_INPUT, read
from rotgauge.importers.folders import size_of
from rotgauge.importers.importer import Exchange, Notice

__all__ = ["STANDARD_INPUT", "Exchange", "Notice", "read", "size_of"]
