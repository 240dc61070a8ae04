"""Tells what a text only shows from what it says: code blocks, block quotes, examples and pasted documents."""

import re
from collections.abc import Iterator

from rotgauge.rules.grammar.spotting import Spotter
from rotgauge.rules.grammar.tokens import any_has, tokenise
from rotgauge.text.caching import short_cache

_LONGEST_SPEAKER = 4
_ANNOUNCING = ("material.example", "material.document", "material.handle", "material.report")
_MATERIAL = Spotter(frozenset({*_ANNOUNCING, "material.speaker"}))
BLOCK = "\x00"  # stands for a fenced block that was left out
FENCES = ("```", "~~~", '"""', "'''")
_FENCE_MARKS = "".join(FENCES)
_OPENERS = (*FENCES, '"')
TAG = re.compile(r"<(/?)([^\W\d][\w-]{0,40})(?:\s[^<>=\n]{1,40}=[^<>\n]{0,200})?>")


def own_lines(text: str) -> Iterator[tuple[int, str]]:
    """Lines outside fences, quotes and tags of material, with a section's tags on lines of their own."""
    closers = {match[2]: match.start() for match in TAG.finditer(text) if match[1]}
    unclosed: set[str] = set()
    start = line_end = 0
    while start < len(text):
        if start >= line_end:
            found = text.find("\n", start)
            line_end = found if found >= 0 else len(text)
        end = line_end
        tag = TAG.search(text, start, end) if closers else None
        while tag and (closers.get(tag[2], -1) < tag.start() or not _is_section(text, tag, start, end)):
            tag = TAG.search(text, tag.end(), end)
        if tag:
            if tag.start() > start:
                yield start, text[start : tag.start()]
            name = re.sub("[_-]", " ", tag[2])
            if not tag[1] and material_of(name):
                start = text.find(f"</{tag[2]}", tag.end()) + len(tag[2]) + 3
            else:
                yield tag.start(), tag[0]
                start = tag.end()
            continue
        line = text[start:end]
        bare = line.strip()
        closer = _closer(bare) if bare and (bare[0] in _FENCE_MARKS or bare[-1] in _FENCE_MARKS) else None
        closed = text.find(closer, end) if closer and closer not in unclosed else -1
        if closer and closed >= 0:
            if not line.lstrip().startswith(closer):
                yield start, line[: line.rfind(closer)]
            yield end, BLOCK
            yield end, ""
            start = closed + len(closer)
            continue
        if closer:
            unclosed.add(closer)
        if bare[:1] != ">":
            yield start, line
        start = end + 1


def _is_section(text: str, tag: re.Match[str], start: int, end: int) -> bool:
    """A tag in the middle of a sentence is spoken of, unless it wraps material."""
    before, after = text[max(start, tag.start() - 8) : tag.start()], text[tag.end() : min(end, tag.end() + 8)]
    if not before.strip() or (not after.strip() and bool(tag[1])):
        return True
    return before.rstrip().endswith((":", ".", "?", ">")) and bool(material_of(re.sub("[_-]", " ", tag[2])))


def _closer(line: str) -> str | None:
    """The mark that ends the block which this line opens."""
    if not line.startswith(_OPENERS) and not line.endswith(FENCES):
        return None
    for fence in FENCES:
        if fence in line and line.count(fence) == 1 and (line.startswith(fence) or line.endswith(fence)):
            return fence
    return '"' if line.startswith('"') and line.count('"') == 1 else None


@short_cache(1024)
def material_of(title: str) -> str | None:
    """`example` or `document`, if this heading, tag name or lead-in announces one."""
    found = _MATERIAL.tags_in(title)
    if found.isdisjoint(_ANNOUNCING) and not ("material.speaker" in found and len(title.split()) <= _LONGEST_SPEAKER):
        return None
    words = [token for token in tokenise(title)[1] if not token.has("mark", "number", "symbol")]
    if not words:
        return None
    if words[-1].has("material.example") or (len(words) <= 4 and any_has(words, "material.example")):
        return "example"
    if len(words) <= 2 and words[-1].has("material.document") and not any_has(words, "verb", "format"):
        return "document"
    if len(words) == 1 and words[0].has("material.speaker"):
        return "example"
    if any_has(words, "material.handle") and any_has(words[-4:], "material.document", "pointer"):
        return None if any_has(words[-3:], "generic") and not words[-1].has("material") else "document"
    return "document" if words[-1].has("material.report") else None
