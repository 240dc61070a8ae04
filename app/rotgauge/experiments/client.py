"""Sends an experiment's requests over HTTP, and retries those that may succeed later.

A 429 gets up to 8 attempts and a server error up to 4, following `retry-after` up to 300 seconds.
"""

import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Self

import stamina
from msgspec import structs

from rotgauge import privacy, wire
from rotgauge.experiments.endpoint import Endpoint
from rotgauge.experiments.replaying import without_store
from rotgauge.experiments.samples import ExperimentError
from rotgauge.model.context import Api
from rotgauge.model.reply import Reply, Stop
from rotgauge.settings import Settings
from rotgauge.upstream.api_client import AnswerTooLongError, ApiClient, HttpAnswer, RequestError
from rotgauge.upstream.routes import Failure

ATTEMPTS = 4
THROTTLED_ATTEMPTS = 8
LONGEST_WAIT = 300
_FIRST_WAIT = 0.5
_READ_SECONDS = 900
_LONGEST_ANSWER = 32 * 1024 * 1024
_LONGEST_ERROR = 400
# A shorter key is a placeholder, such as `ollama`, which a reply may hold as a word.
_SHORTEST_KEY = 12
_TRANSIENT = (408, 409, 425, 429)
_NO_CREDIT = re.compile(rb"insufficient_quota|credit balance is too low")
_STORE_FIELD = re.compile(rb"\bstore\b")


class _TransientError(Exception):
    """A failure that is worth a retry, after `seconds` if the upstream asked for a wait."""

    def __init__(self, why: str, seconds: float | None = None) -> None:
        super().__init__(why)
        self.seconds = seconds


def _should_retry(error: BaseException) -> bool | float:
    """For stamina: whether to retry, or how long to wait first."""
    return isinstance(error, _TransientError) and (True if error.seconds is None else error.seconds)


class HttpSender:
    """A `Sender` for a real upstream, to be used in a `with` block. `on_wait` gets a note before each retry."""

    def __init__(self, endpoint: Endpoint, settings: Settings, on_wait: Callable[[str], None] = lambda _: None) -> None:
        self._endpoint = endpoint
        self._origin = endpoint.target.origin
        self._on_wait = on_wait
        self._has_answered = False
        self._knows_store = True
        self._is_closed = False
        stamina.instrumentation.set_on_retry_hooks(())  # its own log line would repeat the note
        try:
            self._client = ApiClient(endpoint.target, settings.connect_timeout, settings.read_timeout or _READ_SECONDS)
        except (ValueError, OSError) as error:
            raise ExperimentError(f"Cannot set up {self._origin}: {error}.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed = True
        self._client.close()

    def __call__(self, api: Api, body: bytes) -> Reply:
        # `_attempt` counts the attempts, since their limit depends on the failure.
        for attempt in stamina.retry_context(
            _should_retry, attempts=None, timeout=None, wait_initial=_FIRST_WAIT, wait_max=LONGEST_WAIT, wait_jitter=0
        ):
            with attempt:
                try:
                    return self._attempt(api, body, attempt.num)
                except _TransientError as error:
                    if not self._is_closed:
                        seconds = attempt.next_wait if error.seconds is None else error.seconds
                        self._on_wait(f"{error} Trying again in {seconds:.3g} s.")
                    raise
        raise AssertionError("the last attempt returns or raises")

    def _attempt(self, api: Api, body: bytes, number: int) -> Reply:
        sends_store = self._knows_store
        status, headers, answer = self._post(body if sends_store else without_store(body), number)
        if api is Api.CHAT and sends_store and status in (400, 422) and _STORE_FIELD.search(answer):
            self._knows_store = False
            return self._attempt(api, body, number)
        reply = self._read(api, status, answer)
        said = f"{self._origin} answered {status}" + (f": {reply.error.rstrip('.')}." if reply.error else ".")
        if reply.stop is Stop.OVERFLOW or not (reply.failed or (reply.stop is Stop.OTHER and not reply.messages)):
            self._has_answered = True
            return reply
        if status in (401, 402) or _NO_CREDIT.search(answer):
            raise ExperimentError(said + self._advice(status))
        is_transient = (
            status in _TRANSIENT or (status >= 500 and status != 501) or (status == 200 and self._has_answered)
        )
        if is_transient and number < (THROTTLED_ATTEMPTS if status == 429 else ATTEMPTS):
            asked = retry_after(headers)
            if asked is not None and asked > LONGEST_WAIT:
                raise ExperimentError(f"{said}\nIt asks for a wait of {asked:,.0f} s. Run this again after that.")
            raise _TransientError(said, asked)
        if status == 429 or not self._has_answered:
            raise ExperimentError(said + (f"\nThat was attempt {number}." if is_transient else self._advice(status)))
        return structs.replace(reply, stop=Stop.ERROR, error=said)

    def _post(self, body: bytes, number: int) -> HttpAnswer:
        if self._is_closed:  # a parallel request that was waiting to retry must not cost money now
            raise ExperimentError("The experiment has ended.")
        try:
            return self._client.post(self._endpoint.path, self._endpoint.headers, body, _LONGEST_ANSWER)
        except AnswerTooLongError:
            raise ExperimentError(f"{self._origin} gave an answer of over {_LONGEST_ANSWER >> 20} MB.") from None
        except RequestError as error:
            # A server that was never reached has the wrong address, and waiting will not mend that.
            if number < ATTEMPTS and (self._has_answered or error.failure is Failure.BROKEN_OFF):
                raise _TransientError(str(error)) from None
            raise ExperimentError(str(error)) from None

    def _read(self, api: Api, status: int, answer: bytes) -> Reply:
        secrets = self._endpoint.secrets
        if status >= 300 or any(len(secret) >= _SHORTEST_KEY and secret.encode() in answer for secret in secrets):
            answer = privacy.mask_body(answer, secrets)
        reply = wire.read_reply(api, status, answer)
        error = privacy.printable(privacy.mask(reply.error or "", secrets))[:_LONGEST_ERROR] or None
        # OpenAI answers 429 to a request that is larger than a whole minute's allowance, and always will.
        is_too_large = status == 413 or (status == 429 and "request too large" in (error or "").lower())
        return structs.replace(reply, error=error, stop=Stop.OVERFLOW if is_too_large else reply.stop)

    def _advice(self, status: int) -> str:
        variable = self._endpoint.variable
        if status in (401, 403):
            return f"\nThe key came from {variable}." if self._endpoint.has_key else f"\nSet {variable} to your key."
        if status in (404, 405, 501):
            return "\nCheck the model's name, the upstream's base URL, and that it serves this API."
        if 300 <= status < 400:
            return "\nThat is a redirect. Give the final URL as --upstream."
        return "\nThat was not a model's reply. Check the upstream's base URL." if status < 300 else ""


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The wait that the upstream asks for, in seconds. Its header gives milliseconds, seconds or a date."""
    for name, scale in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", headers.get(name, "")):
            return float(headers[name]) / scale
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    return None
