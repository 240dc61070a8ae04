"""Where an experiment's requests go, and with which key."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rotgauge import privacy, upstream, wire
from rotgauge.experiments.samples import ExperimentError
from rotgauge.model.call import Call
from rotgauge.model.context import Api
from rotgauge.settings import Settings
from rotgauge.upstream import SplitSettings, Target, Targets
from rotgauge.upstream.targets import GOOGLE

_PATHS = {Api.CHAT: "/v1/chat/completions", Api.RESPONSES: "/v1/responses", Api.MESSAGES: "/v1/messages"}
_OPENAI_HOST, _ANTHROPIC_HOST = "api.openai.com", "api.anthropic.com"
# Each variable, with the header that it fills and what comes before the key.
_Key = tuple[str, str, str]
_OPENAI: _Key = ("OPENAI_API_KEY", "authorization", "Bearer ")
_ANTHROPIC: _Key = ("ANTHROPIC_API_KEY", "x-api-key", "")
_ANTHROPIC_TOKEN: _Key = ("ANTHROPIC_AUTH_TOKEN", "authorization", "Bearer ")
_BY_DOMAIN: dict[str, _Key] = {
    ".azure.com": ("AZURE_OPENAI_API_KEY", "api-key", ""),
    ".openrouter.ai": ("OPENROUTER_API_KEY", "authorization", "Bearer "),
}
_ACCOUNT = {"OPENAI_ORG_ID": "openai-organization", "OPENAI_PROJECT_ID": "openai-project"}


@dataclass(frozen=True)
class Endpoint:
    """The URL and headers for an experiment's requests, from the settings and the environment."""

    target: Target
    path: str
    headers: Mapping[str, str] = field(repr=False)
    variable: str
    """The variable that holds the key, or that should."""
    has_key: bool
    secrets: tuple[str, ...] = field(repr=False)

    @classmethod
    def of(
        cls, settings: Settings, api: Api, environment: Mapping[str, str], headers: Mapping[str, str] | None = None
    ) -> "Endpoint":
        require_supported(api)
        target = _target(settings, api, environment)
        keys = _keys(target.host, api)
        variable, header, scheme = next((key for key in keys if environment.get(key[0], "").strip()), keys[0])
        key = environment.get(variable, "").strip()
        if not key and target.host in (_OPENAI_HOST, _ANTHROPIC_HOST):
            raise ExperimentError(
                f"{target.origin} needs a key. Set {variable}, or name another server with --upstream."
            )
        if not (key.isascii() and key.isprintable()):
            raise ExperimentError(f"variable {variable}: it holds a character that no key has.")
        # If the upstream is a rotgauge, its remedies would change the experiment, and its store would count it.
        sent = {"content-type": "application/json", "user-agent": "rotgauge", "x-rotgauge-bypass": "1"}
        if api is Api.MESSAGES:
            sent["anthropic-version"] = "2023-06-01"
        if target.host == _OPENAI_HOST:
            sent |= {name: environment[own].strip() for own, name in _ACCOUNT.items() if environment.get(own)}
        sent |= headers or {}
        if target.authorization:
            sent["authorization"] = target.authorization.decode()
        if key:
            sent[header] = scheme + key
        secrets = privacy.secrets_of(Call(api=api, body=b"", headers=sent, query=target.query))
        return cls(target, _PATHS[api], sent, variable, bool(key), secrets)


def require_supported(api: Api) -> None:
    if api not in _PATHS:
        raise ExperimentError(
            "Experiments cannot send requests in Gemini's own API. Use its OpenAI-compatible one, "
            f"at {GOOGLE}/v1beta/openai."
        )


def _target(settings: Settings, api: Api, environment: Mapping[str, str]) -> Target:
    is_anthropic = api is Api.MESSAGES
    if settings.upstream is None:
        names = upstream.ANTHROPIC_VARIABLES if is_anthropic else upstream.OPENAI_VARIABLES
        try:
            base = upstream.base_url_in(environment, names)
        except ValueError as error:
            raise ExperimentError(str(error)) from None
        settings = SplitSettings.of(settings, base, base)
    target = Targets(settings).shared[is_anthropic]
    if wire.api_for(target.path):
        raise ExperimentError(f"The URL at {target.origin} is an endpoint's. Give its base, which often ends in /v1.")
    if target.host == _OPENAI_HOST and is_anthropic:
        raise ExperimentError(f"{target.origin} does not serve the Messages API.")
    return target


def _keys(host: str, api: Api) -> list[_Key]:
    """The key variables to try, in order. One vendor's key is never sent to the other."""
    own = [key for domain, key in _BY_DOMAIN.items() if f".{host}".endswith(domain)]
    if api is Api.MESSAGES:
        return [_ANTHROPIC, _ANTHROPIC_TOKEN, *own]
    return [(_ANTHROPIC[0], *_OPENAI[1:])] if host == _ANTHROPIC_HOST else [*own, _OPENAI]
