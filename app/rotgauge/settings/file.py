"""Reads `rotgauge.toml`, and finds the line of a key for error messages."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from rotgauge.settings.errors import SettingsError, dotted
from rotgauge.settings.keys import KeyPath, spelled


class ConfigFile:
    """A parsed settings file, with its relative paths resolved from the file's own folder."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._text = self._read()
        try:
            self.values = self._parse(self._text)
        except tomllib.TOMLDecodeError as error:
            raise SettingsError(self._syntax_fault(str(error))) from None
        folder = self.values.get("data_dir")
        if isinstance(folder, str) and not folder.startswith("~"):
            # The same file must name the same folder from wherever the command is run.
            self.values["data_dir"] = path.absolute().parent / folder
        for owner in (self.values, *_tables(self.values.get("agents"))):
            if named := owner.get("rule_files"):
                owner["rule_files"] = [self._beside(own) for own in (named if isinstance(named, list) else [named])]
        for rule in _declared(self.values):
            for key in rule.keys() & {"json_schema", "json-schema"}:
                if isinstance(rule[key], str) and not rule[key].lstrip().startswith(("{", "~")):
                    rule[key] = str(path.absolute().parent / rule[key])

    def place_of(self, path: KeyPath) -> str:
        """The file and line of a key. tomllib keeps no positions, so this parses ever longer prefixes of the file."""
        lines = self._text.splitlines(keepends=True)
        begins = 1
        for end in range(1, len(lines) + 1):
            try:
                found: Any = self._parse("".join(lines[:end]))
            except tomllib.TOMLDecodeError:
                continue
            for key in path:
                if isinstance(found, dict):
                    found = found.get(key)
            if found is not None:
                return f"{self._path}:{begins}"
            begins = end + 1
        return str(self._path)

    def _beside(self, name: Any) -> Any:
        return self._path.absolute().parent / name if isinstance(name, str) and not name.startswith("~") else name

    def _read(self) -> str:
        try:
            data = self._path.read_bytes()
            # The test for JSON holds for any text that begins with ASCII: a byte-order mark, or the place of the zeros.
            text = data.decode(json.detect_encoding(data))
        except OSError as error:
            raise SettingsError(f"{self._path}: cannot read it: {error.strerror}.") from None
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise SettingsError(f"{self._path}:{line}: the text is not UTF-8. Save the file as UTF-8.") from None
        return re.sub(r"\r+\n?", "\n", text)

    def _parse(self, text: str) -> dict[str, Any]:
        return self._respelled(tomllib.loads(text), ())

    def _respelled(self, table: dict[str, Any], path: KeyPath) -> dict[str, Any]:
        result = {}
        for key, value in table.items():
            name = spelled(key, path)
            if name in result:
                raise SettingsError(f"{self._path}: {dotted([*path, name])} is set twice, with dashes and without.")
            result[name] = self._respelled(value, [*path, name]) if isinstance(value, dict) else value
        return result

    def _syntax_fault(self, message: str) -> str:
        cause, _, place = message.rpartition(" (at ")
        lines = self._text.rstrip("\n").split("\n")
        number = min(int(match[1]), len(lines)) if (match := re.match(r"line (\d+)", place)) else len(lines)
        hint = ""
        if "\u00a0" in lines[number - 1]:
            hint = " The line has a no-break space, as in text copied from a web page."
        elif re.match(r'\s*regex\s*=\s*"', lines[number - 1]):
            hint = " A regular expression goes in single quotes."
        elif re.match(r"""[^=#]+=\s*[^\s"'\[{]""", lines[number - 1]) and "overwrite" not in cause:
            hint = ' Text, and a number with a unit, go in straight quotes: "60k".'
        elif "\\" in lines[number - 1]:
            hint = " A Windows path goes in single quotes."
        return f"{self._path}:{number}: not valid TOML: {cause}.{hint}"


def _declared(values: dict[str, Any]) -> list[dict[str, Any]]:
    """The table of each declared rule, of all agents."""
    return [rule for owner in (values, *_tables(values.get("agents"))) for rule in _tables(owner.get("rules"))]


def _tables(parent: Any) -> list[dict[str, Any]]:
    return [table for table in parent.values() if isinstance(table, dict)] if isinstance(parent, dict) else []
