"""Combines several remedies' plans into one edited request."""

from msgspec import Struct, structs

from rotgauge.model.edits import AppendInstruction, Plan, Skip
from rotgauge.model.turn import Turn
from rotgauge.tokens import count_text
from rotgauge.wire import Revision

_MESSAGE_TOKENS = 4


class Composition(Struct, frozen=True):
    """The plans accepted so far. Adding one returns a new value, so a plan that fails changes nothing."""

    turn: Turn
    revision: Revision
    """With every edit but the postscript, which a later plan may still extend."""
    postscript: AppendInstruction | None = None
    tokens: int = 0

    def plus(self, plan: Plan) -> "tuple[Composition, Plan] | Skip":
        """With the plan as it was carried out: words that the postscript already has cost nothing."""
        revision = self.revision.edited([edit for edit in plan.edits if not isinstance(edit, AppendInstruction)])
        if isinstance(revision, Skip):
            return revision
        postscript, saving = self.postscript, 0
        notes = [edit for edit in plan.edits if isinstance(edit, AppendInstruction)]
        for note in notes:
            joined = _joined(postscript, note)
            if postscript:
                saving += self._size(postscript) + self._size(note) - self._size(joined)
            postscript = joined
        if postscript:
            whole = revision.edited([postscript])
            if isinstance(whole, Skip):
                return whole
            if notes:
                last = len(self.turn.context.messages) - 1
                plan = _as_written(plan, saving, None if whole.item(last) == revision.item(last) else last)
        size, window = self.turn.tokens.estimated + self.tokens, self.turn.budget.nominal
        if window and size <= window < size + plan.tokens:
            return Skip("the context window has no room for the added text")
        return Composition(self.turn, revision, postscript, self.tokens + plan.tokens), plan

    def encode(self) -> bytes:
        whole = self.revision.edited([self.postscript]) if self.postscript else self.revision
        assert isinstance(whole, Revision), "`plus` tried this postscript on this revision"
        return whole.encode()

    def _size(self, postscript: AppendInstruction) -> int:
        return count_text(postscript.text, self.turn.profile) + _MESSAGE_TOKENS


def _joined(first: AppendInstruction | None, second: AppendInstruction) -> AppendInstruction:
    if first is None:
        return second
    said = {line for line in first.text.splitlines() if line.startswith("- ")}
    lines = second.text.split("\n")
    news = [line for line in lines if line not in said]
    if len(news) == 1 < len(lines) and not news[0].startswith("- "):  # a heading with nothing left under it
        return first
    return AppendInstruction("\n".join([first.text, "", *news]), second.place if first.place == "auto" else first.place)


def _as_written(plan: Plan, saving: int, item: int | None) -> Plan:
    """A plan's last change is its postscript. `item`: the client's last message, if that had to change."""
    changes = (
        *plan.changes[:-1],
        *(structs.replace(note, item=item, tokens=note.tokens - saving) for note in plan.changes[-1:]),
    )
    return structs.replace(plan, tokens=plan.tokens - saving, changes=changes)
