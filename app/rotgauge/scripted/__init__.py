"""A stand-in for a model provider, whose replies come from a function. It speaks every API."""

from rotgauge.scripted.replies import Say, ToolCall, history_items, render
from rotgauge.scripted.upstream import Received, Script, ScriptedUpstream

__all__ = ["Received", "Say", "Script", "ScriptedUpstream", "ToolCall", "history_items", "render"]
