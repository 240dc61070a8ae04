"""Points Codex at the proxy. It ignores the base-URL variables, so it gets a `-c` override, and no file is changed."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rotgauge.cli.run.command_line import after_program, option_values, text_of

CHATGPT = "https://chatgpt.com/backend-api/codex"


@dataclass(frozen=True)
class Codex:
    """A Codex command line, and the setting that holds its provider's base URL."""

    command: Sequence[str]
    place: int
    """The index in `command` at which the override is inserted."""
    key: str
    base_url: str | None
    """The base URL in its configuration, if any."""
    default_url: str | None
    """Where it goes otherwise, if not to OpenAI's API."""

    def pointed_at(self, url: str) -> list[str]:
        return [*self.command[: self.place], "-c", f"{self.key}={json.dumps(url)}", *self.command[self.place :]]


def find(command: Sequence[str], environment: Mapping[str, str]) -> Codex | None:
    """None if the command is not Codex, or uses a provider whose URL cannot be overridden."""
    start = after_program(command, "codex")
    if start is None:
        return None
    home = Path(environment.get("CODEX_HOME") or Path.home() / ".codex")
    config = {} if "--ignore-user-config" in command else _flat(_toml(text_of(home / "config.toml")))
    overrides: dict[str, Any] = {}
    place = start
    # The last override wins, and those after a subcommand can displace those before it.
    for place, override in option_values(command, start, "--config", "-c"):  # noqa: B007
        key, _, value = override.partition("=")
        overrides |= _flat({key.strip(): _toml(f"value={value}").get("value", value.strip())})
    named = [name for _, name in option_values(command, start, "--profile", "-p")]
    if profile := named[-1] if named else (config | overrides).get("profile"):
        prefix = f"profiles.{profile}."
        config |= {key.removeprefix(prefix): value for key, value in config.items() if key.startswith(prefix)}
        config |= _flat(_toml(text_of(home / f"{profile}.config.toml")))
    config |= overrides
    provider = config.get("model_provider", "openai")
    is_own = provider == "openai"
    if "--oss" in command or not (is_own or any(key.startswith(f"model_providers.{provider}.") for key in config)):
        return None
    key = "openai_base_url" if is_own else f"model_providers.{provider}.base_url"
    uses_login = is_own or config.get(f"model_providers.{provider}.requires_openai_auth")
    subscribes = uses_login and not environment.get("CODEX_API_KEY") and _has_chatgpt_login(home)
    return Codex(command, place, key, str(config[key]) if config.get(key) else None, CHATGPT if subscribes else None)


def _has_chatgpt_login(home: Path) -> bool:
    try:
        login = json.loads(text_of(home / "auth.json"))
        if mode := login.get("auth_mode"):
            return str(mode).lower().startswith("chatgpt")
        return bool(login.get("tokens")) and not login.get("OPENAI_API_KEY")
    except (ValueError, AttributeError):
        return False


def _toml(text: str) -> dict[str, Any]:
    """Parses TOML, or gives nothing if it is broken, which Codex reports itself."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return {}


def _flat(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
