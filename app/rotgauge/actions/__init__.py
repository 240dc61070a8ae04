"""Reads what a reply does: its tool calls, and the commands and files behind them. Nothing is ever run."""
