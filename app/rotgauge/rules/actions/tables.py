"""Converts between a rule about actions and the TOML table that declares it."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec

from rotgauge.model.action_rules import ACTION, REPLY_SHAPE, ActionRule, Match, ReplyForm, ReplyShape
from rotgauge.model.actions import Op
from rotgauge.rules.actions.matching import path_spec
from rotgauge.settings import nearest

FORM_KEYS = (*ActionRule.__struct_fields__, "reply")
_MATCH_KEYS = Match.__struct_encode_fields__
_SWITCHES = ("confirmed", "same_path", "any_order")
_OPS = [op.value for op in Op if op is not Op.UNKNOWN]
_FORMS = "Write never, or when with one of must, before, after and confirmed."


def constraint_of(table: Mapping[str, Any]) -> tuple[str, ActionRule | ReplyShape]:
    """The rule's kind and constraint. Raises `ValueError` with the cause."""
    _refuse_unknown(table, FORM_KEYS, "A rule about actions")
    if "reply" in table:
        if len(table) > 1 or table["reply"] not in list(ReplyForm):
            raise ValueError(f"reply stands alone, and is one of: {', '.join(ReplyForm)}.")
        return REPLY_SHAPE, ReplyShape(ReplyForm(table["reply"]))
    for key in _SWITCHES:
        if not isinstance(table.get(key, False), bool):
            raise ValueError(f"{key} must be true or false.")
    given = {key for key in table if table[key] is not False}
    demands = given & {"must", "before", "after", "confirmed"}
    if "never" in given and given != {"never"}:
        raise ValueError(f"never cannot stand beside {min(given - {'never'})}. {_FORMS}")
    if "never" not in given and ("when" not in given or len(demands) != 1):
        slip = "when is missing." if "when" not in given else f"it has {' and '.join(sorted(demands)) or 'no demand'}."
        raise ValueError(f"{slip} {_FORMS}")
    if "before" not in given and (extra := given & {"since", "same_path"}):
        raise ValueError(f"{min(extra)} goes only with before.")
    if "any_order" in given and "after" not in given:
        raise ValueError("any_order goes only with after.")
    fields: dict[str, Any] = {key: table[key] if key in _SWITCHES else matches_of(key, table[key]) for key in given}
    return ACTION, ActionRule(**fields)


def matches_of(place: str, value: Any) -> tuple[Match, ...]:
    """One match or a list of them. `place` names the key in messages."""
    listed = value if isinstance(value, list) else [value]
    if not listed or not all(isinstance(own, Mapping) and own for own in listed):
        raise ValueError(f'{place} must be a match, as {{ command = "pip install" }}, or a list of matches.')
    return tuple(_match(place, {key.replace("-", "_"): own[key] for key in own}) for own in listed)


def table_of(constraint: ActionRule | ReplyShape) -> dict[str, Any]:
    """The table that `constraint_of` reads back to the same constraint."""
    table: dict[str, Any] = _unlisted(msgspec.to_builtins(constraint))
    return table


def _unlisted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: json.loads(own) if key == "arguments" else _unlisted(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return _unlisted(value[0]) if len(value) == 1 else [_unlisted(own) for own in value]
    return value


def _match(place: str, table: dict[str, Any]) -> Match:
    _refuse_unknown(table, _MATCH_KEYS, "A match", f" in {place}")
    fields: dict[str, Any] = {}
    for key, value in table.items():
        if key == "except":
            fields["exceptions"] = matches_of(f"{place}.except", value)
            continue
        try:
            fields[key] = _schema(value) if key == "arguments" else _strings(key, value)
        except ValueError as error:
            raise ValueError(f"{place}.{key}: {error}") from None
    is_command, ops = fields.keys() & {"command", "command_regex"}, set(fields.get("op", Op))
    if (is_command and Op.RUN not in ops) or ("path" in fields and (is_command or ops <= {Op.RUN, Op.CALL})):
        raise ValueError(f"{place} can never match: a command is one action, and a file that it changes is another.")
    if "arguments" in fields and fields.keys() - {"arguments", "tool", "exceptions"}:
        raise ValueError(f"{place} can never match: arguments are a call's, and go only with tool.")
    return Match(**fields)


def _strings(key: str, value: Any) -> tuple[str, ...]:
    values = tuple(value) if isinstance(value, list) else (value,)
    if not values or not all(isinstance(own, str) and own.strip() for own in values):
        raise ValueError("expected text, or a list of texts")
    for own in values:
        if key == "op" and own not in _OPS:
            raise ValueError(f"{own} is unknown. Did you mean {nearest(own, _OPS)}? Choose from: {', '.join(_OPS)}")
        if key == "command" and {"&&", "||", "|", ";", ">"}.intersection(own.split()):
            raise ValueError("expected one command, and not a chain. List each, or use command_regex")
        if key.endswith("_regex"):
            from rotgauge.text.timed_regex import compiled

            compiled(own)
    if key == "path":
        path_spec(values)
    return tuple(map(Op, values)) if key == "op" else values


def _schema(value: Any) -> str:
    from rotgauge.text.timed_schema import validator

    text = json.dumps(value, default=str, sort_keys=True)
    validator(text)
    return text


def _refuse_unknown(table: Mapping[str, Any], keys: tuple[str, ...], what: str, place: str = "") -> None:
    for key in table:
        if key not in keys:
            raise ValueError(
                f"unknown key {key}{place}. Did you mean {nearest(key, keys)}? {what} takes: {', '.join(keys)}."
            )
