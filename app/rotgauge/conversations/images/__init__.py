"""Tracks a conversation's images from turn to turn: which came, which left, and which never arrived."""

from rotgauge.conversations.images.trail import follow

__all__ = ["follow"]
