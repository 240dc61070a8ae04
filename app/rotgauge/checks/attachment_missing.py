"""The request has a place for a document or an image, and nothing in it.

That is an empty or unfilled slot for retrieved text, such as `<context></context>` or `Context: {context}`; a file's
name where the file should be; or the same documents as before, on a turn that brings another. An empty slot is a
notice if retrieval worked earlier in the conversation, or the prompt says what to do when it finds nothing.

Why it matters: the model answers all the same, from nothing.

Fix: treat an empty retrieval or a failed upload as an error, and send files as content parts.

Not reported: a prompt that only speaks of its tags, a pasted template, and a file's name when a tool could open it.
"""

from collections.abc import Iterator

from rotgauge.checks.mistakes import Wordings, report
from rotgauge.model.assembly import Mistake
from rotgauge.model.findings import Code, Finding
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_WORDINGS: Wordings = {
    Mistake.EMPTY_SLOT: (
        "The prompt's slot for retrieved text is empty. Retrieval seems to have failed or found nothing, "
        "or the template was not filled in.",
        "Check what retrieval returns. If it found nothing, say so in the slot, so that the model does not guess.",
    ),
    Mistake.FILE_NAME: (
        "The user asks about a file, but the request holds only text in its place. "
        "The agent seems to write the attachment into the message as a string.",
        "Send the image or file as a content part, or add its extracted text.",
    ),
    Mistake.FROZEN_DOCUMENTS: (
        "This turn reads as if it brought a document, but the request holds the same {documents} as turn {before}. "
        "The agent seems to keep its oldest.",
        "Keep the newest: documents[-{n}:], not documents[:{n}].",
    ),
}


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    yield from report(turn, Code.ATTACHMENT_MISSING, _WORDINGS)
