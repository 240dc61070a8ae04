"""Recorded traffic, from files to the calls and answers that the engine takes."""

from rotgauge.importers.files import STANDARD_INPUT, read
from rotgauge.importers.folders import size_of
from rotgauge.importers.importer import Exchange, Notice
from rotgauge.importers.overlap import Overlap

__all__ = ["STANDARD_INPUT", "Exchange", "Notice", "Overlap", "read", "size_of"]
