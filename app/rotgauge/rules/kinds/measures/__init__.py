"""The kinds that measure a reply: its length, its layout, and how much detail it goes into."""

from typing import Any

from rotgauge.rules.kinds.base import RuleKind
from rotgauge.rules.kinds.measures.constraints import CodeBlocks, Detail, Highlights, Length, Placeholders, Title
from rotgauge.rules.kinds.measures.counts import AnswersReader, BulletsReader, CodeBlocksReader, CountKind, LengthKind
from rotgauge.rules.kinds.measures.detail import DetailKind
from rotgauge.rules.kinds.measures.title import TitleKind

KINDS: tuple[RuleKind[Any], ...] = (
    LengthKind(),
    CountKind("code-blocks", CodeBlocks),
    CountKind("highlights", Highlights),
    CountKind("placeholders", Placeholders),
    TitleKind(),
    DetailKind(),
)
READERS: tuple[RuleKind[Any], ...] = (AnswersReader(), BulletsReader(), CodeBlocksReader("code-blocks", CodeBlocks))
"""Further ways to state a kind that is in the list above."""

__all__ = ["KINDS", "READERS", "CodeBlocks", "Detail", "Highlights", "Length", "Placeholders", "Title"]
