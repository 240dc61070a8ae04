"""Applies the edits that remedies and experiments ask for to a request's bytes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec import Struct

from rotgauge.model.context import Api
from rotgauge.model.edits import AppendInstruction, DropImages, DropMessages, Edit, JsonOutput, RemoveSentence, Skip
from rotgauge.model.originals import MarkResult, ReplaceResult
from rotgauge.model.turn import Turn
from rotgauge.wire import gemini_edits
from rotgauge.wire.append_instruction import append_instruction
from rotgauge.wire.draft import Draft, UnsafeEdit
from rotgauge.wire.image_notes import drop_images
from rotgauge.wire.json_output import set_json_output
from rotgauge.wire.removing import drop_messages, remove_sentence
from rotgauge.wire.results import mark_result, replace_result

SIGNED = "this model signs its reasoning over the history, so an edit needs --signed-edits keep"
_WRITERS: dict[type[Edit], Callable[[Draft, Any, Turn], None]] = {
    MarkResult: mark_result,
    ReplaceResult: replace_result,
    DropImages: drop_images,
    JsonOutput: set_json_output,
    AppendInstruction: append_instruction,
    RemoveSentence: remove_sentence,
    DropMessages: drop_messages,
}


class Revision(Struct, frozen=True):
    """A turn's request with some edits made. The body is taken apart once, however many follow."""

    turn: Turn
    body: bytes
    draft: Draft | None = None

    def edited(self, edits: Sequence[Edit]) -> "Revision | Skip":
        """With all these edits too, or the reason why one of them is not safe."""
        # A signature covers the messages and tools, and no other parameter.
        if self.turn.profile.signs_prefix and not all(isinstance(edit, JsonOutput) for edit in edits):
            return Skip(SIGNED)
        try:
            draft = self.draft.fork() if self.draft else Draft(self.turn.context.api, self.body)
            writers = gemini_edits.WRITERS if draft.api is Api.GEMINI else _WRITERS
            for edit in edits:
                writers[type(edit)](draft, edit, self.turn)
        except UnsafeEdit as unsafe:
            return Skip(str(unsafe))
        return Revision(self.turn, self.body, draft)

    def item(self, index: int) -> bytes | None:
        """An item of the message list as it now is, once any edit was tried."""
        return bytes(self.draft.items[index]) if self.draft else None

    def encode(self) -> bytes:
        return self.draft.encode() if self.draft else self.body


def apply_edits(turn: Turn, body: bytes, edits: Iterable[Edit]) -> bytes | Skip:
    """The turn's request with all the edits made, or the reason why one of them is not safe."""
    revision = Revision(turn, body).edited(list(edits))
    return revision if isinstance(revision, Skip) else revision.encode()
