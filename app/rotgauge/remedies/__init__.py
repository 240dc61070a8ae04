"""Changes to a request that the user turned on."""

from rotgauge.remedies.treatment import Treatment, treat

__all__ = ["Treatment", "treat"]
