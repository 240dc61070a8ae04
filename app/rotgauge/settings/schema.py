"""Every setting, with its type and default."""

from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from pydantic import Field, SecretStr

from rotgauge.model.findings import Code
from rotgauge.model.record import Capture, Remedy
from rotgauge.settings.models import ModelOverride
from rotgauge.settings.section import Section
from rotgauge.settings.thresholds import Thresholds


class AgentSettings(Section):
    """The settings that `[agents.NAME]` may override."""

    upstream: str | None = None
    """The base URL that the agent used before."""
    usable_budget: int | float | None = None
    """Tokens as an int, or a share of the nominal limit as a float."""
    disable: frozenset[Code] = frozenset()
    """Checks to turn off."""
    max_images: int | None = None
    """The agent's or provider's image limit."""
    checks: Thresholds = Thresholds()
    remedy: frozenset[Remedy] = frozenset()
    """Remedies to turn on."""
    reminder: str | None = None
    """The text that `remind` adds. By default, the conversation's own rules."""
    remind_when: Literal["risk", "always"] = "risk"
    """When `remind` acts."""
    remind_distance: int = 4000
    """Under `risk`, `remind` acts when a rule was last stated more than this many tokens back."""
    remind_role: Literal["auto", "system", "developer", "merge"] = "auto"
    """Where `remind` puts its text: `auto` chooses what is safe for the API, model and upstream."""


class Settings(AgentSettings):
    host: str = "127.0.0.1"
    port: int = 8417
    data_dir: Path = Field(default_factory=lambda: user_data_path("rotgauge"))
    capture: Capture = Capture.EVIDENCE
    store: SecretStr | None = None
    admin_token: SecretStr | None = None
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["info", "warning", "error"] = "info"
    max_body_bytes: int = 128 * 1024 * 1024
    connect_timeout: float = 30
    read_timeout: float | None = None
    cache_bytes: int = 64 * 1024 * 1024
    max_label_values: int = 50
    agents: dict[str, AgentSettings] = {}
    models: dict[str, ModelOverride] = {}

    def for_agent(self, name: str) -> "Settings":
        """These settings, with that agent's table laid over them."""
        override = self.agents.get(name)
        if override is None:
            return self
        return self.model_copy(update={key: getattr(override, key) for key in override.model_fields_set})
