"""Demands that a user makes in passing, inside a task: "solve it without any headings, in five paragraphs".

They are read from a phrase, and not from a whole clause, so are too unsure to test a reply against. They count only
where they go against a firm rule of a higher layer, since a rule on the very same thing makes a misreading unlikely.
"""

from rotgauge.rules.extract.inline.requests import closing_sentences, constraints, names_reply

__all__ = ["closing_sentences", "constraints", "names_reply"]
