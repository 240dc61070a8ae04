"""The real proxy in front of a scripted model, and what a test may assert about its traffic."""

import os
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self
from unittest.mock import patch

import msgspec

from rotgauge import server
from rotgauge.model.findings import Code, Severity
from rotgauge.model.record import TurnRecord
from rotgauge.rules import faults_in
from rotgauge.scripted import Received, Say, Script, ScriptedUpstream
from rotgauge.settings import nearest
from rotgauge.settings.keywords import from_keywords
from rotgauge.telemetry import describe
from rotgauge.testing.images import SentImage, Source, difference, images_in
from rotgauge.testing.messages import Expected, SentMessage, messages_in, mismatch


class ScriptedProxy:
    """The real proxy with a scripted model behind it.

    It starts when its URL is first read, and stops at the end of the `with` block. The keywords are settings.
    """

    def __init__(self, **settings: Any) -> None:
        self._parts = ExitStack()
        self._running: server.Running | None = None
        self._upstream = ScriptedUpstream(self._answer)
        self._replies: deque[Say | str | Script] = deque()
        self._script: Script = lambda _: "OK"
        self._script_fault: BaseException | None = None
        self._records: list[TurnRecord] = []
        self.configure(**settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()
        self._running = None
        self._raise_script_fault()

    def configure(self, *, config: str | os.PathLike[str] | None = None, **settings: Any) -> None:
        """Replaces the settings. The address, upstreams and store stay the fixture's own."""
        if self._running:
            raise RuntimeError("The proxy is already running. Call configure() before you read its URL.")
        self._settings = from_keywords(settings, config, faults_in)

    @property
    def url(self) -> str:
        """The base URL for Anthropic's SDK, and for Google's."""
        self._running = self._running or self._start()
        return self._running.url

    @property
    def base_url(self) -> str:
        """The base URL for OpenAI's SDK."""
        return f"{self.url}/v1"

    def reply(self, *replies: Say | str | Script) -> None:
        """Queues the model's next replies, one for each request."""
        for reply in replies:
            if not (isinstance(reply, Say | str) or callable(reply)):
                raise TypeError(f"A reply is a text, a Say or a function of the request, not {type(reply).__name__}.")
        self._replies.extend(replies)

    def script(self, answer: Script) -> None:
        """Answers each request for which no reply is queued. Without a script, the model says "OK"."""
        self._script = answer

    @property
    def requests(self) -> list[dict[str, Any]]:
        """The bodies that reached the model, oldest first."""
        return [received.body for received in self._upstream.received]

    @property
    def records(self) -> list[dict[str, Any]]:
        """The record of each finished turn, oldest first."""
        return [msgspec.json.decode(msgspec.json.encode(record)) for record in self._finished()]

    @property
    def findings(self) -> list[dict[str, Any]]:
        """Each finding of any severity, on the turn on which it was new."""
        return [finding for record in self.records for finding in record["findings"] if finding["new"]]

    def images(self, request: int = -1) -> list[SentImage]:
        """The images of one request, in order; by default, of the last."""
        __tracebackhide__ = True
        return images_in(self._request(request).body)

    def assert_images(self, expected: Iterable[Source], *, request: int = -1, among: Iterable[Source] = ()) -> None:
        """Just these images reached the model, in this order. `among` is all of them, oldest first, to number them."""
        __tracebackhide__ = True
        if isinstance(expected, str | bytes | os.PathLike | set | frozenset):
            raise TypeError("Give the images as a list, in the order in which the model should get them.")
        if why := difference(self.images(request), list(expected), list(among)):
            raise AssertionError(why)

    def messages(self, request: int = -1) -> list[SentMessage]:
        """The messages of one request, in order, each with its `role` and `text`; by default, of the last."""
        __tracebackhide__ = True
        return messages_in(self._request(request).context)

    def assert_messages(
        self, expected: Iterable[Expected], *, request: int = -1, among: Iterable[Expected] = ()
    ) -> None:
        """Just these messages reached the model, in this order. Each is a text or a message dict.

        The system prompt is compared only if `expected` has one. `among` is all messages, oldest first, to number them.
        """
        __tracebackhide__ = True
        if isinstance(expected, str | dict | set | frozenset):
            raise TypeError("Give the messages as a list, in the order in which the model should get them.")
        if why := mismatch(self._request(request).context, expected, among):
            raise AssertionError(why)

    def assert_no_findings(self, severity: str = "warning", *, ignore: Iterable[str] = ()) -> None:
        """No turn had a finding of this severity or higher, but for the codes in `ignore`."""
        __tracebackhide__ = True
        if severity not in list(Severity):
            raise ValueError(f"`severity` must be one of {', '.join(Severity)}, not {severity!r}.")
        ignored = {ignore} if isinstance(ignore, str) else set(ignore)
        for code in ignored - set(Code):
            raise ValueError(f"No check has the code {code!r}. Did you mean {nearest(code, list(Code))}?")
        requests, records = len(self._received()), self._finished()
        lines = [
            line
            for record in records
            for finding in record.findings
            if finding.new and finding.severity.rank >= Severity(severity).rank and finding.code not in ignored
            for line in describe(record, finding)
        ]
        if lines:
            raise AssertionError("\n".join(["rotgauge found:", *lines]))
        if len(records) < requests:
            raise AssertionError(
                f"Only {len(records)} of {requests} requests were inspected. "
                "Read each stream to its end, and send no x-rotgauge-bypass header."
            )

    def _start(self) -> server.Running:
        folder = self._parts.enter_context(TemporaryDirectory(prefix="rotgauge-test-"))
        own = {"upstream": self._parts.enter_context(self._upstream).url}
        # Whatever upstreams a settings file names, a test's requests must not leave the machine.
        agents = {name: table.model_copy(update=own) for name, table in self._settings.agents.items()}
        place = {"host": "127.0.0.1", "port": 0, "store": None, "data_dir": Path(folder)}
        place |= {"judge_url": None, "judge_command": None}
        settings = self._settings.model_copy(update={**own, **place, "agents": agents})
        self._reach_loopback_directly()
        return self._parts.enter_context(
            server.running(settings, lambda report: self._records.append(report.record), log=False)
        )

    def _reach_loopback_directly(self) -> None:
        """An office's HTTP_PROXY cannot reach this machine's loopback, neither for the proxy nor for the client."""
        exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
        proxied = any(name.lower() in ("http_proxy", "all_proxy") for name in os.environ)
        if proxied and exempt != "*" and "127.0.0.1" not in exempt.split(","):
            self._parts.enter_context(patch.dict(os.environ, no_proxy=f"{exempt},127.0.0.1".lstrip(",")))

    def _answer(self, received: Received) -> Say | str:
        try:
            reply = self._replies.popleft()
        except IndexError:
            reply = self._script
        try:
            said = reply(received) if callable(reply) else reply
            if not isinstance(said, Say | str):
                raise TypeError(f"A script must return a text or a Say, not {type(said).__name__}.")
        except BaseException as error:  # pytest.fail raises no Exception
            self._script_fault = self._script_fault or error
            # SDKs retry a 500.
            return Say(f"The test's script raised {error!r}.", status=400)
        return said

    def _raise_script_fault(self) -> None:
        """The script runs on another thread, and the agent under test may swallow the error that it gets."""
        fault, self._script_fault = self._script_fault, None
        if fault:
            raise fault

    def _received(self) -> list[Received]:
        __tracebackhide__ = True
        self._raise_script_fault()
        if not self._upstream.received:
            raise AssertionError("No request reached the model. Is the client's base URL the fixture's `base_url`?")
        return list(self._upstream.received)

    def _request(self, index: int) -> Received:
        __tracebackhide__ = True
        received = self._received()
        if not -len(received) <= index < len(received):
            raise AssertionError(f"There is no request {index}: {len(received)} reached the model, counted from 0.")
        return received[index]

    def _finished(self) -> list[TurnRecord]:
        if self._running:
            self._running.drain()
        return sorted(self._records, key=lambda record: record.time)
