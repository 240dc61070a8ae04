"""What the catalogue knows about a model: its limits, and how its text and images are counted."""

from typing import Literal

from msgspec import Struct

Vocabulary = Literal["o200k_base", "cl100k_base"]
Template = Literal["chatml", "harmony", "claude", "generic"]
Rereads = Literal["never", "tool_loop", "with_tools", "always"]


class ImageLimits(Struct, frozen=True):
    """A provider's limits on one request; None where none is known."""

    count: int | None = None
    bytes_each: int | None = None
    request_bytes: int | None = None
    side: int | None = None
    many: int | None = None
    """Over this many images, `side_when_many` replaces `side`."""
    side_when_many: int | None = None


class Tiles(Struct, frozen=True, tag="tiles", tag_field="by", forbid_unknown_fields=True):
    """OpenAI's older rule: a base price, and a price for each 512 px tile."""

    base: int
    tile: int


class Fit(Struct, frozen=True, forbid_unknown_fields=True):
    """What an image is shrunk to."""

    side: int
    patches: int | None = None


class Patches(Struct, frozen=True, tag="patches", tag_field="by", forbid_unknown_fields=True):
    """A price for each square of the shrunk image."""

    pixels: int
    auto: Fit
    low: Fit | None = None
    high: Fit | None = None
    original: Fit | None = None
    """Each `detail` that is not given is priced like `auto`."""
    multiplier: float = 1.0
    fills_budget: bool = False
    """Shrinks just enough, as Claude does. OpenAI goes on until one side is a whole number of patches."""


class Crops(Struct, frozen=True, tag="crops", tag_field="by", forbid_unknown_fields=True):
    """Gemini's rule: a price for each crop, with no shrinking. Without `pixels`, one price for any image."""

    tokens: int
    pixels: int | None = None
    """The side of the largest crop."""
    low: int | None = None
    medium: int | None = None
    ultra_high: int | None = None
    """The price of a whole image at each media resolution that has its own."""


ImageFormula = Tiles | Patches | Crops


class Counting(Struct, frozen=True, kw_only=True, cache_hash=True):
    """How a model's prompt is counted. Models with equal values share their counts."""

    vocabulary: Vocabulary = "o200k_base"
    text_scale: float = 1.0
    """The model's own tokens for each token of `vocabulary`."""
    symbol_cost: float = 0.0
    """What it spends beyond that on each line break and punctuation mark, which `vocabulary` merges more often."""
    template: Template = "generic"
    """How messages, calls and tool definitions are laid out for the model."""
    tool_prompt: int = 0
    """What the provider adds to a request that has tools."""
    forced_tool_prompt: int = 0
    """The same, when the request forces a call."""
    rereads_reasoning: Rereads = "tool_loop"
    """Which earlier reasoning text is read again. `tool_loop` is what came after the user last spoke.

    `with_tools` is all of it in a request that has tools, and otherwise the same as `tool_loop`.
    """
    image_tokens: ImageFormula = Tiles(85, 170)


class Profile(Struct, frozen=True, kw_only=True):
    """One model's context window, image limits, token counting and prompt-cache behaviour."""

    name: str
    maker: str | None = None
    """`openai`, `anthropic`, `google` and so on."""
    nominal: int | None = None
    sees_images: bool | None = None
    image_limits: ImageLimits = ImageLimits()
    exact_tokens: bool = False
    """The model's own tokenizer counted the text."""
    signs_prefix: bool = False
    """Its reasoning is signed over everything before it, so one edit breaks the conversation for good."""
    late_system_role: bool | None = None
    """It heeds a system or developer message after the history. None: it depends on who serves it."""
    caches_at_last_message: bool = False
    """Its prompt cache is written at the end of the last user or tool message, so text added there voids it."""
    counting: Counting = Counting()
    effective: int | None = None
    """The length up to which a published benchmark found that its quality holds."""
    usable_budget: int | float | None = None
    """What the user configured for this model: tokens as an int, or a share of `nominal` as a float."""
