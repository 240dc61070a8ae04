"""Finds the documents in a message: file parts, text in tags or under a label, long pasted text, and skills."""

import re
from collections import Counter, deque
from collections.abc import Iterator

from rotgauge.catalogue.clients import own_words, passages
from rotgauge.conversations.phrases import pattern, word_hashes
from rotgauge.conversations.summaries import endings
from rotgauge.model.assembly import Document, DocumentKind
from rotgauge.model.context import Kind, Message, Role
from rotgauge.model.hashing import digest
from rotgauge.model.rules import Origin
from rotgauge.text.scanning import cached, pieces
from rotgauge.text.words import word_list, words_in

_OPENING_TAG = r"<(%(slot)s|%(document)s)(\s[^<>]{0,300})?>"
_LABEL = r"^[-=#*\[ ]{0,8}(?:%(slot)s|%(document)s)( [^\n:]{1,80}|: \S{1,80}\.\w{2,4})?[-=*\]: ]{1,8}(?:\n|(?<=: ))"
_PARAGRAPH_END = re.compile(r"\n\s*\n|\Z")
_SHORTEST = 80
_SHORTEST_UNMARKED = 600
_QUESTION_EDGE = 200
_SAMPLED = 8000
_KEYWORDS = 60
_MOST_IN_A_MESSAGE = 64


def documents_in(message: Message) -> tuple[Document, ...]:
    """Use it through `Message.fact`. Tool results are no documents, since the agent can fetch them again."""
    if message.role in (Role.ASSISTANT, Role.TOOL):
        return ()
    files = [block for block in message.blocks if block.kind is Kind.FILE and block.file_id and not block.call_id]
    found = [describe(block.text, DocumentKind.ATTACHED, block.name or "", block.file_id) for block in files]
    for passage in passages(message):
        if passage.origin is Origin.PROJECT and "skill" in (passage.path or "").lower():
            found.append(describe(passage.text, DocumentKind.SKILL))
    text = own_words(message)
    if len(text) >= _SHORTEST:
        spans = deque(document_spans(text), _MOST_IN_A_MESSAGE)
        found += [describe(text[start:end], DocumentKind.ATTACHED, name) for start, end, name in spans]
    if not found and message.role is Role.USER and len(text) >= _SHORTEST_UNMARKED:
        found.append(describe(text, DocumentKind.LONG_TEXT))
    return tuple(found)


def question_in(message: Message) -> str:
    """The user's own words around the documents. Of a long text, its start and its end."""
    text = own_words(message)
    if message.fact(documents_in):
        cuts = [0, *(at for start, end, _ in document_spans(text) for at in (start, end)), len(text)]
        text = "".join([text[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True)])
    return text if len(text) <= 2 * _QUESTION_EDGE else f"{text[:_QUESTION_EDGE]}\n{text[-_QUESTION_EDGE:]}"


def describe(text: str, kind: DocumentKind, name: str = "", file_id: int = 0) -> Document:
    """Reduces a document to the hashes that are stored."""
    stop_words, start = word_list("stop_words"), text[:_SAMPLED]
    counts = Counter(word for word in words_in(start) if word.isalpha() and word not in stop_words)
    keywords = [name.replace("_", " "), *(word for word, _ in counts.most_common(_KEYWORDS))]
    sentences = endings(start)
    sample = sentences[len(sentences) // 2] if sentences else 0
    return Document(file_id or digest(text.strip()), kind, word_hashes(" ".join(keywords)), sample)


def document_spans(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and name of each marked document. Of nested tags, the inner ones count."""
    tags = list(pattern(_OPENING_TAG).finditer(text)) if "</" in text else []
    done = 0
    for tag, following in zip(tags, [*tags[1:], None], strict=False):
        end = text.find(f"</{tag[1]}>", tag.end(), following.start() if following else None)
        if end - tag.end() >= _SHORTEST:
            yield tag.end(), (done := end), tag[2] or ""
    for offset, stop in () if done else pieces(text):
        for start, end, name in cached(_labels, text[offset:stop]):
            if offset + start >= done and (gap := _PARAGRAPH_END.search(text, offset + end + 1)):
                done = gap.start()
                if done - (offset + end) >= _SHORTEST:
                    yield offset + end, done, name


def _labels(lines: str) -> tuple[tuple[int, int, str], ...]:
    return tuple([(label.start(), label.end(), label[1] or "") for label in pattern(_LABEL).finditer(lines)])
