"""The kinds of rule. A new kind is a file here, a lexicon file for each language, and a line in the list."""

from typing import Any

from rotgauge.rules import stances
from rotgauge.rules.kinds import declared, measures, wording
from rotgauge.rules.kinds.base import RuleKind
from rotgauge.rules.kinds.boundary import BoundaryKind
from rotgauge.rules.kinds.format import FormatKind
from rotgauge.rules.kinds.language import LanguageKind

KINDS: tuple[RuleKind[Any], ...] = (
    FormatKind(),
    LanguageKind(),
    BoundaryKind(at_end=False),
    BoundaryKind(at_end=True),
    *measures.KINDS,
    *wording.KINDS,
    *stances.KINDS,
    *declared.KINDS,
)
READERS = (*KINDS, *measures.READERS)
BY_NAME = {kind.name: kind for kind in KINDS}
