"""What a remedy wants changed in a request, in terms that hold for all three APIs."""

from typing import Literal

from msgspec import Struct

from rotgauge.model.mending import DropImages, JsonOutput
from rotgauge.model.originals import MarkResult, ReplaceResult
from rotgauge.model.record import EditRecord
from rotgauge.model.removals import DropMessages, RemoveSentence


class Postscript(Struct, frozen=True):
    """An instruction for the model to read after the whole history."""

    text: str
    place: Literal["auto", "system", "developer", "merge"] = "auto"
    """A new message in that role, or the end of the last message. `auto` chooses what is safe."""


Edit = Postscript | MarkResult | ReplaceResult | DropImages | JsonOutput | RemoveSentence | DropMessages


class Plan(Struct, frozen=True):
    """Edits that are made together or not at all."""

    edits: tuple[Edit, ...]
    tokens: int
    """Added to the request, or saved if negative."""
    changes: tuple[EditRecord, ...] = ()
    """The edits as the turn's record shows them."""


class Skip(Struct, frozen=True):
    reason: str
    """Kept at every capture level and logged once, so it holds no text from the prompt and no numbers."""
