"""Reads the settings: a flag beats a variable, which beats the file."""

import json
import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rotgauge.settings.budgets import saved_budgets
from rotgauge.settings.errors import SettingsError, dotted, explain
from rotgauge.settings.file import ConfigFile
from rotgauge.settings.keys import KeyPath
from rotgauge.settings.schema import Settings

PREFIX = "ROTGAUGE_"
CONFIG_VARIABLE = "ROTGAUGE_CONFIG"
DEFAULT_FILE = Path("rotgauge.toml")
_FLAGS = {"allow_origins": "allow-origin", "rule_files": "rules"}
_TEXTS = ("reminder", "regex", "text")

# Kubernetes gives every pod these for a service whose name begins with `rotgauge`, and ROTGAUGE_PORT=tcp://… too.
_SERVICE_LINK = re.compile(r"\w+_(SERVICE_(HOST|PORT\w*)=|PORT_\d+_(TCP|UDP|SCTP)\w*=|PORT=(tcp|udp|sctp)://)")


@dataclass(frozen=True)
class _Source:
    values: dict[str, Any]
    origin: Callable[[KeyPath], str]
    spell: Callable[[KeyPath], str]


def load(
    flags: Mapping[str, Any] | None = None,
    config: Path | None = None,
    *,
    only: Collection[str] | None = None,
    vet: Callable[[Settings], Iterable[tuple[KeyPath, str]]] = lambda _: (),
) -> Settings:
    """Reads and validates the settings, and raises `SettingsError` with every fault at once.

    `flags` go by field name, and None means not given.

    `only` names the settings to take from the file and the variables. `vet` gives the faults that only a higher layer
    can see, each with its key.
    """
    sources = [*_file(config), *_variables()]
    if only is not None:
        sources = [replace(s, values={key: s.values[key] for key in only if key in s.values}) for s in sources]
    sources += _flags(flags or {})
    merged: dict[str, Any] = {}
    for source in sources:
        merged = _merge(merged, source.values)
    # Each source is validated alone, so that a fault is traced to it even where a later one overrides it.
    faults = [fault for source in sources for fault in _faults(source)]
    faults = faults or _faults(_Source(merged, lambda _: "the settings taken together", dotted))
    if faults:
        raise SettingsError("\n".join(faults))
    settings = Settings(**merged)
    unusable = list(vet(settings))
    if settings.judge_url and not (settings.judge_model or settings.judge_command):
        unusable.append((("judge_url",), "the judge needs a model too. Set judge_model, or --judge-model."))
    for key in ("judge_reads", "judge_replies"):
        # A team's file may set these for those who have a judge. A flag with none is a slip.
        if (flags or {}).get(key) and getattr(settings, key) and not settings.has_judge:
            unusable.append(((key,), "there is no judge. Give --judge-command, or --judge-url and --judge-model."))
    if unusable:
        raise SettingsError("\n".join(f"{_origin(path, sources)}: {dotted(path)}: {why}" for path, why in unusable))
    if only is None:
        # The catalogue reads them in mid-turn, where a fault must not fail the traffic. So it is raised here.
        saved_budgets(settings.data_dir)
    return settings


def _origin(path: KeyPath, sources: list[_Source]) -> str:
    def holds(table: Any, keys: KeyPath) -> bool:
        return not keys or (isinstance(table, dict) and keys[0] in table and holds(table[keys[0]], keys[1:]))

    return next(source for source in reversed(sources) if holds(source.values, path)).origin(path)


def _faults(source: _Source) -> list[str]:
    try:
        Settings.model_validate(source.values)
    except ValidationError as invalid:
        return [f"{source.origin(error['loc'])}: {explain(error, source.spell)}" for error in invalid.errors()]
    return []


def _merge(low: dict[str, Any], high: dict[str, Any]) -> dict[str, Any]:
    tables = {k: _merge(low[k], v) for k, v in high.items() if isinstance(v, dict) and isinstance(low.get(k), dict)}
    return low | high | tables


def _file(config: Path | None) -> Iterator[_Source]:
    named = config or os.environ.get(CONFIG_VARIABLE)
    if named or DEFAULT_FILE.exists():
        file = ConfigFile(Path(named or DEFAULT_FILE))
        # A cloned repository must not be able to run a program, or be sent quotes, by holding a settings file.
        for key in () if named else ("judge_command", "notify"):
            if file.values.pop(key, None) is not None:
                advice = f"To use it, give --config {DEFAULT_FILE}."
                print(f"rotgauge: {key} is ignored in a file that was only found. {advice}", file=sys.stderr)
        yield _Source(file.values, file.place_of, dotted)


def _variables() -> Iterator[_Source]:
    for name, text in sorted(os.environ.items()):
        # Compose and CI pass on a variable that is not set as an empty one.
        is_setting = name.startswith(PREFIX) and name != CONFIG_VARIABLE and text.strip()
        if is_setting and not _SERVICE_LINK.match(f"{name}={text}"):
            yield _variable(name, text.strip())


def _variable(name: str, text: str) -> _Source:
    path = name.removeprefix(PREFIX).lower().split("__")
    value: Any = text
    is_table = path[0] in ("agents", "models", "checks", "rules", "tools")
    if is_table and path[-1] not in _TEXTS and text.startswith(("{", '["')):
        try:
            value = json.loads(text)
        except ValueError:
            raise SettingsError(f"variable {name}: not valid JSON.") from None
    for key in reversed(path):
        value = {key: value}
    return _Source(value, lambda _: f"variable {name}", lambda keys: PREFIX + "__".join(map(str, keys)).upper())


def _flags(flags: Mapping[str, Any]) -> Iterator[_Source]:
    given = {key: value for key, value in flags.items() if value not in (None, [], ())}
    yield _Source(given, _flag_for, dotted)


def _flag_for(path: KeyPath) -> str:
    name = "".join(map(str, path[:1]))
    return f"flag --{_FLAGS.get(name, name).replace('_', '-')}"
