"""The sentences of a system prompt that are plain orders, for a reminder that has too few typed rules."""

import re
from collections.abc import Iterator

from rotgauge.model.context import Message

LONGEST_LINE = 400
"""A longer sentence is left out whole, since half of one can say the opposite."""
_KEPT = 16

_BULLET = re.compile(r"\s*(?:[-*•]|\d{1,3}[.)])\s+")
_WRAP = re.compile(r"(?<![.!?:>`\r\n])\r?\n[ \t]*+(?=[a-zа-яёąćęłńóśźż])")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])(?<!\b\w\.\w\.)\s+(?=[A-ZА-ЯЁĄĆĘŁŃÓŚŹŻ*])")
_EMPHASIS = re.compile(r"\W*(?:(?:very )?important|critical|remember|ważne|uwaga|важно)\W+", re.IGNORECASE)
_FIRM = re.compile(
    r"\W*(?:always|never|do not|don't|you (?:must|should (?:always|never|not)|may not)|under no circumstances"
    r"|(?:every|each|all) (?:\w+ ){1,3}must|zawsze|nigdy|nie wolno|musisz|nie \w+[aui]j"
    r"|всегда|никогда|нельзя|обязательно|(?:ты|вы) долж\w+|не \w+й(?:те)?)\b",
    re.IGNORECASE,
)
_MILD = re.compile(
    r"\W*(?:only|use|keep|avoid|cite|answer|reply|respond|write|be|ensure|make sure|include|quote|prefer|you should"
    r"|odpowiadaj|używaj|pisz|podawaj|unikaj|отвечай(?:те)?|используй(?:те)?|пиши(?:те)?|указывай(?:те)?) ",
    re.IGNORECASE,
)
# Out of its place, such a sentence points at nothing.
_REFERS = re.compile(r"\b(?:this|these|those|it|them|above|below|following|such|otherwise|instead)\b", re.IGNORECASE)
_CONDITION = re.compile(r"\b(?:if|when|unless|for|jeśli|jeżeli|gdy|если|когда|examples?|przykład|пример)\b", re.I)
_QUOTED = re.compile(r"<(/?)(?:[\w-]{0,20}example|document|context|source|tool_|function_)[\w-]{0,20}[^<>]{0,200}>|```")


def imperatives(message: Message) -> tuple[str, ...]:
    """The most emphatic first."""
    ranked: dict[str, int] = {}
    for sentence in _sentences(message.text):
        emphasis = _EMPHASIS.match(sentence)
        start = emphasis.end() if emphasis else 0
        firm = _FIRM.match(sentence, start)
        if (firm or _MILD.match(sentence, start)) and not _REFERS.search(sentence):
            ranked.setdefault(sentence, 0 if emphasis or (firm and firm[0].isupper()) else 1 if firm else 2)
    return tuple(sorted(ranked, key=ranked.__getitem__)[:_KEPT])


def _sentences(text: str) -> Iterator[str]:
    """Those that stand alone: not in an example or a quoted document, and not under or after a condition."""
    quoted = conditional = False
    for line in _WRAP.sub(" ", text).splitlines():
        marks = list(_QUOTED.finditer(line))
        for mark in marks:
            quoted = not quoted if mark[0] == "```" else not mark[1]
        bullet = _BULLET.match(line)
        if quoted or marks or not line.strip() or (bullet and conditional):
            continue
        body = " ".join(line[bullet.end() if bullet else 0 :].split())
        conditional = (body.endswith(":") or body.startswith("#")) and bool(_CONDITION.search(body))
        for sentence in _SENTENCE_BREAK.split(body):
            if " " in sentence and len(sentence) <= LONGEST_LINE and not sentence.endswith((":", "?", ",")):
                yield sentence
            if _CONDITION.match(sentence.lstrip("*")) or (":" in sentence and not _EMPHASIS.match(sentence)):
                break
