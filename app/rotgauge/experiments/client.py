"""Sends an experiment's requests over HTTP, and tries again where that can help."""

import asyncio
import re
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Self

from msgspec import structs

from rotgauge import privacy, wire
from rotgauge.experiments.endpoint import Endpoint
from rotgauge.experiments.errors import ExperimentError
from rotgauge.experiments.replaying import without_store
from rotgauge.model.context import Api
from rotgauge.model.reply import Reply, Stop
from rotgauge.settings import Settings
from rotgauge.upstream import Client, UpstreamError

ATTEMPTS = 4
THROTTLED_ATTEMPTS = 8
LONGEST_WAIT = 300
_FIRST_WAIT = 0.5
_READ_SECONDS = 900
_LONGEST_ANSWER = 32 * 1024 * 1024
_LONGEST_ERROR = 400
# A shorter one is a placeholder, such as `ollama`, which a reply may hold as a word.
_SHORTEST_KEY = 12
_PASSING = (408, 409, 425, 429)
_NO_CREDIT = re.compile(rb"insufficient_quota|credit balance is too low")
_STORE_FIELD = re.compile(rb"\bstore\b")


class HttpSender:
    """A `Sender` inside a `with` block. Its event loop has a thread of its own, so that Ctrl-C reaches the caller."""

    def __init__(
        self,
        endpoint: Endpoint,
        settings: Settings,
        on_wait: Callable[[str], None] = lambda _: None,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
    ) -> None:
        self._endpoint = endpoint
        self._origin = endpoint.target.origin
        self._headers = [(name.encode(), value.encode()) for name, value in endpoint.headers.items()]
        self._on_wait = on_wait
        self._sleep = sleep
        self._has_answered = False
        self._knows_store = True
        try:
            self._client = Client([endpoint.target], settings.connect_timeout, settings.read_timeout or _READ_SECONDS)
        except (ValueError, OSError) as error:
            raise ExperimentError(f"Cannot set up {self._origin}: {error}.") from None

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="rotgauge-lab", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def __call__(self, api: Api, body: bytes) -> Reply:
        future = asyncio.run_coroutine_threadsafe(self._ask(api, body), self._loop)
        try:
            return future.result()
        finally:
            future.cancel()

    async def _close(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._client.close()

    async def _ask(self, api: Api, body: bytes) -> Reply:
        attempt = 0
        while True:
            attempt += 1
            sends_store = self._knows_store
            try:
                status, headers, answer = await self._post(body if sends_store else without_store(body))
            except UpstreamError as error:
                # A server that was never reached has the wrong address, and waiting will not mend that.
                if attempt >= ATTEMPTS or not (self._has_answered or "no whole" in str(error)):
                    raise ExperimentError(str(error)) from None
                await self._wait(_backoff(attempt), str(error))
                continue
            if api is Api.CHAT and sends_store and status in (400, 422) and _STORE_FIELD.search(answer):
                self._knows_store = False
                continue
            reply = self._read(api, status, answer)
            said = f"{self._origin} answered {status}" + (f": {reply.error.rstrip('.')}." if reply.error else ".")
            if reply.stop is Stop.OVERFLOW or not (reply.failed or (reply.stop is Stop.OTHER and not reply.messages)):
                self._has_answered = True
                return reply
            if status in (401, 402) or _NO_CREDIT.search(answer):
                raise ExperimentError(said + self._advice(status))
            may_pass = status in _PASSING or (status >= 500 and status != 501) or (status == 200 and self._has_answered)
            if may_pass and attempt < (THROTTLED_ATTEMPTS if status == 429 else ATTEMPTS):
                asked = retry_after(headers)
                if asked is not None and asked > LONGEST_WAIT:
                    raise ExperimentError(f"{said}\nIt asks for a wait of {asked:,.0f} s. Run this again after that.")
                await self._wait(_backoff(attempt) if asked is None else asked, said)
                continue
            if status == 429 or not self._has_answered:
                raise ExperimentError(said + (f"\nThat was attempt {attempt}." if may_pass else self._advice(status)))
            return structs.replace(reply, stop=Stop.ERROR, error=said)

    async def _post(self, body: bytes) -> tuple[int, dict[bytes, bytes], bytes]:
        response = await self._client.send(self._endpoint.target, "POST", self._endpoint.path, "", self._headers, body)
        try:
            answer = bytearray()
            while chunk := await response.read():
                answer += chunk
                if len(answer) > _LONGEST_ANSWER:
                    raise ExperimentError(f"{self._origin} gave an answer of over {_LONGEST_ANSWER >> 20} MB.")
            return response.status, dict(response.headers), bytes(answer)
        finally:
            response.close()

    def _read(self, api: Api, status: int, answer: bytes) -> Reply:
        secrets = self._endpoint.secrets
        if status >= 300 or any(len(secret) >= _SHORTEST_KEY and secret.encode() in answer for secret in secrets):
            answer = privacy.mask_body(answer, secrets)
        reply = wire.read_reply(api, status, answer)
        error = privacy.printable(privacy.mask(reply.error or "", secrets))[:_LONGEST_ERROR] or None
        # OpenAI answers 429 to a request that is larger than a whole minute's allowance, and always will.
        is_too_large = status == 413 or (status == 429 and "request too large" in (error or "").lower())
        return structs.replace(reply, error=error, stop=Stop.OVERFLOW if is_too_large else reply.stop)

    async def _wait(self, seconds: float, why: str) -> None:
        self._on_wait(f"{why} Trying again in {seconds:.3g} s.")
        await self._sleep(seconds)

    def _advice(self, status: int) -> str:
        variable = self._endpoint.variable
        if status in (401, 403):
            return f"\nThe key came from {variable}." if self._endpoint.has_key else f"\nSet {variable} to your key."
        if status in (404, 405, 501):
            return "\nCheck the model's name, the upstream's base URL, and that it serves this API."
        if 300 <= status < 400:
            return "\nThat is a redirect. Give the final URL as --upstream."
        return "\nThat was not a model's reply. Check the upstream's base URL." if status < 300 else ""


def retry_after(headers: Mapping[bytes, bytes]) -> float | None:
    """The seconds that the upstream asks for: in milliseconds, in seconds, or as a date."""
    for name, scale in ((b"retry-after-ms", 1000), (b"retry-after", 1)):
        if re.fullmatch(rb"\d+(\.\d+)?", headers.get(name, b"")):
            return float(headers[name]) / scale
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers.get(b"retry-after", b"").decode()).timestamp() - time.time())
    return None


def _backoff(attempt: int) -> float:
    return _FIRST_WAIT * 2.0 ** (attempt - 1)
