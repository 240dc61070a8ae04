"""Defines the constraints on a reply's length and layout. Rule ids hash their names and fields."""

from typing import Literal

from rotgauge.model.rules import Constraint

Unit = Literal["characters", "words", "sentences", "paragraphs", "lines", "bullets", "items", "sections", "answers"]


class Range(Constraint, frozen=True, kw_only=True):
    """The least and the most of something that a reply may have."""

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
    """How many words, sentences, bullets or other units a reply may have."""

    unit: Unit
    """What is counted. `bullets` and `items` both count a list's entries, but only `bullets` demands a list.
    `answers` are alternatives given in one reply, and can be counted only between dividers."""
    divider: str = ""
    """The mark that stands between paragraphs or sections, or a label such as `Section X` that opens each."""


class CodeBlocks(Range, frozen=True, kw_only=True):
    """How many fenced code blocks a reply may have."""


class Highlights(Range, frozen=True, kw_only=True):
    """How many passages in bold or italics a reply may have."""


class Placeholders(Range, frozen=True, kw_only=True):
    """How many blanks to fill in, such as `[address]`, a reply may have."""


class Title(Constraint, frozen=True):
    """The reply must have a title, or must not."""

    marks: tuple[str, str] | None = None
    """What stands before and after it, such as `<<` and `>>`. None: a heading of any style."""
    forbidden: bool = False
    """The reply must have no title."""


class Detail(Constraint, frozen=True):
    """The reply must be brief, or must be detailed."""

    brief: bool
    """True for a brief reply, and false for a detailed one."""


class Reasoned(Detail, frozen=True):
    """The reply must show its steps, or detail on one sort of case. It conflicts only with a hard limit on length."""

    stepwise: bool = False
