"""Asks an OpenAI-compatible endpoint for the conflicts in a set of instructions."""

import json
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace

from cachetools import LRUCache, TTLCache

from rotgauge.judge.claims import claims_in, question
from rotgauge.model.ports import Claim, InstructionText
from rotgauge.settings import Settings
from rotgauge.upstream.api_client import AnswerTooLongError, ApiClient, RequestError
from rotgauge.upstream.routes import Failure
from rotgauge.upstream.targets import Target

HOUR = 3600
RETRY_SECONDS = 600
FAILURES_BEFORE_PAUSE = 3
MOST_AT_ONCE = 8
_REMEMBERED = 2048
_LONGEST_ANSWER = 1024 * 1024

OnFault = Callable[[str, bool], None]
"""Takes a message that is safe to show, and whether it is the first of its kind."""


class _JudgeError(Exception):
    """A failed call. Its message completes the sentence "The judge…"."""


class RemoteJudge:
    """A judge behind a Chat Completions endpoint, with a cache and an hourly limit on calls.

    `claims` does not block unless `wait` is set: it starts a call, and a later turn gets the answer.
    """

    def __init__(
        self, settings: Settings, on_fault: OnFault, wait: bool = False, clock: Callable[[], float] = time.monotonic
    ) -> None:
        target = Target.parse(settings.judge_url or "")
        self._target = replace(target, path=target.path.removesuffix("/chat/completions"))
        self._settings = settings
        self._on_fault = on_fault
        self._wait = wait
        self._clock = clock
        self._lock = threading.RLock()
        self._known: LRUCache[int, Sequence[Claim]] = LRUCache(_REMEMBERED)
        self._failed: TTLCache[int, bool] = TTLCache(_REMEMBERED, RETRY_SECONDS, clock)
        self._refused: LRUCache[int, bool] = LRUCache(_REMEMBERED)
        self._said: LRUCache[str, bool] = LRUCache(100)
        self._asking: dict[int, threading.Thread] = {}
        self._calls: deque[float] = deque(maxlen=settings.judge_calls)
        self._failures = 0
        self._paused_until = float("-inf")

    def claims(self, key: int, passages: Callable[[], Sequence[InstructionText]]) -> Sequence[Claim]:
        with self._lock:
            if key not in self._known and self._may_ask(key):
                # A daemon, so that a slow judge cannot hold up the end of the process.
                thread = threading.Thread(target=self._run, args=(key, passages), name="rotgauge-judge", daemon=True)
                thread.start()
                self._asking[key] = thread
                self._calls.append(self._clock())
        if self._wait:
            self.drain()
        with self._lock:
            return self._known.get(key, ())

    def drain(self) -> None:
        """Blocks until the calls under way have ended."""
        with self._lock:
            threads = list(self._asking.values())
        for thread in threads:
            thread.join()

    def _may_ask(self, key: int) -> bool:
        now = self._clock()
        if key in self._asking or key in self._failed or len(self._asking) >= MOST_AT_ONCE or now < self._paused_until:
            return False
        if len(self._calls) < self._settings.judge_calls or now - self._calls[0] >= HOUR:
            return True
        if key not in self._refused:
            self._refused[key] = True
            self._report(f"has used its budget (judge_calls = {self._settings.judge_calls} an hour)")
        return False

    def _run(self, key: int, passages: Callable[[], Sequence[InstructionText]]) -> None:
        claims, fault = None, "gave no list of conflicts"
        try:
            masked = passages()
            claims = claims_in(_content(self._post(masked)), masked)
        except _JudgeError as error:
            fault = str(error)
        except Exception as error:
            fault = f"could not be asked ({type(error).__name__})"
        with self._lock:
            del self._asking[key]
            if claims is not None:
                self._known[key], self._failures = claims, 0
                return
            self._failed[key] = True
            self._failures += 1
            if self._failures >= FAILURES_BEFORE_PAUSE:
                self._paused_until = self._clock() + RETRY_SECONDS
            self._report(fault)

    def _report(self, fault: str) -> None:
        is_first = fault not in self._said
        self._said[fault] = True
        self._on_fault(f"The judge at {self._target.origin} {fault}. Some instructions go unjudged.", is_first)

    def _post(self, passages: Sequence[InstructionText]) -> bytes:
        settings = self._settings
        # No temperature and no token limit: reasoning models refuse the usual names and values.
        body = json.dumps({"model": settings.judge_model, "messages": question(passages)}).encode()
        # If the judge stands behind rotgauge, its own prompt must not be judged in turn.
        headers = {"content-type": "application/json", "x-rotgauge-bypass": "1"}
        if settings.judge_key:
            headers["authorization"] = f"Bearer {settings.judge_key.get_secret_value()}"
        seconds = settings.judge_timeout
        try:
            with closing(ApiClient(self._target, seconds, seconds)) as client:
                answer = client.post("/v1/chat/completions", headers, body, _LONGEST_ANSWER, seconds)
        except AnswerTooLongError:
            raise _JudgeError("gave too long an answer") from None
        except RequestError as error:
            is_late = error.failure is Failure.TIMEOUT
            raise _JudgeError(f"did not answer in {seconds:g} s" if is_late else error.reason) from None
        if answer.status != 200:
            hint = "; its key goes in ROTGAUGE_JUDGE_KEY" if answer.status in (401, 403) else ""
            raise _JudgeError(f"answered with status {answer.status}{hint}")
        return answer.body


def _content(body: bytes) -> str:
    try:
        content = json.loads(body)["choices"][0]["message"]["content"] or ""
        return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise _JudgeError("did not answer as Chat Completions does") from None
