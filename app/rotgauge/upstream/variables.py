"""The upstreams that an agent's own base-URL variables name."""

from collections.abc import Mapping

from pydantic import ConfigDict, Field

from rotgauge.settings import Settings

# The SDKs' own name comes first. LiteLLM and LangChain read the others.
OPENAI_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_BASE")
ANTHROPIC_VARIABLES = ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_API_URL")


class SplitSettings(Settings):
    """Settings with a base URL for each vendor's SDK, read as that SDK reads it. `upstream` comes before both."""

    # It is never validated, and building its validator would delay the start.
    model_config = ConfigDict(defer_build=True, use_attribute_docstrings=False)

    openai_base: str | None = Field(default=None, repr=False)
    anthropic_base: str | None = Field(default=None, repr=False)

    @classmethod
    def of(cls, settings: Settings, openai: str | None, anthropic: str | None) -> "SplitSettings":
        fields = {name: getattr(settings, name) for name in Settings.model_fields}
        return cls.model_construct(settings.model_fields_set, **fields, openai_base=openai, anthropic_base=anthropic)


def base_url_in(environment: Mapping[str, str], names: tuple[str, ...]) -> str | None:
    """The first of these variables that is set. The error names it, and never quotes it."""
    name = next((name for name in names if environment.get(name, "").strip()), None)
    return None if name is None else checked_url(environment[name], f"variable {name}")


def checked_url(url: str, origin: str) -> str:
    try:
        return Settings(upstream=url).upstream or url
    except ValueError:
        raise ValueError(f"{origin}: expected an http:// or https:// URL. Mend it, or give --upstream.") from None
