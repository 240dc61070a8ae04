"""Points Claude Code at the proxy when its settings name a base URL, which they do over the environment's.

It gets `--settings`, which comes before the user's and the project's files. None of those is changed.
"""

import json
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rotgauge.cli.run.command_line import after_program, option_values, text_of

VARIABLE = "ANTHROPIC_BASE_URL"


@dataclass(eq=False)
class ClaudeCode:
    """A Claude Code command line whose settings name a base URL."""

    command: Sequence[str]
    place: int
    """The index in `command` at which the override is inserted."""
    own_settings: dict[str, Any] = field(repr=False)
    """Those of the command's own `--settings`, which the override replaces."""
    base_url: str
    source: str
    needs_trust: bool
    """The URL is the project's, and Claude Code would ask the user before sending a key there."""

    def pointed_at(self, url: str) -> list[str]:
        settings = json.dumps(self.own_settings | {"env": _variables(self.own_settings) | {VARIABLE: url}})
        if self.own_settings:  # they may hold a key, and any user can read a command line
            with tempfile.NamedTemporaryFile("w", suffix=".json", delete=False) as file:
                file.write(settings)
            settings = file.name
            weakref.finalize(self, Path(settings).unlink, missing_ok=True)
        return [*self.command[: self.place], "--settings", settings, *self.command[self.place :]]


def find(command: Sequence[str], environment: Mapping[str, str]) -> ClaudeCode | None:
    """None if the command is not Claude Code, or if the variable alone will point it at the proxy."""
    start = after_program(command, "claude(-code)?")
    if start is None:
        return None
    home = Path(environment.get("CLAUDE_CONFIG_DIR") or Path(environment.get("HOME") or Path.home()) / ".claude")
    files = {
        "local": Path(".claude/settings.local.json"),
        "project": Path(".claude/settings.json"),
        "user": home / "settings.json",
    }
    for _, wanted in option_values(command, start, "--setting-sources"):
        files = {name: path for name, path in files.items() if name in wanted}
    place, given = [(start, ""), *option_values(command, start, "--settings")][-1]
    own = _object(given if given.lstrip().startswith("{") else text_of(Path(given)))
    if given and not own:
        return None  # Claude Code reports the bad value itself
    sources = [(None, own), *((path, _object(text_of(path))) for path in files.values())]
    for path, settings in sources:
        if url := _variables(settings).get(VARIABLE):
            is_projects = path is not None and path.resolve().parent != home.resolve()
            asks = is_projects and not {"-p", "--print"} & set(command)
            return ClaudeCode(command, place, own, str(url), f"{VARIABLE} in {path or '--settings'}", asks)
    return None


def _variables(settings: dict[str, Any]) -> dict[str, Any]:
    variables = settings.get("env")
    return variables if isinstance(variables, dict) else {}


def _object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}
