"""Edits to bytes."""

from collections.abc import Iterable

from rotgauge.model.edits import Edit, Postscript, Skip
from rotgauge.model.turn import Turn
from rotgauge.wire.draft import Draft, UnsafeEdit
from rotgauge.wire.postscript import add_postscript

_WRITERS = {Postscript: add_postscript}


def apply_edits(turn: Turn, body: bytes, edits: Iterable[Edit]) -> bytes | Skip:
    """The turn's request with all the edits made, or the reason why one of them is not safe."""
    if turn.profile.signs_prefix:
        return Skip("this model signs its reasoning over the history, so an edit would break its next request")
    try:
        draft = Draft(turn.context.api, body)
        for edit in edits:
            _WRITERS[type(edit)](draft, edit, turn)
    except UnsafeEdit as unsafe:
        return Skip(str(unsafe))
    return draft.encode()
