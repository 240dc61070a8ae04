"""Picks the words of a user's short message that are worth keeping, in case a window drops it with no summary.

No wording is needed for a sentence to be kept. Only courtesies and plain questions are left out.

The message has at most 1,000 characters and no secret, in any language. A summary is trusted with the statements that
it replaces.
"""

from collections.abc import Collection

from msgspec import Struct

from rotgauge.catalogue import clients
from rotgauge.conversations.ledger.decisions import own_words
from rotgauge.conversations.ledger.words import LEXICON
from rotgauge.model.context import Message, Role
from rotgauge.model.hashing import digest
from rotgauge.text import sentences
from rotgauge.text.caseless import Caseless
from rotgauge.text.words import words_in

_LONGEST_MESSAGE = 1000
_LONGEST_WITH_CODE = 10_000
_SHORT_ANSWER = 5
"""Words. So few, as in "the second one", mean little without the question."""
_LONGEST_QUESTION = 150
_QUESTION_MARKS = ("?", "？", "؟")
_COURTESIES = frozenset(" ".join(LEXICON["courtesies"]).split())
_PERSONAL = Caseless(rf"\d|@|n['’]t\b|\b(?:{'|'.join(' '.join(LEXICON['personal']).split())})\b")


class Statement(Struct, frozen=True):
    """Words of the user's that the ledger keeps."""

    text: str
    question: str | None
    """The assistant's question, if this is a short answer to it."""
    personal: bool
    """It has a number, a word about the user, or a word of choice or refusal. These are kept longest."""


def statement_key(message: Message) -> int:
    """A hash of a short user message's own words, or 0 for any other message."""
    if message.role is not Role.USER or len(clients.own_words(message)) > _LONGEST_WITH_CODE:
        return 0
    words = own_words(message)
    return digest(words) if 0 < len(words) <= _LONGEST_MESSAGE else 0


def statement_in(message: Message, reply: Message | None, noted: Collection[str], longest: int) -> Statement | None:
    """`reply` is what the message answers. Sentences that hold one of `noted` have a note of their own."""
    if not message.fact(statement_key):
        return None
    words = own_words(message)
    is_short = len(words) <= _LONGEST_QUESTION and len(words_in(words)) <= _SHORT_ANSWER
    question = _last_question(reply) if reply and is_short and not words.endswith(_QUESTION_MARKS) else None
    kept = [
        sentence
        for sentence in sentences.split(words)
        if (question or _says_something(sentence)) and not any(text in sentence for text in noted)
    ]
    # Half a sentence can say the opposite of the whole, so whole ones are left out.
    is_too_long = len(" ".join(kept)) > longest
    for sentence in sorted(kept, key=lambda own: (bool(_PERSONAL.search(own)), -len(own))) if is_too_long else ():
        if len(" ".join(kept)) > longest:
            kept.remove(sentence)
    text = " ".join(kept)
    return Statement(text, question, bool(question or _PERSONAL.search(text))) if text else None


def _says_something(sentence: str) -> bool:
    if sentence.endswith(_QUESTION_MARKS):
        return _PERSONAL.search(sentence) is not None  # "Can you send it to my office?"
    return not _COURTESIES.issuperset(words_in(sentence))


def _last_question(reply: Message) -> str | None:
    asked = [sentence for sentence in sentences.split(reply.text[-_LONGEST_MESSAGE:])[-2:] if sentence.endswith("?")]
    return asked[-1] if asked and len(asked[-1]) <= _LONGEST_QUESTION else None
