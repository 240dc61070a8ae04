"""The `[checks]` table: the thresholds at which checks report a finding."""

from pydantic import Field, field_validator

from rotgauge.settings.section import Section


class Thresholds(Section):
    """The keys of the `[checks]` table. Each docstring is the key's entry in the manual."""

    masked_min_characters: int = Field(default=200, ge=1)
    """`history-compacted` counts an old result as masked if it lost half its text, and this many characters."""
    provider_cleared_share: float = Field(default=0.2, gt=0, le=1)
    """`history-compacted` is reported if the provider edited the context, and its count fell by this share."""
    decision_patterns: tuple[str, ...] = ()
    """Regular expressions. A line of the user's or the assistant's that matches one is a decision."""
    cache_min_tokens: int = Field(default=1024, ge=0)
    """`cache-prefix-broken` is reported when an edit invalidates at least this many cached tokens."""
    cache_breaks: int = Field(default=2, ge=1, le=16)
    """`cache-prefix-broken` warns when this many of the latest `cache_break_turns` turns voided the cache."""
    cache_break_turns: int = Field(default=5, ge=1)
    """The turns over which `cache_breaks` is counted."""
    dilution_share: float = Field(default=0.25, gt=0, le=1)
    """`instruction-dilution` is reported when a rule is further back than this share of the usable budget."""
    dilution_growth: float = Field(default=2.0, ge=1)
    """`instruction-dilution` warns of a broken rule if the context is this many times one in which it was kept."""
    dilution_min_distance: int = Field(default=200, ge=0)
    """`instruction-dilution` does not blame length for a broken rule that was stated fewer tokens back than this."""
    buried_min_tokens: int = Field(default=4000, ge=0)
    """`buried-fact` skips contexts with fewer tokens than this."""
    buried_middle: float = Field(default=0.6, gt=0, lt=1)
    """The share of the context that is its middle, for `buried-fact`."""
    buried_max_mentions: int = Field(default=5, ge=1)
    """`buried-fact` ignores a term that is mentioned more often than this."""
    repeated_failure_attempts: int = Field(default=2, ge=2)
    """`repeated-failure` warns at this many equal failures, or one more after user input or a transient error."""
    stale_similarity: float = Field(default=0.8, ge=0.5, le=1)
    """`stale-reply` counts two replies as the same when they share this much of their word pairs, or of their stems."""
    stale_min_words: int = Field(default=12, ge=2)
    """`stale-reply` ignores replies with fewer words than this."""
    stale_min_replies: int = Field(default=1, ge=1)
    """`stale-reply` needs the repeated reply to be at least this many replies back."""
    tool_output_share: float = Field(default=0.5, gt=0, le=1)
    """`tool-output-share` is reported when tool output is more than this share of the context."""
    tool_output_min_tokens: int = Field(default=1000, ge=0)
    """`tool-output-share` skips contexts with fewer tokens than this."""
    budget_near: float = Field(default=0.8, gt=0, le=1)
    """`over-budget` is reported as `info` from this share of the usable budget."""
    image_limit_near: float = Field(default=0.8, gt=0, le=1)
    """`image-limit` is reported as `info` from this share of a limit on the count or size of images."""
    newest_image_min_turns: int = Field(default=1, ge=1)
    """`newest-image-dropped` warns only once this many turns have brought an image. Its errors do not wait."""
    upstream_ratio: float = Field(default=0.6, gt=0, le=1)
    """`upstream-truncated` is reported when the upstream counts under this share of the tokens that were sent."""
    upstream_ratio_with_sign: float = Field(default=0.85, gt=0, le=1)
    """Replaces `upstream_ratio` when the count stands at a typical window size, or stays put as the request grows."""
    upstream_min_gap: int = Field(default=400, ge=0)
    """`upstream-truncated` needs at least this many tokens to be missing."""
    upstream_non_ascii_weight: float = Field(default=0.6, ge=0, le=1)
    """What a token of non-ASCII text counts for in `upstream-truncated`, where the model's tokenizer is not known."""
    upstream_tool_weight: float = Field(default=0.5, ge=0, le=1)
    """What a token of tool definitions counts for in `upstream-truncated`: each server renders them its own way."""

    @field_validator("decision_patterns")
    @classmethod
    def _valid_patterns(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for number, pattern in enumerate(patterns, 1):
            import regex

            try:
                regex.compile(pattern)
            except (regex.error, RecursionError, OverflowError) as error:
                raise ValueError(f"pattern {number} is not a valid regular expression: {error}") from None
        return patterns
