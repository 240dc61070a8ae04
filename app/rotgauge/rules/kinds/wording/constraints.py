"""Defines the constraints on a reply's wording. Rule ids hash their names and fields."""

from typing import Literal

from rotgauge.model.rules import Constraint

Mark = Literal[
    "comma",
    "exclamation",
    "question",
    "period",
    "semicolon",
    "colon",
    "dash",
    "em-dash",
    "en-dash",
    "hyphen",
    "ellipsis",
    "quotation",
    "apostrophe",
    "parenthesis",
    "hashtag",
    "digit",
    "any",
]


class Counted(Constraint, frozen=True, kw_only=True):
    """A demand on how often something occurs. `most = 0` forbids it; with no bound at all, it must occur."""

    least: int | None = None
    """The fewest occurrences."""
    most: int | None = None
    """The most occurrences."""

    def __post_init__(self) -> None:
        if self.floor < 0 or (self.most is not None and self.most < self.floor):
            raise ValueError("least and most must not be negative, and least must not be above most")

    @property
    def floor(self) -> int:
        return int(self.most is None) if self.least is None else self.least


class Case(Constraint, frozen=True):
    """The letter case that the whole reply must have, or must not."""

    letters: Literal["lower", "upper", "mixed"]
    """All in lower case, all in capitals, or capitalised as usual."""
    forbidden: bool = False
    """The reply must not be written wholly that way."""


class CapitalWords(Counted, frozen=True):
    """How many words may be all in capitals."""


class Words(Counted, frozen=True):
    """Words, phrases or letters that are required, forbidden or counted."""

    words: tuple[str, ...]
    """Words or phrases. The bounds hold for each, in any letter case."""
    either: bool = False
    """One of them is enough."""
    letters: bool = False
    """They are letters or signs, counted inside words too."""


class Contains(Constraint, frozen=True):
    """A line, postscript, link or citation that must be somewhere in the reply, or nowhere."""

    phrases: tuple[str, ...] = ()
    """Any one will do. `<name>`, `{name}`, `[name]` and `...` stand for any text."""
    feature: Literal["postscript", "link", "citation"] | None = None
    """A thing that is known by its shape, or by the phrases if there are any."""
    forbidden: bool = False
    """It must not be there."""

    def __post_init__(self) -> None:
        if not self.phrases and not self.feature:
            raise ValueError("give phrases or a feature")


class Punctuation(Counted, frozen=True):
    """How often one punctuation mark may occur."""

    mark: Mark
    """`dash` is a long dash or a spaced hyphen, and `any` is all punctuation."""


class Wrapped(Constraint, frozen=True):
    """The whole reply must stand between two marks, or must not."""

    opener: str = '"'
    """What comes first. `"` stands for double quotation marks of any style."""
    closer: str = '"'
    """What comes last."""
    forbidden: bool = False
    """The reply must not be wrapped so."""


class Emoji(Counted, frozen=True):
    """How many emoji a reply may have."""


class Choice(Constraint, frozen=True):
    """The fixed answers that a reply must choose from."""

    options: tuple[str, ...]
    """The reply is one of these."""
    alone: bool | None = True
    """Nothing else may stand in the reply. None: the prompt suggests that, but does not say it."""


class Echo(Constraint, frozen=True):
    """The reply must start by repeating the request, or must not."""

    forbidden: bool = False
    """It must not."""
    bare: bool = False
    """Not even a label may stand before it."""


class ParagraphStart(Constraint, frozen=True):
    """The phrase that one paragraph must start with."""

    paragraph: int
    """Counted from 1. The last is -1."""
    phrase: str
    """What it starts with, in any letter case."""

    def __post_init__(self) -> None:
        if self.paragraph < -1 or not self.paragraph:
            raise ValueError("paragraph must be 1 or more, or -1 for the last")


class ToolUse(Constraint, frozen=True):
    """A tool that must be called in every turn, or never."""

    name: str = ""
    """The tool's name in the request. Empty: any tool."""
    forbidden: bool = False
    """It must never be called. Otherwise it must be called before the turn ends."""
