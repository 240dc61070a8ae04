"""Tells the tool output that an agent pasted into a user's message from the user's own words.

The blocks always add up to the original text, labels and tags included, so that token counts stay exact.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from rotgauge.catalogue.phrases import any_of
from rotgauge.model.context import Block, Kind
from rotgauge.text import scanning
from rotgauge.wire import records

# A user's own words before or after a result are short. Anything longer is part of a document.
_ASIDE = 1000

# Searched in a lower-case copy, without boundaries, so that the regex engine can skip to a first letter.
_LABEL = re.compile(
    rf"{any_of('result_label')}(?: {any_of('result_of')})?"
    r"(?: ?[\[(`'\"](?P<name>[^\n\])`'\"]{1,80})[\])`'\"]| #?(?P<word>[\w.-]{1,60}))?"
    r"(?:\]:?|\*{0,2} ?:\*{0,2})"
)
_EVERYDAY = re.compile(any_of("everyday_label"))
_NAMED_RESULT = re.compile(r"\s*\[(?P<name>\w{1,60})(?: [^\n]{0,300}?)?\] Result:")
_OPENING = re.compile(r"\s*+(?:Call id: \S++\s++)?[#*\[ ]*+")
_DATA = re.compile(r"\s*+(?:```\w*\s*)?(?:[\[{]\s*[\[{\"']|[\w.-]{1,40}=)")
_ACTION = re.compile(rf"^{any_of('action_label')}:", re.MULTILINE)
_THOUGHT = re.compile(rf"\n{any_of('thought_label')}:")
_REQUEST = re.compile(rf" *{any_of('please')}\b[^\n]*", re.IGNORECASE)
_QUESTION_LABEL = re.compile(rf"(?<=\s){any_of('question_label')}:")
_SENTENCE_END = re.compile(r"[.;|\]})]\s+(?=[^\W\d_])|\n")
_STOP = re.compile(r"\.\s++|\n\s*+")
_WORDS = re.compile(r"[\s*#-]*+[^\W\d_].*?(?:[^\W\d_] [^\W\d_]|\?)", re.DOTALL)

_TAG = re.compile(rf"<({any_of('result_tag')})(?=[\s>])([^<>]{{0,300}})>", re.IGNORECASE)
_TAG_NAME = re.compile(r"""\b(?:name|tool)=["']([\w.-]{1,80})""")
_SHELL_PROMPT = re.compile(r"\n(?:bash-[\d.]*|[\w.-]+@[\w.-]+:\S*)[$#]\s*\Z")
_TASK_HEADING = re.compile(r"^(?:task|instructions|issue):", re.IGNORECASE | re.MULTILINE)


class _Result(NamedTuple):
    start: int
    end: int
    name: str | None = None


def separate(blocks: Iterable[Block]) -> Iterator[Block]:
    """A user's blocks, with the pasted results cut out of their text."""
    announced: Block | None = None
    for block in blocks:
        if block.kind is not Kind.TEXT or block.call_id:
            announced = None
            yield block
        elif announced:  # some clients send the label and the output as two parts
            yield Block(Kind.TOOL_RESULT, block.text, announced.name, pasted=True)
            announced = None
        else:
            found = list(_split(block.text))
            yield from found
            label = block.text.strip()
            if found[0].pasted and len(label) < _ASIDE and "\n" not in label and label.endswith(":"):
                announced = found[0]


def _split(text: str) -> Iterator[Block]:
    found = [*_tagged(text), *_labelled(text), *_terminal(text)]
    if not any(result.end - result.start == len(text) for result in found):
        found += (_Result(*run) for run in records.runs(text))
    at = 0
    for start, end, name in _joined(text, found):
        if text[at:start].strip():
            yield Block(Kind.TEXT, text[at:start])
            at = start
        if len(text) - end < _ASIDE and not text[end:].strip():
            end = len(text)
        yield Block(Kind.TOOL_RESULT, text[at:end], name, pasted=True)
        at = end
    if at < len(text) or not text:
        yield Block(Kind.TEXT, text[at:])


def _joined(text: str, found: list[_Result]) -> list[_Result]:
    """Neighbours become one, since every later turn walks the blocks."""
    joined: list[_Result] = []
    for result in sorted(found, key=lambda result: (result.start, -result.end)):
        if joined and not text[joined[-1].end : result.start].strip(" \t\r\n,;|"):
            last = joined[-1]
            name = last.name if result.end <= last.end or result.name == last.name else None
            joined[-1] = _Result(last.start, max(last.end, result.end), name)
        else:
            joined.append(result)
    return joined


