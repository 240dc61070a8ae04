"""Lists the valid keys of each settings table, for error messages and for keys written with dashes."""

from collections.abc import Sequence
from typing import Any, get_args, get_origin

from rotgauge.settings.schema import Settings
from rotgauge.settings.section import Section

KeyPath = Sequence[str | int]


def names_at(path: KeyPath) -> list[str]:
    """The keys of the table at this path: none for a plain value, or where the user chooses the names."""
    kind: Any = Settings
    for key in path:
        if get_origin(kind) is dict:
            kind = get_args(kind)[1]
        elif isinstance(key, int):  # one table of an array
            continue
        elif (section := _section(kind)) and key in section.model_fields:
            kind = section.model_fields[str(key)].annotation
        else:
            return []
    section = _section(kind)
    return list(section.model_fields) if section else []


def _section(kind: Any) -> type[Section] | None:
    options = [] if get_origin(kind) is dict else get_args(kind) or [kind]
    return next((option for option in options if isinstance(option, type) and issubclass(option, Section)), None)


def spelled(key: str, path: KeyPath) -> str:
    """The field that a key means, if it is written like its flag; otherwise the key."""
    name = key.replace("-", "_")
    return name if name in names_at(path) else key
