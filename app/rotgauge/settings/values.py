"""Parses values as people type them: `60k`, `40%`, `128MB`, `5m`, `a, b`. Other types are left to pydantic."""

import re
import shlex
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import SecretStr

# A comma or a space counts only between groups of three digits: "1,5k" is 1,500 to some and 15,000 to others.
_QUANTITY = re.compile(r"(-?(?:[1-9]\d{0,2}(?:[,_ \u00a0\u202f]\d{3})+|\d+)(?:\.\d+)?|\.\d+)\s*([a-z%]*)")
_COUNTS = {"": 1, "k": 1000, "m": 1_000_000}
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: 1024**power for power, prefix in enumerate("kmg", 1) for suffix in ("", "b", "ib")
}
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_BUDGET = "expected tokens, as 60000 or 60k, or a share of the model's limit up to 100%, as 40%"


def _quantity(text: str, units: Mapping[str, int], hint: str) -> Decimal:
    match = _QUANTITY.fullmatch(text.strip().lower())
    if match is None or match[2] not in units:
        raise ValueError(hint)
    return Decimal(re.sub(r"[,_\s]", "", match[1])) * units[match[2]]


def count(text: str, hint: str = "expected a whole number, as 4000 or 4k") -> int:
    number = _quantity(text, _COUNTS, hint)
    # With no unit, "60.000" is sixty thousand in half of Europe.
    if number % 1 or ("." in text and text.strip()[-1].isdigit()):
        raise ValueError(hint)
    return int(number)


def percentage(text: str, hint: str = "expected a share, as 0.4 or 40%") -> float:
    return float(_quantity(text, {"%": 1}, hint) / 100)


def budget(value: Any) -> int | float | None:
    """Tokens as an int, or a share as a float."""
    if value is None:
        return None
    if isinstance(value, str):
        text = value.strip()
        if text.endswith("%"):
            value = percentage(text, _BUDGET)
            if value > 1:
                raise ValueError(_BUDGET)
        else:
            value = float(text) if re.fullmatch(r"0?\.\d+|1\.0", text) else count(text, _BUDGET)
    if type(value) is float and value >= 1000 and value.is_integer():
        value = int(value)
    if (type(value) is int and value > 0) or (type(value) is float and 0 < value <= 1):
        return value
    raise ValueError(_BUDGET)


def size(value: Any) -> Any:
    return int(_quantity(value, _BYTES, "expected a size, as 128MB")) if isinstance(value, str) else value


def size_or_off(value: Any) -> Any:
    return None if _is_off(value) else size(value)


def _is_off(value: Any) -> bool:
    return isinstance(value, str) and value.strip().lower() in ("none", "never", "off")


def seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if _is_off(value):
        return None
    return float(_quantity(value, _SECONDS, "expected a time, as 30, 30s or 10m"))


def word(value: Any) -> Any:
    """The name of a choice, in any case."""
    return value.strip().lower().replace("_", "-") if isinstance(value, str) else value


def words(value: Any) -> Any:
    """Splits names on commas, semicolons or spaces, ignoring the brackets and quotes of a JSON list."""
    parts = [value] if isinstance(value, str) else value
    if not isinstance(parts, list | tuple | set | frozenset) or not all(isinstance(part, str) for part in parts):
        raise ValueError("expected a list of names")
    return [word(name) for part in parts for name in re.findall(r"[^\s,;\[\]\"']+", part)]


def base_url(value: str) -> str:
    url = value.strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and len(url.split()) == 1
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("expected an http:// or https:// URL, as http://localhost:11434/v1")
    return url


def secret_url(value: SecretStr) -> SecretStr:
    with suppress(ValueError):
        return SecretStr(base_url(value.get_secret_value()))
    raise ValueError("expected an http:// or https:// URL")


def public_url(value: str) -> str:
    """It is posted for all to see, and paths are added to it."""
    with suppress(ValueError):
        if not re.search("[@?#]", value):
            return base_url(value)
    raise ValueError("expected a URL with no login or query, as https://rotgauge.example.com")


def command(value: str) -> str:
    try:
        words = shlex.split(value)
    except ValueError as error:
        raise ValueError(f"expected a command: {str(error).lower()}") from None
    if not words or not words[0] or "\0" in value:
        raise ValueError("expected a command, as llm --no-log")
    if {"|", "||", "&&", ";", "<", ">"}.intersection(words):
        raise ValueError("it is run with no shell, so put a pipe or a redirection in a script")
    return value


def age(value: Any) -> Any:
    """Parses a retention time, which needs a unit: a bare 30 read as seconds would delete the whole store."""
    hint = "expected a time with its unit, as 30d or 12h, or off"
    if isinstance(value, str) and not _is_off(value):
        return float(_quantity(value, {unit: scale for unit, scale in _SECONDS.items() if unit}, hint))
    return seconds(value)


def origins(value: Any) -> Any:
    """Web origins, as a browser writes them."""
    parts = [value] if isinstance(value, str) else value
    if not isinstance(parts, list | tuple) or not all(isinstance(part, str) for part in parts):
        raise ValueError("expected a list of origins")
    # A bracket may be a JSON list's, or an IPv6 address's.
    return tuple(_origin(name) for part in parts for name in re.findall(r"[^\s,;\"']+", part) if name.strip("[]"))


def _origin(text: str) -> str:
    match = re.fullmatch(r"(https?)://([a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::([1-9][0-9]{0,4}))?/?", text.lower())
    if match is None or int(match[3] or 0) > 65535:
        raise ValueError("expected an origin with no path, as https://chat.example.com or http://localhost:3000")
    scheme, host, port = match.groups()
    return f"{scheme}://{host}" if port in (None, "443" if scheme == "https" else "80") else f"{scheme}://{host}:{port}"


def folder(value: Path) -> Path:
    try:
        return value.expanduser()
    except RuntimeError:
        raise ValueError("its home folder is unknown") from None


def moment(name: str, text: str) -> float:
    """Reads the `since` or `until` of a period as seconds since the epoch.

    It is that number, an age such as `7d`, or ISO 8601, in UTC unless it names a zone. As `until`, a date includes its
    whole day.
    """
    if re.fullmatch(r"[0-9]{1,11}(?:\.[0-9]+)?", text):
        return float(text)
    with suppress(ValueError, OverflowError):
        given, is_date = datetime.fromisoformat(text), len(text) <= len("2026-01-31")
        return given.replace(tzinfo=given.tzinfo or UTC).timestamp() + 86400 * (is_date and name == "until")
    with suppress(ValueError):
        if text[-1].isalpha() and (age := seconds(text)) is not None:
            return time.time() - float(age)
    forms = "a date such as 2026-01-31, a time such as 2026-01-31T14:00Z, an age such as 7d, or seconds since the epoch"
    raise ValueError(f"`{name}` must be {forms}, not {text[:100]!r}.")
