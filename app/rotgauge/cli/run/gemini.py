"""Decides whether Google's SDKs and Gemini CLI are pointed at the proxy."""

from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from rotgauge.cli.run.command_line import after_program
from rotgauge.upstream.targets import GEMINI_VARIABLE, GOOGLE

NEEDS_SAVED_LOGIN = """Gemini CLI takes a base URL only with an API key as its saved login.
Choose it with /auth, or add to ~/.gemini/settings.json: {"security":{"auth":{"selectedType":"gemini-api-key"}}}"""
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def is_cli(command: Sequence[str]) -> bool:
    return after_program(command, "gemini(-cli)?") is not None


def may_serve(upstream: str, command: Sequence[str], environment: Mapping[str, str]) -> bool:
    """Whether `--upstream` is meant for Gemini's API. Another vendor's must not get the agent's Google key."""
    place, base = urlsplit(upstream), upstream.rstrip("/").removesuffix("/v1beta")
    return (
        is_cli(command)
        or base in (GOOGLE, environment.get(GEMINI_VARIABLE, "").strip().rstrip("/"))
        or (place.hostname in _LOOPBACK and not urlsplit(base).path)
    )
