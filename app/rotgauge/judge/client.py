"""`Judge` asks the model on background threads, within limits, and keeps its answers.

Instructions that failed are tried again after ten minutes.
"""

import atexit
import hashlib
import json
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Future
from typing import Any, TypeVar

from cachetools import LRUCache, TTLCache

from rotgauge.judge.answers import items_in
from rotgauge.judge.prompts import DATE, Prompt
from rotgauge.model.ports import AnswerStore
from rotgauge.model.record import Capture
from rotgauge.settings import Settings
from rotgauge.text.unicode import encode_exact

HOUR = 3600
RETRY_SECONDS = 600
FAILURES_BEFORE_PAUSE = 3
MOST_AT_ONCE = 8
RULES_TIMEOUTS = 5
"""Writing out the checks of a rule file takes a model minutes, so that task gets this many times `judge_timeout`."""
_REMEMBERED = 2048
_ANSWER_BYTES = 16 * 1024 * 1024

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")
OnFault = Callable[[str, bool], None]
"""Takes a message that is safe to show, and whether it is the first of its kind."""
OnCall = Callable[[str, str, int, int], None]
"""Takes the task, the outcome (`answered`, `stored`, `failed` or `skipped`), and the input and output tokens."""


class Judge:
    """The user's model, behind a cache, the store and an hourly limit. Safe to call from any thread.

    Only `ask` blocks, unless `wait` is set, as it is for commands that read files.
    """

    def __init__(
        self,
        settings: Settings,
        on_fault: OnFault,
        wait: bool = False,
        *,
        store: AnswerStore | None = None,
        on_call: OnCall = lambda *_: None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        from rotgauge.judge.transports import transport_for  # it loads httpx, which would delay every start

        self.waits = wait
        self._transport = transport_for(settings)
        self._settings = settings
        # An answer quotes the prompt.
        self._store = None if settings.capture is Capture.METRICS else store
        self._on_fault, self._on_call, self._clock = on_fault, on_call, clock
        self._lock = threading.RLock()
        self._answers: LRUCache[str, str] = LRUCache(_ANSWER_BYTES, getsizeof=lambda answer: 200 + len(answer))
        self._results: LRUCache[Hashable, Any] = LRUCache(_REMEMBERED)
        self._tried: TTLCache[Hashable, bool] = TTLCache(_REMEMBERED, RETRY_SECONDS, clock)
        self._said: LRUCache[str, bool] = LRUCache(100)
        self._threads: set[threading.Thread] = set()
        self._calls: deque[float] = deque(maxlen=settings.judge_calls)
        self._failures = 0
        self._paused_until = float("-inf")
        self._is_closed = False
        if settings.judge_command:
            atexit.register(self._transport.close)  # a command has its own session, which Ctrl-C does not reach

    def ask(self, prompt: Prompt, conversation: str | None = None) -> list[Any] | None:
        """The items that the judge lists, or None if it gave no answer. They are deleted with `conversation`."""
        material = DATE.sub("", prompt.material) if prompt.ignores_dates else prompt.material
        key = hashlib.sha256(encode_exact(f"{self._transport.identity}\0{prompt.instructions}{material}")).hexdigest()
        with self._lock:
            answer = self._answers.get(key)
        if answer is None and self._store:
            answer = self._store.get(key)
        if answer is not None:
            self._on_call(prompt.task, "stored", 0, 0)
        elif (answer := self._call(prompt)) is None:
            return None
        elif self._store:
            self._store.put(key, answer, conversation)
        with self._lock:
            self._answers[key] = answer
        items: list[Any] = json.loads(answer)
        return items

    def results(self, wanted: Mapping[K, Callable[[], T | None]]) -> dict[K, T]:
        """The results that are ready. The work for the others starts now, and a later turn gets them.

        Work that gives None is tried again after ten minutes.
        """
        for key, work in wanted.items():
            if self.waits and len(self._threads) >= MOST_AT_ONCE:
                self.drain()
            with self._lock:
                if key not in self._results and key not in self._tried and (future := self.start(work)):
                    self._tried[key] = True
                    future.add_done_callback(lambda done, key=key: self._remember(key, done.result()))  # type: ignore[misc]
        if self.waits:
            self.drain()
        with self._lock:
            return {key: self._results[key] for key in wanted if key in self._results}

    def start(self, work: Callable[[], T | None]) -> Future[T | None] | None:
        """Runs work that calls `ask` on a thread. A fault in it gives the result None. None if too much is running."""
        future: Future[T | None] = Future()

        def run() -> None:
            result = None
            try:
                result = work()
            except Exception as error:
                self._report(f"could not be asked ({type(error).__name__})")
            finally:
                future.set_result(result)
                with self._lock:
                    self._threads.discard(thread)

        # A daemon, so that a slow judge cannot hold up the end of the process.
        thread = threading.Thread(target=run, name="rotgauge-judge", daemon=True)
        with self._lock:
            if len(self._threads) >= MOST_AT_ONCE or self._is_closed:
                return None
            thread.start()
            self._threads.add(thread)
        return future

    def drain(self) -> None:
        """Blocks until the work under way has ended."""
        with self._lock:
            threads = list(self._threads)
        for thread in threads:
            thread.join()

    def close(self) -> None:
        """Kills the commands that are still running."""
        self._is_closed = True
        self._transport.close()
        atexit.unregister(self._transport.close)

    def _remember(self, key: Hashable, result: object) -> None:
        if result is not None:
            with self._lock:
                self._results[key] = result
                self._tried.pop(key, None)

    def _call(self, prompt: Prompt) -> str | None:
        """The answer's items, as JSON."""
        from rotgauge.judge.transports import Completion, JudgeError

        if not self._take_call():
            self._on_call(prompt.task, "skipped", 0, 0)
            return None
        seconds = self._settings.judge_timeout * (RULES_TIMEOUTS if prompt.task == "rules" else 1)
        completion, items, fault = Completion("", 0, 0), None, "did not answer with the JSON that was asked for"
        try:
            completion = self._transport.complete(prompt, seconds)
            items = items_in(completion.text, prompt.task)
        except JudgeError as error:
            fault = str(error)
        outcome = "failed" if items is None else "answered"
        self._on_call(prompt.task, outcome, completion.input_tokens, completion.output_tokens)
        with self._lock:
            self._failures = self._failures + 1 if items is None else 0
            if self._failures >= FAILURES_BEFORE_PAUSE:
                self._paused_until = self._clock() + RETRY_SECONDS
        if items is None:
            self._report(fault)
            return None
        return json.dumps(items)

    def _take_call(self) -> bool:
        with self._lock:
            now, most = self._clock(), self._settings.judge_calls
            if now < self._paused_until or self._is_closed:
                return False
            if len(self._calls) < most or now - self._calls[0] >= HOUR:
                self._calls.append(now)
                return True
        self._report(f"has used its budget (judge_calls = {most} an hour)")
        return False

    def _report(self, fault: str) -> None:
        with self._lock:
            is_first = fault not in self._said
            self._said[fault] = True
        if not self._is_closed:
            self._on_fault(f"The judge {self._transport.name} {fault}. Some text goes unjudged.", is_first)


def waiting_judge(settings: Settings, warn: Callable[[str], None], store: AnswerStore | None = None) -> Judge | None:
    """The judge of a command or function that reads recorded traffic. `warn` gets each cause of failure once."""
    if not settings.has_judge:
        return None
    return Judge(settings, lambda message, is_first: warn(message) if is_first else None, wait=True, store=store)
