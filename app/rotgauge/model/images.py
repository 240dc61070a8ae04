"""What a conversation remembers of its images."""

from msgspec import Struct


class ImageTrail(Struct, frozen=True, kw_only=True):
    """The images of one turn and how they came. It is stored, so it holds no text and each field has a default."""

    ids: tuple[int, ...] = ()
    """In the order of the context."""
    shown_limit: int | None = None
    """The number of images at which this conversation began to lose some."""
