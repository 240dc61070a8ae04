"""Reads what a reply does: its tool calls, and the commands and files behind them. Nothing is ever run."""

from rotgauge.actions.reader import ActionReader
from rotgauge.actions.shell import parse_command

__all__ = ["ActionReader", "parse_command"]
