"""Turns a `[rules.NAME]` table into rules, or says what is wrong with it."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args, get_origin

import msgspec
from msgspec import inspect

from rotgauge.model.hashing import combine
from rotgauge.model.rules import UNTESTED_KINDS, Boundary, Constraint, Layer, Origin, Reader, Rule
from rotgauge.rules.actions.tables import FORM_KEYS, constraint_of
from rotgauge.rules.declared.files import rulebook_of, rules_in_file
from rotgauge.rules.declared.values import boundary_of, vetted
from rotgauge.rules.describing import describe
from rotgauge.rules.kinds.base import RuleKind
from rotgauge.rules.kinds.wording.constraints import ToolUse
from rotgauge.rules.registry import BY_NAME
from rotgauge.settings import Settings, nearest

_KIND_OF_KEY = {"regex": "regex", "json_schema": "json-schema"}
_KEYS = ["text", "kind", "waivable", *_KIND_OF_KEY, *FORM_KEYS]


def faults_in(settings: Settings) -> Iterator[tuple[tuple[str, ...], str]]:
    """The path and the fault of each declared rule that cannot be used."""
    tables = {("rules",): settings.rules} | {("agents", n, "rules"): a.rules for n, a in settings.agents.items()}
    for agent, owner in ((), settings), *((("agents", name), own) for name, own in settings.agents.items()):
        for file in owner.rule_files:
            try:
                rules_in_file(file)
            except ValueError as error:
                yield (*agent, "rule_files"), str(error)
    for path, declared in tables.items():
        for name, table in declared.items():
            try:
                rules_of(name, table)
            except ValueError as error:
                yield (*path, name), str(error).removesuffix(".") + "." * (not str(error).endswith("?"))


def rules_of(name: str, table: Mapping[str, Any] | str | bool) -> list[Rule]:
    """Raises `ValueError`. One sentence can give several rules."""
    if table is False:
        return []
    if not isinstance(table, str | Mapping):
        raise ValueError("expected a sentence, a table, or false to turn the rule off.")
    fields = {"text": table} if isinstance(table, str) else {key.replace("-", "_"): table[key] for key in table}
    text = fields.pop("text", None)
    if text is not None and not (isinstance(text, str) and text.strip()):
        raise ValueError("text must be a sentence.")
    waivable = fields.pop("waivable", False)
    if not isinstance(waivable, bool):
        raise ValueError("waivable must be true or false.")
    demands = [_typed(fields)] if fields or text is None else _read(text)
    return [
        Rule(
            id=combine(kind, repr(constraint)),
            kind=kind,
            text=text.strip() if text else describe(kind, constraint),
            layer=Layer.DECLARED,
            origin=Origin.DECLARED,
            reader=Reader.DECLARED,
            item=None,
            position=0,
            constraint=constraint,
            name=name,
            stated=False,
            waivable=waivable,
            worded=text is not None,
        )
        for kind, constraint in demands
    ]


def _read(text: str) -> list[tuple[str, Constraint]]:
    book = rulebook_of(text, has_tools=False)
    if book.conflicts:
        raise ValueError("its text conflicts with itself.")
    demands = [(rule.kind, rule.constraint) for rule in book.rules if rule.constraint and rule.is_tested]
    # "Never call delete_user" is about the tool, and does not also ban its name from code.
    tools = {(own.name,) for _, own in demands if isinstance(own, ToolUse)}
    demands = [(kind, own) for kind, own in demands if not any(ban.code in tools for ban in getattr(own, "never", ()))]
    if not demands:
        is_hedged = any(rule.conditional and rule.kind not in UNTESTED_KINDS for rule in book.rules)
        why = "has a condition or an exception" if is_hedged else "holds nothing testable"
        raise ValueError(
            f'its text {why}. Word it as "Always answer in Polish.", '
            "or add regex, json_schema, kind, never or when beside it."
        )
    return demands


def _typed(fields: dict[str, Any]) -> tuple[str, Constraint]:
    if "kind" not in fields and not fields.keys().isdisjoint(FORM_KEYS):
        return constraint_of(fields)
    name = fields.pop("kind", None) or next((kind for key, kind in _KIND_OF_KEY.items() if key in fields), None)
    if name is None:
        unknown = next((key for key in fields if key != "forbidden"), None)
        slip = f"unknown key {unknown}. Did you mean {nearest(unknown, _KEYS)}? " if unknown else ""
        raise ValueError(f"{slip}A rule needs text, regex, json_schema, kind, never or when.")
    kinds = sorted(BY_NAME.keys() - UNTESTED_KINDS)
    name = str(name).strip().lower().replace("_", "-")
    if name not in kinds:
        slip = "is never tested on a reply." if name in BY_NAME else f"is unknown. Did you mean {nearest(name, kinds)}?"
        raise ValueError(f"kind {name} {slip} Choose from: {', '.join(kinds)}.")
    shape = _constraint_type(BY_NAME[name])
    if shape is Boundary:
        return name, boundary_of(name == "ends-with", fields)
    info = inspect.type_info(shape)
    assert isinstance(info, inspect.StructType)
    free = {field.name: field for field in info.fields}
    takes = f"A {name} rule takes: {', '.join(free)}."
    for key in fields:
        if key not in free:
            raise ValueError(f"unknown key {key}. Did you mean {nearest(key, [*free, 'text'])}? {takes}")
    if missing := [key for key, field in free.items() if field.required and key not in fields]:
        raise ValueError(f"{missing[0]} is missing. {takes}")
    if "json_schema" in fields:
        fields["json_schema"] = _schema_text(fields["json_schema"])
    values = {key: _shaped(key, value, free[key].type) for key, value in fields.items()}
    try:
        return name, vetted(msgspec.convert(values, shape, strict=False))
    except msgspec.ValidationError as error:
        raise ValueError(f"bad value: {str(error).replace('`$.', '`').replace('`', '')}.") from None


def _constraint_type(kind: RuleKind[Any]) -> type[Constraint]:
    """The type that the kind was built with, or else the `C` of its `RuleKind[C]`."""
    given: type[Constraint] | None = getattr(kind, "constraint", None)
    if given is not None:
        return given
    bases = (base for parent in type(kind).__mro__ for base in vars(parent).get("__orig_bases__", ()))
    return next(arg for base in bases if get_origin(base) for arg in get_args(base) if isinstance(arg, type))


def _shaped(key: str, value: Any, wanted: inspect.Type) -> Any:
    """Lets one value stand for a list of one, and names the nearest of a set of choices."""
    if isinstance(wanted, inspect.VarTupleType):
        return [_shaped(key, item, wanted.item_type) for item in (value if isinstance(value, list) else [value])]
    if isinstance(wanted, inspect.EnumType | inspect.LiteralType):
        values = wanted.values if isinstance(wanted, inspect.LiteralType) else [member.value for member in wanted.cls]
        if value not in values:
            choices = [str(choice) for choice in values]
            guess = nearest(str(value), choices)
            raise ValueError(f"bad value for {key}. Did you mean {guess}? Choose from: {', '.join(choices)}.")
    return value


def _schema_text(value: Any) -> str:
    try:
        if isinstance(value, str) and not value.lstrip().startswith("{"):
            value = json.loads(Path(value).expanduser().read_bytes())
        return json.dumps(json.loads(value) if isinstance(value, str) else value, default=str)
    except OSError as error:
        raise ValueError(f"cannot read {value}: {error.strerror}.") from None
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"json_schema is not valid JSON: {error}.") from None
