"""The checks that `doctor` runs on the settings, the store, the upstreams, the judge, the webhook and OpenTelemetry.

A result shows only a URL's origin, since the rest can hold a key.

After a 404 from a URL whose path has no version, it posts `{}` to Anthropic's endpoint with and without `/v1`, to tell
whether that is missing.
"""

import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from rotgauge import privacy, upstream
from rotgauge.cli import options
from rotgauge.judge import conflicts
from rotgauge.judge.answers import items_in
from rotgauge.judge.transports import JudgeError, transport_for
from rotgauge.model.ports import InstructionText
from rotgauge.model.rules import Layer
from rotgauge.notify.message import public_url
from rotgauge.notify.webhook import Webhook, WebhookError
from rotgauge.settings import Settings, SettingsError
from rotgauge.store import Store, StoreError
from rotgauge.telemetry.otel.variables import VariableError, export_in
from rotgauge.upstream import SplitSettings, Target, Targets
from rotgauge.upstream.api_client import ApiClient, RequestError
from rotgauge.wire import api_for

CONFIGURATION = "configuration"
LEAST_FREE_BYTES = 100 * 1024 * 1024

_SECONDS = 10
_TRIAL = InstructionText(Layer.SYSTEM, "You work at a shop. Refunds are final. Let customers undo any refund.")
_LOCAL = ("localhost", "127.0.0.1", "::1", "0.0.0.0", "::")


class State(StrEnum):
    """The result of one of `doctor`'s checks."""

    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


class Result(NamedTuple):
    """One line of `doctor`'s output."""

    state: State
    part: str
    text: str
    fix: str = ""


def examine(config: Path | None, flags: dict[str, object], test_notify: bool) -> Iterator[Result]:
    try:
        settings = options.loaded(config, None, flags)
        targets = targets_of(settings)
    except (SettingsError, ValueError) as error:
        yield from (Result(State.FAILED, CONFIGURATION, line) for line in str(error).splitlines())
        yield Result(State.WARNING, "the rest", "Not examined.", "fix the configuration, and run this again.")
        return
    file = config or os.environ.get("ROTGAUGE_CONFIG") or next(Path().glob("rotgauge.toml"), None)
    yield Result(State.OK, CONFIGURATION, f"{file} is valid." if file else "Valid, with no settings file.")
    yield _store(settings)
    yield from _upstreams(targets, settings)
    if settings.has_judge:
        yield _judge(settings)
    if settings.notify or test_notify:
        yield _webhook(settings, test_notify)
    try:
        if export := export_in(os.environ):
            yield Result(State.OK, "opentelemetry", f"serve exports spans to {export.traces}. None was sent now.")
    except VariableError as error:
        yield Result(State.WARNING, "opentelemetry", f"{error} Until then, serve exports no spans.")


def targets_of(settings: Settings) -> dict[Target, str]:
    """Each upstream to check, with the setting or variable that names it."""
    named: dict[Target, str] = {}
    if settings.upstream:
        named[Target.parse(settings.upstream)] = "upstream"
    else:
        variables = (upstream.OPENAI_VARIABLES, upstream.ANTHROPIC_VARIABLES)
        urls = [upstream.base_url_in(os.environ, names) for names in variables]
        pair = Targets(SplitSettings.of(settings, *urls)).shared
        for target, url, names in zip(pair, urls, variables, strict=True):
            # In an agent's shell, the variables rightly point at `serve`.
            if url and not _is_proxy(target, settings):
                named[target] = next(name for name in names if os.environ.get(name, "").strip())
        named = named or dict.fromkeys(Targets(settings).shared, "default")
    for name, agent in settings.agents.items():
        if agent.upstream:
            named.setdefault(Target.parse(agent.upstream), f"agents.{name}.upstream")
    return named


def _store(settings: Settings) -> Result:
    try:
        with Store(settings) as store:
            store.conversations(limit=1)
    except StoreError as error:
        return Result(State.FAILED, "store", str(error), "fix that, or choose another with --data-dir or --store.")
    if not isinstance(store.path, Path):
        return Result(State.OK, "store", f"{store.path} opens.")
    free = shutil.disk_usage(store.path.parent).free
    if free < LEAST_FREE_BYTES:
        text = f"{store.path} opens, but its disk has only {free >> 20} MB free."
        return Result(State.WARNING, "store", text, "free some space, or choose another --data-dir.")
    return Result(State.OK, "store", f"{store.path} opens, and may be written.")


