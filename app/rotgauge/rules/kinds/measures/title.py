"""A title, required or forbidden."""

import re
from collections.abc import Hashable, Iterable, Iterator

from rotgauge.model.rules import Constraint, Format
from rotgauge.rules.grammar import Clause, Scope, tokenise
from rotgauge.rules.grammar.tokens import any_has
from rotgauge.rules.kinds.base import KEPT, Conflicting, Result, RuleKind, broken, unchecked
from rotgauge.rules.kinds.measures.constraints import Title
from rotgauge.rules.kinds.measures.layout import demanded
from rotgauge.rules.reply_text import ReplyText

_MARKED = re.compile(r"""\A["\s]{0,4}(?:#{1,6} \S|<<|<h[12]|\*\*[^*\n]{1,150}\*\*\s{0,4}\n)""")
_LONGEST = 150


class TitleKind(RuleKind[Title]):
    name = "title"
    cues = frozenset({"layout.title"})
    scopes = frozenset(Scope)

    def read(self, clause: Clause) -> Iterator[Title]:
        angled = any_has(tokenise(clause.sentence.text)[1], "angled") or "<<" in clause.sentence.text
        if angled and any_has(clause.tokens, "layout.title") and not clause.negated and not clause.has("apiece"):
            # Nothing but the reply's own title is asked for in these marks.
            yield Title(("<<", ">>"))
            return
        wanted = demanded(clause, "layout.title", "quote")
        if wanted and clause.has("several_titles"):
            return  # those of books or sections
        if wanted is False:
            yield Title(forbidden=True)
        elif (
            wanted
            and not (clause.verb_has("verb.give") and not clause.has("noun.reply"))
            and (clause.verb_has("verb.add", "verb.contain", "verb.give") or clause.scope is Scope.WORK)
        ):
            yield Title()

    def topics(self, constraint: Title) -> Iterable[Hashable]:
        return (self.name, "format")

    def conflicts(self, constraint: Title, other: Constraint) -> Conflicting:
        if isinstance(other, Format) and other.whole and not other.forbidden and not constraint.forbidden:
            # A title can be a field.
            return (
                Conflicting.MAYBE
                if set(other.names) <= {"json", "xml", "yaml"} and not constraint.marks
                else Conflicting.NO
            )
        return (
            Conflicting.YES if isinstance(other, Title) and other.forbidden != constraint.forbidden else Conflicting.NO
        )

    def verify(self, constraint: Title, answer: ReplyText) -> Result:
        text = answer.unfenced
        if constraint.marks:
            opening, closing = constraint.marks
            found = any(closing in line.partition(opening)[2][1:] for line in text.split("\n"))
            if found != constraint.forbidden:
                return KEPT
            return broken("it has a title" if found else "it has no title in the required marks")
        if _MARKED.match(text):
            return broken("it has a title") if constraint.forbidden else KEPT
        if constraint.forbidden:
            return KEPT
        may_be = any(
            0 < len(line) <= _LONGEST and not line.endswith(".") for line in map(str.strip, text.split("\n", 6)[:6])
        )
        return (
            unchecked("one of its first lines may be a title")
            if may_be or answer.is_json
            else broken("it has no title")
        )
