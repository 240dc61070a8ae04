"""What a conversation remembers of its images. It is stored, so it holds no text and each field has a default."""

from enum import StrEnum

from msgspec import Struct


class Sign(StrEnum):
    """The kind of evidence that a turn should have had an image which is not in the request."""

    FORM = "form"  # it reads like the turns that brought one
    WORDS = "words"  # it presents an attachment
    TOOL = "tool"  # the tool's earlier results had one
    STEPS = "steps"  # the agent goes on taking steps, and its screenshots stay the same
    LATE = "late"  # the image of the turn before has come only now
    MARKER = "marker"
    HEADER = "header"


class Loss(Struct, frozen=True):
    """A newest image that is missing, with the evidence for it and the message that should have held it."""

    sign: Sign
    item: int | None = None


class Form(Struct, frozen=True, array_like=True):
    """The opening words that several inputs shared, by which a later input of the same kind is recognised."""

    source: int = 0
    """The user, pasted output, or a hash of a tool's name."""
    words: tuple[int, ...] = ()
    """Short hashes of the opening words that all of them had."""
    spare: int = 0
    """The most other words that one of them had."""
    count: int = 1


class Expectations(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How the inputs that bring an image differ from those that do not. Each list holds only the latest."""

    turns: int = 0
    """Turns that brought an image."""
    batch: int = 0
    """The most images that one of them brought."""
    idle: int = 0
    """The user's turns since the last one that had an image."""
    announced: bool = False
    """One of them said that its image was attached."""
    numbers: tuple[int, ...] = ()
    """The numbers that they gave their images, as in "slide 4"."""
    wordings: tuple[int, ...] = ()
    forms: tuple[Form, ...] = ()
    plain_wordings: tuple[int, ...] = ()
    plain_forms: tuple[Form, ...] = ()


class ImageTrail(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One turn's images, and how they differ from the previous turn's: dropped, reordered or missing."""

    ids: tuple[int, ...] = ()
    """In the order of the context."""
    shown_limit: int | None = None
    """The number of images at which this conversation began to lose some."""
    carried: int = 0
    """How many of `ids`, at its end, are in the input that follows the last reply."""
    absent: tuple[int, ...] = ()
    """While a request has no image, those of the last one that had any."""
    total: int | None = None
    """How many images the agent says that it holds."""
    listed: bool = False
    """The agent sends earlier images again with each input."""
    slides: bool = False
    """The last image to come pushed an older one out."""
    came: int = 0
    """How many are new on this turn."""
    gone: bool = False
    """One has left, on this turn or an earlier one."""
    newest_first: bool | None = None
    """New images stand before the old ones. None until a turn shows it."""
    stalls: int = 0
    """The agent's steps in a row that brought no new image."""
    habits: Expectations = Expectations()
    doubted: int | None = None
    """The wording of the last input that seemed to lose its image, until another image comes."""
    dropped: tuple[int, ...] = ()
    """Older images that left on this turn."""
    misplaced: int | None = None
    """On a turn that reordered the images, the index in `ids` of the first that is out of place."""
    loss: Loss | None = None
    """This turn's own image is missing."""
