"""Reads recorded traffic (request logs, HAR files, traces and agents' own logs) into requests and responses."""

from rotgauge.importers.files import STANDARD_INPUT, read, read_in_parts, size_of
from rotgauge.importers.importer import Exchange, Notice
from rotgauge.importers.overlap import Overlap

__all__ = ["STANDARD_INPUT", "Exchange", "Notice", "Overlap", "read", "read_in_parts", "size_of"]
