"""Forwards a request to the upstream and streams the response back.

It is raw ASGI, since a framework's streaming response would leave the upstream open when the client goes.
"""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter
from typing import TypeVar

from starlette.types import Receive, Scope, Send

from rotgauge.engine import Inspection
from rotgauge.model.call import Call
from rotgauge.proxy import headers
from rotgauge.proxy.analysis import Analysis, Job
from rotgauge.proxy.outputs import Outputs
from rotgauge.proxy.priority import relay_priority
from rotgauge.proxy.recording import Recording
from rotgauge.proxy.request import Request
from rotgauge.proxy.signed_edits import SignedEdits
from rotgauge.proxy.uploads import NoRoomError, StalledError, Upload, Uploads
from rotgauge.settings import Settings
from rotgauge.telemetry.families import Incomplete
from rotgauge.upstream import Target, Targets, is_contained
from rotgauge.upstream.relay_client import Client, Headers, Response, UpstreamError
from rotgauge.wire import counted_api, error_body, model_in
from rotgauge.wire.encoding import TooLargeError, decode, is_encoded

HEADER_WAIT_SECONDS = 0.25
BRIEF_HEADER_WAIT_SECONDS = 0.015
QUEUE_WAIT_SECONDS = 2.0
"""How long a request waits for its remedies behind other turns."""
OWN_WORK_WAIT_SECONDS = 8.0
"""How much longer it waits once its own analysis is under way."""
_RETRY_SOON = (b"retry-after", b"1")
_CLOSE = (b"connection", b"close")
T = TypeVar("T")


