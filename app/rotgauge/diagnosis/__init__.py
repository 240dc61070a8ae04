"""Reads a conversation's turn records together: the shape of its trouble, its onset, and its causes."""

from rotgauge.diagnosis.casebook import Case, Casebook, diagnose

__all__ = ["Case", "Casebook", "diagnose"]