def _tagged(text: str) -> Iterator[_Result]:
    unclosed: set[str] = set()
    at = 0
    while tag := scanning.search(_TAG, text, at):
        at = tag.end()
        # Prompts use these too. After an exit code they are a command's.
        before = text[max(0, tag.start() - 40) : tag.start()]
        if tag[1].lower() in ("output", "warning") and "</returncode>" not in before:
            continue
        end = -1 if tag[1].lower() in unclosed else text.find(f"</{tag[1]}>", at)
        if end < 0:
            unclosed.add(tag[1].lower())
            continue
        at = end + len(tag[1]) + 3
        name = _TAG_NAME.search(tag[2])
        yield _Result(tag.start(), at, name[1] if name else None)


def _terminal(text: str) -> Iterator[_Result]:
    """A shell's screen ends in its prompt. So does the task that some agents open with."""
    if _SHELL_PROMPT.search(text[-200:]) and not _TASK_HEADING.search(text):
        yield _Result(0, len(text))


def _labelled(text: str) -> Iterator[_Result]:
    labels = list(_labels(text))
    if not labels:
        return
    # Deep in a long text a label is more likely an example, and must not swallow what follows its paragraph.
    in_document = labels[0].start > _ASIDE
    for label, following in zip(labels, [*labels[1:], None], strict=True):
        start, end = label.start, following.start if following else len(text)
        if request := _REQUEST.match(text, label.end, end):  # the harness speaks first, and the page comes after
            start = request.end()
        elif in_document and (gap := text.find("\n\n", label.end + 2, end)) >= 0:
            end = gap
        elif label.start and (thought := _THOUGHT.search(text, label.end, end)):
            end = thought.start()
        elif not following:
            end = _like_the_others(text, labels) or _before_question(text, label.end, one_of_many=len(labels) > 2)
        if text[start:end].strip():
            yield _Result(start, end, label.name)


def _labels(text: str) -> Iterator[_Result]:
    if named := _NAMED_RESULT.match(text):
        yield _Result(0, named.end(), named["name"])
        return
    lower = scanning.lowered(text)
    matches = [m for m in scanning.matches(_LABEL, lower) if not lower[m.start() - 1 : m.start()].isalnum()]
    opening = _OPENING.match(text)
    for index, match in enumerate(matches):
        start, end = match.span()
        before = text[max(0, start - 8) : start]
        lead = before.rstrip("#*[- \t")
        starts_line = lead.endswith("\n")
        neighbours = matches[max(0, index - 1) : index + 2]
        crowded = len(neighbours) > 1 and lower.find("\n", neighbours[0].start(), neighbours[-1].start()) < 0
        if opening and start == opening.end():
            start = 0
        elif _DATA.match(text, end) or ((crowded or starts_line) and _means_a_tool(lower, match, len(matches))):
            start -= len(before[len(lead) :].lstrip())
        else:
            continue
        group = "name" if match["name"] else "word"
        name = text[match.start(group) : match.end(group)]
        yield _Result(start, end, name if name.replace("-", "_").replace(".", "_").isidentifier() else None)


def _means_a_tool(lower: str, label: re.Match[str], labels: int) -> bool:
    if labels >= records.MIN_RECORDS:
        return True
    if lower.endswith(("  ", "\t"), 0, label.start()) and "_" in label[0]:  # a field in source code
        return False
    if not _EVERYDAY.match(label[0]):
        return True
    return bool(_ACTION.search(lower, max(0, label.start() - 300), label.start()))


def _like_the_others(text: str, labels: list[_Result]) -> int | None:
    """Where the last of many results ends, if those before it all have the same number of lines and sentences."""
    if len(labels) < records.MIN_RECORDS or len(text) - labels[-1].end > _ASIDE:
        return None
    counts = {len(_STOP.findall(text, one.end, after.start)) for one, after in pairwise(labels[-records.MIN_RECORDS :])}
    count = counts.pop()
    stops = [stop.end() for stop in _STOP.finditer(text, labels[-1].end)]
    if counts or not 0 < count <= len(stops):
        return None
    return stops[count - 1] if _WORDS.match(text, stops[count - 1]) else None


def _before_question(text: str, start: int, one_of_many: bool) -> int:
    """Where the last result ends. In doubt it runs to the end, so that a tool's text never passes for the user's."""
    end = len(text)
    tail = max(start, end - _ASIDE)
    if label := _QUESTION_LABEL.search(text, max(tail, start + 2)):
        return label.start()
    data = records.data_end(text, start, end)
    # A line or two of key=value may be the start of any file, so its end proves nothing.
    if data is not None and data >= tail and (one_of_many or text[data - 1] in "]}" or data - start > _ASIDE):
        return data if _WORDS.match(text, data) else end
    stop = len(text.rstrip())
    paragraph = text.rfind("\n\n", max(tail, start + 2), stop)
    if paragraph >= 0 and text.find("\n", paragraph + 2, stop) < 0 and (one_of_many or text[stop - 1] == "?"):
        return paragraph
    if one_of_many and (mark := text.rfind("?", tail)) >= 0:
        return max((match.end() for match in _SENTENCE_END.finditer(text, tail, mark)), default=end)
    return end