class Relay:
    """The ASGI app for every path that is not rotgauge's own."""

    def __init__(
        self,
        settings: Settings,
        targets: Targets,
        client: Client,
        analysis: Analysis,
        signed: SignedEdits,
        outputs: Outputs,
    ):
        self.limit = settings.max_body_bytes
        self.uploads = Uploads(settings.max_inflight_bytes // 4, outputs.metrics.uploads)
        self.is_stopping = False
        """New requests are refused."""
        self.open_requests = 0
        """Those whose upload is complete, and whose answer is not."""
        self.targets = targets
        self.client = client
        self.analysis = analysis
        self.signed = signed
        self.outputs = outputs
        # Few threads, since each may hold a body as large as the limit.
        self.decoders = ThreadPoolExecutor(2, thread_name_prefix="rotgauge-decode")
        self.restorers = ThreadPoolExecutor(4, thread_name_prefix="rotgauge-restore")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await _Exchange(self, Request(scope), receive, send).run()

    async def close(self) -> None:
        await self.client.close()
        self.decoders.shutdown(wait=False)
        self.restorers.shutdown(wait=False)


class _Exchange:
    """One request and its answer."""

    def __init__(self, relay: Relay, request: Request, receive: Receive, send: Send) -> None:
        self._relay = relay
        self._request = request
        self._receive = receive
        self._send = send
        self._recording = Recording(relay.limit)
        self._upload = Upload(relay.uploads)
        self._job: Job | None = None
        self._model: str | None = None
        """Of a turn that was shed."""
        self._answering = False
        self._ended = False

    async def run(self) -> None:
        try:
            await self._serve()
        except TooLargeError:
            limit = self._relay.limit
            await self._refuse(413, f"The request body is over the limit of {limit:,} bytes (max_body_bytes).")
        except NoRoomError:
            message = "Too many large requests are under way (max_inflight_bytes)."
            self._relay.outputs.metrics.refused()
            self._relay.outputs.warn(message)
            await self._refuse(503, f"{message} Try again.", [_RETRY_SOON])
        except StalledError:
            await self._refuse(408, "The rest of the request body did not arrive.", [_CLOSE])
        except UpstreamError as error:
            if self._answering and not self._ended:
                self._recording.broken_off = error.status
            self._relay.outputs.warn(str(error))
            await self._refuse(error.status, str(error))
        except Exception as error:
            # Only the type: an HTTP library's message can quote a header or the URL.
            self._relay.outputs.fault("relay", RuntimeError(type(error).__name__).with_traceback(error.__traceback__))
            await self._refuse(502, f"The request could not be relayed ({type(error).__name__}).")
        finally:
            self._upload.release()
            self._end()

    async def _serve(self) -> None:
        request = self._request
        if request.wants_websocket:
            return await self._refuse(426, "WebSockets are not relayed. Use HTTP.")
        if not is_contained(request.path):
            return await self._refuse(400, "The path must start with / and hold no . or .. segment.")
        if not await self._upload.read(self._receive, request.length, self._relay.limit):
            return None
        if self._relay.is_stopping:
            return await self._refuse(503, "The proxy is stopping. Try again.", [_RETRY_SOON, _CLOSE])
        self._recording = Recording(self._relay.limit)  # the clock starts after the client's upload
        # The time-out has no deadline until the client leaves. It then cancels whatever is being awaited.
        presence = asyncio.timeout(None)
        watcher = asyncio.create_task(self._watch_client(presence))
        self._relay.open_requests += 1
        try:
            async with presence:
                await self._forward()
        except TimeoutError:
            if not presence.expired():
                raise
        finally:
            watcher.cancel()
            self._relay.open_requests -= 1
        return None

    async def _watch_client(self, presence: asyncio.Timeout) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        if not self._ended:
            self._recording.client_left = True
            self._end()
        presence.reschedule(0)

    async def _forward(self) -> None:
        relay, request, upload = self._relay, self._request, self._upload
        target = relay.targets.choose(request.agent, request.api, request.path, request.headers, request.query)
        is_edited = not request.bypasses and upload.replace(await self._edit(upload.body, target))
        outgoing = headers.for_upstream(request.raw_headers, edited=is_edited)
        if upload.is_large:
            outgoing.append((b"content-length", b"%d" % len(upload.body)))
        self._recording.sent()
        response = await relay.client.send(
            target, request.method, request.path, request.query, outgoing, upload.outgoing()
        )
        try:
            await self._answer(response)
        finally:
            response.close()

    async def _edit(self, body: bytes, target: Target) -> bytes | None:
        """Starts the analysis of a turn, and returns the body to send in place of the client's, if there is one."""
        relay, request = self._relay, self._request
        may_be_signed = relay.signed.may_apply(request.agent)
        api = request.api or (counted_api(request.path) if may_be_signed and request.method == "POST" else None)
        if api is None:
            return None
        plain: bytes | None = body
        if is_encoded(encoding := request.headers.get("content-encoding", "")):
            loop = asyncio.get_running_loop()
            plain = await loop.run_in_executor(relay.decoders, decode, body, encoding, relay.limit)
        if plain is None or self._ended:
            return None
        recalled = await self._off_loop(relay.signed.recall, api, plain, request.agent) if may_be_signed else None
        if request.api is None or self._ended:
            return await self._off_loop(relay.signed.restore, recalled) if recalled else None
        call = Call(
            api=api,
            body=plain,
            agent=request.agent,
            path=request.path,
            headers=request.headers,
            query=request.query,
            upstream_host=target.host,
            upstream_port=target.port,
            signed=recalled.history if recalled else None,
        )
        inspection = await self._analyse(call)
        if recalled is None:
            return inspection.body if inspection else None
        # However far behind the analysis is, the earlier edits go back in.
        outgoing = await self._off_loop(relay.signed.commit, recalled, inspection)
        outgoing = outgoing or await self._off_loop(relay.signed.without_thinking, recalled)
        if outgoing and self._job and not self._ended:
            self._job.note_sent(outgoing)
        return outgoing.body if outgoing else None

    async def _off_loop(self, step: Callable[..., T], *arguments: object) -> T | None:
        """Runs a step that waits for the store. A fault in it is counted, and gives None."""
        try:
            return await asyncio.get_running_loop().run_in_executor(self._relay.restorers, step, *arguments)
        except Exception as error:
            self._relay.outputs.fault("remedy", error)
            return None

    async def _analyse(self, call: Call) -> Inspection | None:
        """Starts the analysis. Only a remedy makes this wait for it, and return its result."""
        analysis = self._relay.analysis
        self._job = job = analysis.start(call, self._recording)
        if job is None:
            self._model = model_in(call.body, call.path)
        if job is None or not job.is_treated:
            return None
        if not analysis.is_behind(job, QUEUE_WAIT_SECONDS if analysis.is_queued(job) else OWN_WORK_WAIT_SECONDS):
            await analysis.wait(job, QUEUE_WAIT_SECONDS)
            if not job.inspected and not analysis.is_queued(job):
                await analysis.wait(job, OWN_WORK_WAIT_SECONDS)
        if not job.inspected:
            job.untreated = True
            self._relay.outputs.shed(Incomplete.UNTREATED)
            return None
        return job.take_inspection()

    async def _answer(self, response: Response) -> None:
        relay_priority.claim()
        send, recording = self._send, self._recording
        recording.opened(response.status, response.headers)
        await self._start(response.status, response.headers)
        while chunk := await response.read():
            relay_priority.claim()
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
            if self._job is not None and not self._ended and recording.add(chunk):
                self._end()
        await send({"type": "http.response.body"})

    async def _start(self, status: int, given: Headers, own: Sequence[tuple[bytes, bytes]] = ()) -> None:
        job, analysis = self._job, self._relay.analysis
        added: Headers = []
        if job is not None:
            is_near = not (job.inspected or job.held or analysis.is_overloaded)
            if is_near and not analysis.is_behind(job, HEADER_WAIT_SECONDS):
                since = perf_counter()
                patience = BRIEF_HEADER_WAIT_SECONDS if analysis.is_behind_huge(job) else HEADER_WAIT_SECONDS
                await analysis.wait(job, patience)
                self._recording.overhead += perf_counter() - since
            if not job.inspected or job.untreated:
                added = headers.describe_turn(job.id, None)
            elif job.inspection is not None:
                added = headers.describe_turn(job.id, job.inspection)
        self._answering = True
        passed = headers.for_client(given, [*added, *own])
        await self._send({"type": "http.response.start", "status": status, "headers": passed})

    async def _refuse(self, status: int, message: str, own: Sequence[tuple[bytes, bytes]] = ()) -> None:
        if self._answering:
            # Leaving out the body's end makes the server drop the connection, so the client sees a broken stream.
            return
        self._upload.release()
        body = error_body(self._request.dialect, status, f"rotgauge: {message}")
        given = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        if not self._ended:
            self._recording.status = status
            self._recording.add(body)
        await self._start(status, given, own)
        await self._send({"type": "http.response.body", "body": body})

    def _end(self) -> None:
        """Hands the turn over. No await may come between the reply's last bytes and this, or the next turn could."""
        if self._ended:
            return
        self._ended = True
        self._recording.ended()
        if self._job is not None:
            self._relay.analysis.end(self._job)
        elif self._request.api is not None:
            self._relay.outputs.request(self._request.agent, self._model, self._request.api, self._recording)
