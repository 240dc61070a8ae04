"""Writes rules as the `[rules.NAME]` tables that declare them, for `rotgauge rules --emit`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec
import tomli_w

from rotgauge.model.action_rules import ActionRule, ReplyShape
from rotgauge.model.rules import Boundary, Rule
from rotgauge.rules.actions.tables import table_of
from rotgauge.rules.declared.tables import rules_of
from rotgauge.text.words import word_list, words_in

_NAME_WORDS = 5


def as_toml(rules: Iterable[Rule]) -> str:
    """Each table is loaded back before it is written, so it gives the same rule, with the same id."""
    distinct = {rule.id: rule for rule in rules}
    names: set[str] = set()
    tables = []
    for rule in distinct.values():
        table = next(
            (own for own in _candidates(rule) if rule.id in (ids := _ids(own)) and ids <= distinct.keys()), None
        )
        if table is None:
            tables.append(f"# No table can declare this rule: {' '.join(rule.text.split())}\n")
            continue
        stem = rule.name or "-".join([w for w in words_in(rule.text) if w not in word_list("stop_words")][:_NAME_WORDS])
        name = next(
            own for n in range(len(names) + 1) if (own := f"{stem or 'rule'}{f'-{n + 1}' if n else ''}") not in names
        )
        names.add(name)
        header = tomli_w.dumps({"rules": {name: {}}})
        tables.append(header + "".join(f"{key} = {_inline(value)}\n" for key, value in table.items()))
    return "\n".join(tables)


def _candidates(rule: Rule) -> Iterator[dict[str, Any]]:
    """Keys say more exactly than a sentence what is tested, so they are tried first."""
    text = {"text": rule.text} if rule.worded else {}
    match rule.constraint:
        case ActionRule() | ReplyShape():
            yield {**text, **table_of(rule.constraint), **({"waivable": True} if rule.waivable else {})}
        case Boundary(templates=templates, forbidden=forbidden):
            yield {
                **text,
                "kind": rule.kind,
                "phrases": ["<name>".join(own) for own in templates],
                "forbidden": forbidden,
            }
        case constraint:
            fields = msgspec.to_builtins(constraint)
            yield {**text, "kind": rule.kind, **{key: value for key, value in fields.items() if value is not None}}
    yield text


def _ids(table: dict[str, Any]) -> set[int]:
    with suppress(ValueError):
        return {rule.id for rule in rules_of("", msgspec.json.decode(msgspec.json.encode(table)))}
    return set()


def _inline(value: Any) -> str:
    """On one line, as people write a match. tomli-w would give each its own section."""
    if isinstance(value, dict):
        keys = (tomli_w.dumps({key: 0}).removesuffix("0\n") for key in value)
        return "{ " + ", ".join(key + _inline(own) for key, own in zip(keys, value.values(), strict=True)) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").rstrip("\n")
