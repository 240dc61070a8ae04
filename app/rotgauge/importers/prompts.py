"""Imports a text or Markdown file as a request that has only that system prompt."""

import re
from collections.abc import Iterator

from rotgauge.catalogue.clients import as_rule_file, is_rule_file
from rotgauge.importers.importer import Exchange, Notice, Notify
from rotgauge.model.call import Call
from rotgauge.model.context import Api
from rotgauge.text import unicode
from rotgauge.text.ansi import strip_ansi

_JSON_NAME = re.compile(r"\.(json|jsonl|ndjson|har)(\.gz)?$", re.IGNORECASE)
# A prompt may begin with "[Role]" or "{{name}}".
_JSON_START = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*(\{|\[\s*\{|\]|$))')
_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")


def is_prompt(name: str, start: str) -> bool:
    return not (_JSON_NAME.search(name) or _JSON_START.match(start))


def read(text: str, label: str, notify: Notify) -> Iterator[Exchange]:
    text = strip_ansi(text)
    if bad := _NOT_TEXT.search(text):
        line = text.count("\n", 0, bad.start()) + 1
        cause = (
            "it holds a NUL, so is not text." if bad[0] == "\0" else "the text is not UTF-8. Save the file as UTF-8."
        )
        notify(Notice(f"{label}:{line}", cause))
    elif not text.strip():
        notify(Notice(label, "it is empty."))
    else:
        text = as_rule_file(text) if is_rule_file(label) else text
        body = unicode.encode_json({"messages": [{"role": "system", "content": text}]})
        yield Exchange(Call(api=Api.CHAT, body=body, source=label))
