"""Tells what format a text is in. Each test gives True, False, or None when it cannot say."""

import json
import re
from collections.abc import Callable
from xml.parsers import expat

from rotgauge.text import unicode

_TABLE_RULE = re.compile(r"^[ \t]{0,8}\|? ?:?-++:? ?\|[-|: \r]*+$|^\+[-=]{2,}+\+|<table\b|[┌╔]", re.MULTILINE)
_HTML_TAG = re.compile(r"</[a-z][a-z0-9]{0,12}>|<(?:br|hr|img)\b", re.IGNORECASE)
_COLUMNS = re.compile(r"\S(?: {2,}+|\t| ?\| ?|[;,])\S")
_YAML_LINE = re.compile(r"""(?:- |-$|#|---|\.\.\.|(?:"[^"]{1,80}"|'[^']{1,80}'|[^\s:*`][^:]{0,60}):(?: |$))""")
# Dashes and numbers make lists in plain text too, so they are not here.
_MARKUP = {
    "a code fence": re.compile(r"^ {0,8}```", re.MULTILINE),
    "a heading": re.compile(r"^#{2,6} \w|\A# \w", re.MULTILINE),
    "bold text": re.compile(r"(?<![\w*])\*\*[^\s*][^*\n]{0,200}+(?<=\S)\*\*"),
    "a link": re.compile(r"\[[^\[\]\n]{1,200}+\]\(https?:"),
    "a table": re.compile(r"^ {0,8}\|? ?:?-{3,}+:? ?\|", re.MULTILINE),
}


def is_json(text: str) -> bool | None:
    try:
        json.loads(text, parse_int=str, strict=False)
    except RecursionError:
        return None
    except ValueError:
        lines = [line for line in text.split("\n") if line.strip()]
        return None if len(lines) > 1 and all(line.startswith("{") and is_json(line) for line in lines) else False
    return True if text.startswith(("{", "[")) else None


def is_xml(text: str) -> bool | None:
    if not text.startswith("<") or not text.endswith(">"):
        return False
    if "<!DOCTYPE" in text:
        return None  # its entities could expand without bound
    body = text.partition("?>")[2] if text.startswith("<?xml") else text
    try:
        # Prompts ask for sibling elements as often as for one root.
        expat.ParserCreate().Parse(unicode.encode(f"<reply>{body}</reply>"), True)
    except expat.ExpatError as error:
        # Agents read tags with patterns, and a bare "&" or "<" inside does not trouble them.
        return None if error.code == expat.errors.codes[expat.errors.XML_ERROR_INVALID_TOKEN] else False
    return True


def is_yaml(text: str) -> bool | None:
    """By the shape of its outer lines, since a parser accepts almost any prose as one long string."""
    if text.startswith(("{", "[")):
        return None
    outer = [line for line in text.split("\n") if line.strip() and not line.startswith((" ", "\t"))]
    return bool(outer) and all(_YAML_LINE.match(line) for line in outer)


def is_csv(text: str) -> bool | None:
    rows = [line for line in text.split("\n") if line.strip()]
    for mark in ",;\t":
        widths = {"".join(row.split('"')[::2]).count(mark) for row in rows}
        if len(rows) > 1 and len(widths) == 1 and 0 not in widths:
            return True
    # One row, one column and a field of several lines can all be CSV, but do not end as a sentence does.
    return False if text.count('"') < 2 and any(row.rstrip().endswith((".", ":", "!")) for row in rows) else None


def is_html(text: str) -> bool | None:
    if not _HTML_TAG.search(text):
        return False
    return True if text.startswith("<") and text.endswith(">") else None


def has_table(text: str) -> bool | None:
    if _TABLE_RULE.search(text):
        return True
    return None if sum(1 for line in text.split("\n") if _COLUMNS.search(line)) > 1 else False


def markdown_in(text: str) -> str | None:
    """The first sort of markup that the text has."""
    return next((name for name, pattern in _MARKUP.items() if pattern.search(text)), None)


PARSERS: dict[str, Callable[[str], bool | None]] = {
    "json": is_json,
    "xml": is_xml,
    "yaml": is_yaml,
    "csv": is_csv,
    "html": is_html,
}
