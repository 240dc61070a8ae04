"""Validates a declared rule's values, and refuses those with which it would never fail, or always would."""

import re
from typing import Any

from rotgauge.model.rules import Boundary, Constraint, Format, Language, Schema
from rotgauge.rules.kinds.boundary import template_of
from rotgauge.rules.kinds.declared import Pattern
from rotgauge.rules.kinds.measures.constraints import Range
from rotgauge.settings import nearest

FORMATS = ("json", "xml", "yaml", "csv", "html", "markdown", "plain", "table")


def boundary_of(at_end: bool, fields: dict[str, Any]) -> Boundary:
    """Users write phrases with placeholders, as a prompt does, and not their pieces."""
    for key in fields.keys() - {"phrases", "forbidden"}:
        raise ValueError(f"unknown key {key}. Did you mean {nearest(key, ['phrases', 'forbidden', 'text'])}?")
    phrases, forbidden = fields.get("phrases", []), fields.get("forbidden", False)
    listed = phrases if isinstance(phrases, list) else [phrases]
    templates = [template_of(phrase) if isinstance(phrase, str) else None for phrase in listed]
    if not templates or None in templates:
        raise ValueError('phrases must hold short phrases with some fixed text, as "SOURCE: <name>".')
    if not isinstance(forbidden, bool):
        raise ValueError("forbidden must be true or false.")
    return Boundary(at_end, tuple(filter(None, templates)), forbidden)


def vetted(constraint: Constraint) -> Constraint:
    """Raises `ValueError`."""
    match constraint:
        case Pattern():
            from rotgauge.text.timed_regex import compiled

            compiled(constraint.regex)
        case Schema():
            from rotgauge.text.timed_schema import validator

            validator(constraint.json_schema)
        case Format():
            for name in (name for name in constraint.names if name not in FORMATS):
                raise ValueError(f"bad value in names. Did you mean {nearest(name.lower(), FORMATS)}?")
        case Language() if not all(re.fullmatch("[a-z]{2}", code) for code in constraint.codes):
            raise ValueError('codes must hold two-letter ISO 639-1 codes, as "pl".')
        case Range(least=0, most=None):
            raise ValueError("give least or most.")
    for key in ("regex", "names", "words", "options"):
        value = getattr(constraint, key, None)
        if value is not None and not (value and all(value)):
            raise ValueError(f"{key} must not be empty.")
    return constraint
