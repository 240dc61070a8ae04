"""What can be demanded of a reply's size and layout."""

from typing import Literal

from rotgauge.model.rules import Constraint

Unit = Literal["characters", "words", "sentences", "paragraphs", "lines", "bullets", "items", "sections", "answers"]


class Range(Constraint, frozen=True, kw_only=True):
    least: int = 0
    """The fewest allowed."""
    most: int | None = None
    """The most allowed. None: no limit."""

    def __post_init__(self) -> None:
        if self.least < 0:
            raise ValueError("least cannot be negative")
        if self.most is not None and self.most < self.least:
            raise ValueError("most cannot be below least")


class Length(Range, frozen=True, kw_only=True):
    unit: Unit
    """What is counted. `bullets` and `items` both count a list's entries, but only `bullets` demands a list.
    `answers` are alternatives given in one reply, and can be counted only between dividers."""
    divider: str = ""
    """The mark that stands between paragraphs or sections, or a label such as `Section X` that opens each."""


class CodeBlocks(Range, frozen=True, kw_only=True):
    """Fenced blocks."""


class Highlights(Range, frozen=True, kw_only=True):
    """Passages in Markdown's bold or italics."""


class Placeholders(Range, frozen=True, kw_only=True):
    """Blanks to fill in, such as `[address]`."""


class Title(Constraint, frozen=True):
    marks: tuple[str, str] | None = None
    """What stands before and after it, such as `<<` and `>>`. None: a heading of any style."""
    forbidden: bool = False
    """The reply must have no title."""


class Detail(Constraint, frozen=True):
    brief: bool
    """True for a brief reply, and false for a detailed one."""


class Reasoned(Detail, frozen=True):
    """Steps, or detail on one sort of case. A concise reply can have these, but one within a hard limit cannot."""

    stepwise: bool = False
