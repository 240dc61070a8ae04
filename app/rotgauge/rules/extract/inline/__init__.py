"""Demands that a user makes in passing, inside a task: "solve it without any headings, in five paragraphs".

They are read from a phrase, and not from a whole clause, so are too unsure to test a reply against. They count only
where they go against a firm rule of a higher layer, since a rule on the very same thing makes a misreading unlikely.
"""

from rotgauge.rules.extract.inline.phrases import TAGS
from rotgauge.rules.extract.inline.requests import Remark, closing_sentences, remarks

__all__ = ["TAGS", "Remark", "closing_sentences", "remarks"]
