"""Lists the kinds of rule. A new kind is a file in `kinds/`, its words in each language's lexicon, and a line here."""

from typing import Any

from rotgauge.rules import stances
from rotgauge.rules.kinds import boundary, declared, format, language
from rotgauge.rules.kinds.base import RuleKind
from rotgauge.rules.kinds.measures import counts, detail, layout
from rotgauge.rules.kinds.measures.constraints import CodeBlocks, Highlights, Placeholders
from rotgauge.rules.kinds.wording import case, choice, contains, marks, openings, tools, words

KINDS: tuple[RuleKind[Any], ...] = (
    format.FormatKind(),
    language.LanguageKind(),
    boundary.BoundaryKind(at_end=False),
    boundary.BoundaryKind(at_end=True),
    counts.LengthKind(),
    counts.CountKind("code-blocks", CodeBlocks),
    counts.CountKind("highlights", Highlights),
    counts.CountKind("placeholders", Placeholders),
    layout.TitleKind(),
    detail.DetailKind(),
    case.CaseKind(),
    case.CapitalWordsKind(),
    words.WordsKind(),
    contains.ContainsKind(),
    marks.PunctuationKind(),
    marks.WrappedKind(),
    marks.EmojiKind(),
    choice.ChoiceKind(),
    openings.EchoKind(),
    openings.ParagraphStartKind(),
    tools.ToolKind(),
    *stances.KINDS,
    *declared.KINDS,
)
READERS = (*KINDS, counts.AnswersReader(), counts.BulletsReader(), counts.CodeBlocksReader("code-blocks", CodeBlocks))
"""The kinds, and further ways to state some of them."""
BY_NAME = {kind.name: kind for kind in KINDS}