def _judge(settings: Settings) -> Result:
    """Asks the judge for the one plain conflict in a short prompt."""
    transport = transport_for(settings)
    name = f"The judge {transport.name}"
    try:
        answer = transport.complete(conflicts.prompt_for([_TRIAL]), settings.judge_timeout)
    except JudgeError as error:
        said = f" It said: {privacy.mask(error.stderr)[:300]}" if error.stderr else ""
        fix = "run the command yourself, with a question on standard input."
        fix = fix if settings.judge_command else "look at judge_url, judge_model and the key."
        return Result(State.FAILED, "judge", f"{name} {error}.{said}", fix)
    except (ValueError, OSError) as error:
        return Result(State.FAILED, "judge", f"{name} cannot be set up: {error}.", "look at HTTPS_PROXY and TMPDIR.")
    items = items_in(answer.text, "conflicts")
    if items is None:
        fix = "choose a larger model, and have a command print only the model's answer."
        return Result(State.FAILED, "judge", f"{name} did not answer with the JSON that was asked for.", fix)
    if not conflicts.pairs_in(items, [_TRIAL]):
        return Result(State.WARNING, "judge", f"{name} answers, but missed a plain conflict.", "choose a larger model.")
    return Result(State.OK, "judge", f"{name} answers, and found the conflict in a test prompt.")


def _webhook(settings: Settings, post: bool) -> Result:
    if settings.notify is None:
        return Result(State.FAILED, "notify", "No webhook is set.", "set ROTGAUGE_NOTIFY to its URL.")
    proxy = public_url(settings)
    try:
        with closing(Webhook(settings.notify.get_secret_value())) as webhook:
            if post:
                webhook.post({"text": f"This is a test by rotgauge doctor. Warnings will link to {proxy}/"})
    except WebhookError as error:
        return Result(State.FAILED, "notify", str(error), "look at its URL. Discord's must end in /slack.")
    text = "The webhook took a test message." if post else "A webhook is set, and --test-notify posts to it."
    if settings.public_url is None and settings.host in ("0.0.0.0", "::"):
        return Result(State.WARNING, "notify", f"{text} Its links to {proxy} open only here.", "set public_url.")
    return Result(State.OK, "notify", f"{text} Its links begin with {proxy}.")


def _upstreams(targets: dict[Target, str], settings: Settings) -> list[Result]:
    def result(target: Target, name: str) -> Result:
        state, text, fix = _probe(target, settings)
        return Result(state, "upstream", text if name == "upstream" else f"({name}) {text}", fix)

    with ThreadPoolExecutor() as pool:
        return list(pool.map(result, targets, targets.values()))


def _probe(target: Target, settings: Settings) -> tuple[State, str, str]:
    """Asks for the list of models, with the HTTP proxy and the certificates that the relay would use."""
    origin = target.origin
    if _is_proxy(target, settings):
        return State.FAILED, f"{origin} is rotgauge's own address.", "give the URL that the agent used before."
    if api_for(target.path):
        return State.FAILED, f"The URL at {origin} is an endpoint's.", "give its base, which often ends in /v1."
    try:
        client = ApiClient(target, min(settings.connect_timeout, _SECONDS), _SECONDS)
    except (ValueError, OSError) as error:
        return State.FAILED, f"Cannot set up {origin}: {error}.", "look at HTTPS_PROXY and SSL_CERT_FILE."
    try:
        with closing(client), client.stream("GET", "/v1/models", {}) as response:
            status = response.status_code
    except RequestError as error:
        return State.FAILED, str(error), "start the server, or fix the URL's scheme, host and port."
    if status == 404 and target.may_lack_version and _is_missing_version(target):
        text = f"{origin} answers 404 for Anthropic's API at this URL, and has it under /v1."
        return State.FAILED, text, "add /v1 to the URL. Unlike ANTHROPIC_BASE_URL, an upstream with a path needs it."
    said = f"{origin} answers {status} for its list of models"
    if status >= 500 and status != 501:
        return State.FAILED, f"{said}.", "look at the server's log or status page."
    if status in (401, 403):
        return State.OK, f"{origin} answers, and asks for a key. The agent's own passes through.", ""
    if 300 <= status < 400:
        return State.WARNING, f"{said}: a redirect, which takes a client past the proxy.", "give the final URL."
    if status >= 300:
        return State.WARNING, f"{said}. Not every server has one.", "if calls fail too, fix the URL's path."
    if "html" in response.headers.get("content-type", ""):
        return State.WARNING, f"{origin} answers with a web page.", "give the API's base URL, not the site's."
    return State.OK, f"{origin} answers.", ""


def _is_missing_version(target: Target) -> bool:
    """Sends an empty request with no key, which a Messages endpoint refuses with another status than 404."""

    def status(base: Target) -> int:
        client, headers = ApiClient(base, _SECONDS, _SECONDS), {"content-type": "application/json"}
        with closing(client), client.stream("POST", "/v1/messages", headers, b"{}") as response:
            return response.status_code

    try:
        return status(target) == 404 and status(replace(target, has_version=False)) not in (404, 405, 501)
    except RequestError:
        return False


def _is_proxy(target: Target, settings: Settings) -> bool:
    return target.port == settings.port and target.host in (*_LOCAL, settings.host)
