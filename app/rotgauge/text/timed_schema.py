"""Validates a value against a user's JSON Schema, within a time limit and without the network."""

import json
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from rotgauge.text.timed_regex import compiled, matches

SECONDS = 0.25
_DATA = ("const", "enum", "default", "examples")
_BY_NAME = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_deadline: ContextVar[float] = ContextVar("deadline")


def fault_in(value: Any, schema: str) -> str | None:
    """Names the place in the schema, since a place in the value is text from the reply. Raises `TimeoutError`."""
    checker = validator(schema)
    _deadline.set(time.thread_time() + SECONDS)
    error = next(checker.iter_errors(value), None)
    return None if error is None else "it fails the schema at #/" + "/".join(map(str, error.absolute_schema_path))


@lru_cache(256)
def validator(text: str) -> Any:
    """Raises `ValueError` for a schema that cannot be used."""
    schema = json.loads(text)
    if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
        raise ValueError("not a valid JSON Schema: expected an object")
    draft: Any = validators.validator_for(schema, Draft202012Validator)
    try:
        draft.check_schema(schema, format_checker=None)
    except SchemaError as error:
        place = "/".join(map(str, error.absolute_path))
        raise ValueError(f"not a valid JSON Schema at #/{place}: {error.message}") from None
    parts = list(_parts(schema))
    if any("patternProperties" in part for part in parts) and any("unevaluatedProperties" in part for part in parts):
        raise ValueError("patternProperties cannot be timed beside unevaluatedProperties. Use additionalProperties")
    for part in parts:
        # On meeting this, the library would go back to its own keywords, which have no time limit.
        part.pop("$schema", None)
        for pattern in filter(None, (part.get("pattern"), *part.get("patternProperties", ()))):
            compiled(pattern)
        for reference in filter(None, (part.get("$ref"), part.get("$dynamicRef"))):
            _resolve(reference, schema)
    ours = {"pattern": _pattern, "patternProperties": _by_pattern, "additionalProperties": _additional}
    keywords = {name: _timed(keyword) for name, keyword in (draft.VALIDATORS | ours).items()}
    # The default registry would fetch a remote reference.
    return validators.extend(draft, keywords)(schema, registry=Registry())  # type: ignore[no-untyped-call]


def _parts(schema: Any) -> Iterator[dict[str, Any]]:
    if isinstance(schema, list):
        for item in schema:
            yield from _parts(item)
    elif isinstance(schema, dict):
        yield schema
        for key, value in schema.items():
            if key not in _DATA:
                yield from _parts(list(value.values()) if key in _BY_NAME and isinstance(value, dict) else value)


def _resolve(reference: str, schema: dict[str, Any]) -> None:
    try:
        Registry().resolver_with_root(DRAFT202012.create_resource(schema)).lookup(reference)
    except Unresolvable:
        raise ValueError("a $ref leads outside the schema, and nothing is fetched. Put its target in $defs") from None


def _timed(keyword: Callable[..., Any]) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        _check_time()
        return keyword(*arguments)

    return run


def _check_time() -> None:
    if time.thread_time() > _deadline.get():
        raise TimeoutError


def _matches(pattern: str, text: str) -> bool:
    _check_time()
    return matches(pattern, text)


def _pattern(checker: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not _matches(pattern, value):
        yield ValidationError("no match")


def _by_pattern(checker: Any, patterns: dict[str, Any], value: Any, schema: Any) -> Iterator[ValidationError]:
    for key in value if isinstance(value, dict) else ():
        for pattern, part in patterns.items():
            if _matches(pattern, key):
                yield from checker.descend(value[key], part, schema_path=pattern)


def _additional(checker: Any, part: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
    named, patterns = schema.get("properties", ()), schema.get("patternProperties", ())
    for key in value if isinstance(value, dict) else ():
        if key not in named and not any(_matches(pattern, key) for pattern in patterns):
            yield from checker.descend(value[key], part)
