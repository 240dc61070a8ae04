"""What is known about one model."""

from msgspec import Struct


class ImageLimits(Struct, frozen=True):
    """A provider's limits on one request; None where none is known."""

    count: int | None = None
    bytes_each: int | None = None
    request_bytes: int | None = None
    side: int | None = None
    many: int | None = None
    """Over this many images, `side_when_many` replaces `side`."""
    side_when_many: int | None = None


class Profile(Struct, frozen=True, kw_only=True):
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
