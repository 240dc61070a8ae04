"""The part of the `[checks]` table about history that is lost or rewritten."""

from pydantic import Field, field_validator

from rotgauge.settings.section import Section


class HistoryThresholds(Section):
    masked_min_characters: int = Field(default=200, ge=1)
    """`history-compacted` takes an old result for masked when it loses half its text, and this many characters."""
    provider_cleared_share: float = Field(default=0.2, gt=0, le=1)
    """`history-compacted` speaks when the provider says it edited the context, and its count fell by this share."""
    decision_patterns: tuple[str, ...] = ()
    """Regular expressions. A line of the user's or the assistant's that matches one is a decision."""
    cache_min_tokens: int = Field(default=1024, ge=0)
    """`cache-prefix-broken` speaks when an edit voids at least this many tokens."""
    cache_breaks: int = Field(default=2, ge=1, le=16)
    """`cache-prefix-broken` warns when this many of the latest `cache_break_turns` turns voided the cache."""
    cache_break_turns: int = Field(default=5, ge=1)
    """The turns over which `cache_breaks` is counted."""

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
