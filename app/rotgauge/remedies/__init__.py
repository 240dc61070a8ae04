"""Remedies: optional edits to a request before it is forwarded. `treatment.py` lists them."""

from rotgauge.remedies.advice import fitted, flags_for
from rotgauge.remedies.holdout import draw, group_of
from rotgauge.remedies.remind import pins_for, reminder_text
from rotgauge.remedies.treatment import Treatment, treat

__all__ = ["Treatment", "draw", "fitted", "flags_for", "group_of", "pins_for", "reminder_text", "treat"]
