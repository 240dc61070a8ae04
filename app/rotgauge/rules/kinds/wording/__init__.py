"""The kinds that are about a reply's very words and signs, and the tools that it calls."""

from typing import Any

from rotgauge.rules.kinds.base import RuleKind
from rotgauge.rules.kinds.wording.case import CapitalWordsKind, CaseKind
from rotgauge.rules.kinds.wording.choice import ChoiceKind
from rotgauge.rules.kinds.wording.contains import ContainsKind
from rotgauge.rules.kinds.wording.echo import EchoKind
from rotgauge.rules.kinds.wording.marks import EmojiKind, PunctuationKind, WrappedKind
from rotgauge.rules.kinds.wording.openings import ParagraphStartKind
from rotgauge.rules.kinds.wording.tools import ToolKind
from rotgauge.rules.kinds.wording.words import WordsKind

KINDS: tuple[RuleKind[Any], ...] = (
    CaseKind(),
    CapitalWordsKind(),
    WordsKind(),
    ContainsKind(),
    PunctuationKind(),
    WrappedKind(),
    EmojiKind(),
    ChoiceKind(),
    EchoKind(),
    ParagraphStartKind(),
    ToolKind(),
)
