"""Changes to a request that the user turned on."""

from rotgauge.remedies.holdout import draw, group_of
from rotgauge.remedies.treatment import Treatment, treat

__all__ = ["Treatment", "draw", "group_of", "treat"]
