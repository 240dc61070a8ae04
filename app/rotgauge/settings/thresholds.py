"""The `[checks]` table: the thresholds at which checks speak."""

from pydantic import Field

from rotgauge.settings.drift_thresholds import DriftThresholds
from rotgauge.settings.history_thresholds import HistoryThresholds


class Thresholds(DriftThresholds, HistoryThresholds):
    tool_output_share: float = Field(default=0.5, gt=0, le=1)
    """`tool-output-share` speaks when tool output is more than this share of the context."""
    tool_output_min_tokens: int = Field(default=1000, ge=0)
    """`tool-output-share` leaves contexts smaller than this alone."""
    budget_near: float = Field(default=0.8, gt=0, le=1)
    """`over-budget` gives notice past this share of the usable budget."""
    image_limit_near: float = Field(default=0.8, gt=0, le=1)
    """`image-limit` gives notice from this share of a limit on the count or size of images."""
    newest_image_min_turns: int = Field(default=1, ge=1)
    """`newest-image-dropped` warns only once this many turns have brought an image. Its errors do not wait."""
    upstream_ratio: float = Field(default=0.6, gt=0, le=1)
    """`upstream-truncated` speaks when the reported tokens are under this share of the text that was sent."""
    upstream_ratio_with_sign: float = Field(default=0.85, gt=0, le=1)
    """Replaces `upstream_ratio` when the count stands at a typical window size, or stays put as the request grows."""
    upstream_min_gap: int = Field(default=400, ge=0)
    """`upstream-truncated` needs at least this many tokens to be missing."""
    upstream_non_ascii_weight: float = Field(default=0.6, ge=0, le=1)
    """What a token of non-ASCII text counts for in `upstream-truncated`, where the model's tokenizer is not known."""
    upstream_tool_weight: float = Field(default=0.5, ge=0, le=1)
    """What a token of tool definitions counts for in `upstream-truncated`: each server renders them its own way."""
