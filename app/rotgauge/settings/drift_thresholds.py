"""The part of the `[checks]` table about a rule that fades, and work that goes in circles."""

from pydantic import Field

from rotgauge.settings.section import Section


class DriftThresholds(Section):
    dilution_share: float = Field(default=0.25, gt=0, le=1)
    """`instruction-dilution` gives notice when a rule was last stated over this share of the usable budget back."""
    dilution_growth: float = Field(default=2.0, ge=1)
    """`instruction-dilution` warns of a broken rule if the context is this many times one in which it was kept."""
    dilution_min_distance: int = Field(default=200, ge=0)
    """`instruction-dilution` does not blame length for a broken rule that was stated fewer tokens back than this."""
    buried_min_tokens: int = Field(default=4000, ge=0)
    """`buried-fact` leaves contexts smaller than this alone."""
    buried_middle: float = Field(default=0.6, gt=0, lt=1)
    """The share of the context that is its middle, for `buried-fact`."""
    buried_max_mentions: int = Field(default=5, ge=1)
    """`buried-fact` takes a term with more mentions than this for a common one."""
    repeated_failure_attempts: int = Field(default=2, ge=2)
    """`repeated-failure` warns at this many equal failures; at one more if the user spoke, or the fault may pass."""
    stale_similarity: float = Field(default=0.8, ge=0.5, le=1)
    """`stale-reply` takes two replies for the same when they share this much of their word pairs."""
    stale_min_words: int = Field(default=12, ge=2)
    """`stale-reply` takes a reply with fewer words than this for a stock phrase."""
    stale_min_replies: int = Field(default=3, ge=1)
    """`stale-reply` needs the repeated reply to be at least this many replies back."""
