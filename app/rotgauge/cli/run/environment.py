"""Works out the upstream that a command would have used, and points the command at the proxy."""

from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from rotgauge.cli.run import claude_code, codex, gemini
from rotgauge.settings import Settings
from rotgauge.upstream import (
    ANTHROPIC_VARIABLES,
    GEMINI_VARIABLE,
    OPENAI_VARIABLES,
    SplitSettings,
    base_url_in,
    checked_url,
)


class Launch:
    """The settings, command line and environment for the child. It raises `ValueError` for a bad base URL."""

    def __init__(self, settings: Settings, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._command = command
        self._environment = environment
        self._codex = found = codex.find(command, environment)
        self._claude = claude_code.find(command, environment)
        self.settings = settings
        if settings.upstream is None:
            if found and found.base_url:
                openai: str | None = checked_url(found.base_url, f"Codex's {found.key}")
            else:
                openai = (found and found.default_url) or base_url_in(environment, OPENAI_VARIABLES)
            google = base_url_in(environment, (GEMINI_VARIABLE,))
            self.settings = SplitSettings.of(settings, openai, self._anthropic_url(), google)

    def _anthropic_url(self) -> str | None:
        claude = self._claude
        if claude and claude.needs_trust:
            raise ValueError(f"{claude.source} would get your key. If you trust this project, give it as --upstream.")
        if claude:
            return checked_url(claude.base_url, claude.source)
        return base_url_in(self._environment, ANTHROPIC_VARIABLES)

    def command(self, url: str) -> Sequence[str]:
        if self._claude:
            return self._claude.pointed_at(url)
        return self._codex.pointed_at(f"{url}/v1") if self._codex else self._command

    def environment(self, url: str) -> dict[str, str]:
        given = self._environment
        changed = dict(given)
        for names, base in ((OPENAI_VARIABLES, f"{url}/v1"), (ANTHROPIC_VARIABLES, url)):
            olds = {name: given.get(name, "").strip().rstrip("/") for name in names}
            relayed = next(filter(None, olds.values()), "")
            # A variable that names a second host stays, or that host's key would go to the first.
            changed |= {name: base for name, old in olds.items() if self.settings.upstream or old in ("", relayed)}
        if not self.settings.upstream or gemini.may_serve(self.settings.upstream, self._command, given):
            changed[GEMINI_VARIABLE] = url
        if any(name.lower() in ("http_proxy", "all_proxy") for name in given):
            for name, other in (("NO_PROXY", "no_proxy"), ("no_proxy", "NO_PROXY")):
                listed = given.get(name) or given.get(other)
                changed[name] = "*" if listed == "*" else ",".join(filter(None, (listed, urlsplit(url).hostname)))
        return changed
