"""The relay, and the threads that analyse a copy of what passes through it."""

from rotgauge.proxy.analysis import Analysis
from rotgauge.proxy.outputs import Outputs
from rotgauge.proxy.relay import Relay
from rotgauge.proxy.signed_edits import SignedEdits

__all__ = ["Analysis", "Outputs", "Relay", "SignedEdits"]
