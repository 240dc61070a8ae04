"""Finds the material in a prompt that gives no orders: code, quotations, examples and pasted documents."""

import re

from rotgauge.rules.grammar.tokens import any_has, tokenise
from rotgauge.text.caching import short_cache
from rotgauge.text.markdown import TAG, Block, BlockKind, blocks

_FENCE = r"```|~~~|\"\"\"|'''"
# A tag, a fence that starts or ends its line, or a quotation mark that starts a line and is not closed on it.
_OPENER = re.compile(
    rf'{TAG.pattern}|^[ \t]*+(?P<leading>{_FENCE}|")(?!.*(?P=leading))|(?P<trailing>{_FENCE})(?=[ \r]*+$)', re.MULTILINE
)
# A search for the marks alone skips over words far faster than the whole pattern does.
_MARK = re.compile(r"""<|`(?=``)|~(?=~~)|"(?:(?="")|(?<!\S.")(?<!\S"))|'(?='')""")
_MARKDOWN_FENCES = ("```", "~~~")
_BLANK = "\n>.{}\n\n"


def blanked(text: str) -> str:
    """The text, in which what triple quotes or a tag such as `<document>` enclose is an empty quote of equal length."""
    parts: list[str] = []
    unclosed: set[str] = set()
    done = at = 0
    while mark := _MARK.search(text, at):
        if not (opener := _OPENER.match(text, _indent_start(mark)) or _OPENER.match(text, mark.start())):
            at = mark.end()
            continue
        at, closer = opener.end(), _closer_of(opener)
        closed = text.find(closer, at) if closer and closer not in unclosed else -1
        if closed < 0:
            unclosed.add(closer)
            if opener["leading"] in _MARKDOWN_FENCES:  # it would hide the rest of the text
                parts += text[done : opener.start()], " " * len(opener[0])
                done = at
            continue
        at, start = closed + len(closer), opener.start()
        if opener["leading"] not in _MARKDOWN_FENCES and at - start >= len(_BLANK):
            parts += text[done:start], _BLANK.format(" " * (at - start - len(_BLANK.format(""))))
            done = at
    return "".join(parts) + text[done:]


def prose_blocks(text: str) -> list[Block]:
    """Its blocks that are neither code nor quoted."""
    return [block for block in blocks(blanked(text)) if block.kind not in (BlockKind.CODE, BlockKind.QUOTE)]


def _indent_start(mark: re.Match[str]) -> int:
    """Where the blanks before the mark begin."""
    at = mark.start()
    while at and mark.string[at - 1] in " \t":
        at -= 1
    return at


def _closer_of(opener: re.Match[str]) -> str:
    """The mark that ends the material which this opens, if it opens any."""
    text, start = opener.string, opener.start()
    if fence := opener["leading"] or opener["trailing"]:
        return "" if fence in text[text.rfind("\n", 0, start) + 1 : start] else fence
    # A tag in the middle of a sentence is only spoken of.
    before = text[max(start - 8, 0) : start].rpartition("\n")[2].strip()
    is_material = not opener[1] and before[-1:] in ":.?>" and material_of(re.sub("[_-]", " ", opener[2]))
    return f"</{opener[2]}>" if is_material else ""


@short_cache(1024)
def material_of(title: str) -> str | None:
    """`example` or `document`, if this heading, tag name or lead-in announces one."""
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
