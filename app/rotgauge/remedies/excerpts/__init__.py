"""A large result's start, end, errors and shape, with the rows that a question names."""

from rotgauge.remedies.excerpts.excerpt import excerpt

__all__ = ["excerpt"]
