"""The HTTP client for rotgauge's own requests to a model's API: the judge, the experiments and `doctor`.

It uses httpx's transport with no `httpx.Client` around it, since a client logs every URL, which can hold a key. So it
also keeps no cookies and follows no redirect. The proxy and the trusted authorities are the relay's (`routes.py`).
"""

import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import NamedTuple

import httpx

from rotgauge.upstream.routes import KEEP_ALIVE_SECONDS, Failure, route_to, tls_context, url_of
from rotgauge.upstream.targets import Target


class RequestError(Exception):
    """A request got no whole answer. The text is safe to show, unlike httpx's own, which can quote a header."""

    def __init__(self, target: Target, failure: Failure, error: BaseException) -> None:
        self.failure = failure
        self.reason = f"{failure} ({type(error).__name__})"
        super().__init__(f"The upstream {target.origin} {self.reason}.")


class AnswerTooLongError(Exception):
    """The body passed the caller's limit."""


class HttpAnswer(NamedTuple):
    """An HTTP response, read whole."""

    status: int
    headers: Mapping[str, str]
    body: bytes


class ApiClient:
    """Sends requests to one upstream, from any thread. Raises `ValueError` for a bad proxy or certificate variable."""

    def __init__(self, target: Target, connect_timeout: float, read_timeout: float) -> None:
        self._target = target
        self._timeout = httpx.Timeout(read_timeout, connect=connect_timeout).as_dict()
        route = route_to(target)
        tls = tls_context(route.is_secure)
        self._proxy = None
        if route.proxy is not None:
            login, is_secure = route.proxy_headers or route.headers, route.proxy.scheme == "https"
            self._proxy = httpx.Proxy(str(route.proxy), headers=login, ssl_context=tls if is_secure else None)
        limits = httpx.Limits(keepalive_expiry=KEEP_ALIVE_SECONDS)
        self._transport = httpx.HTTPTransport(verify=tls, proxy=self._proxy, limits=limits)

    def post(
        self, path: str, headers: Mapping[str, str], body: bytes, max_bytes: int, max_seconds: float = float("inf")
    ) -> HttpAnswer:
        """Reads the whole answer. `max_seconds` stops one that trickles in, and is tested as each piece arrives."""
        deadline = time.monotonic() + max_seconds
        with self.stream("POST", path, headers, body) as response:
            answer = bytearray()
            for chunk in response.iter_bytes():
                answer += chunk
                if len(answer) > max_bytes:
                    raise AnswerTooLongError
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("deadline")
            return HttpAnswer(response.status_code, response.headers, bytes(answer))

    @contextmanager
    def stream(self, method: str, path: str, headers: Mapping[str, str], body: bytes = b"") -> Iterator[httpx.Response]:
        """Yields the response when its headers are in. The URL's login is sent unless `headers` has its own."""
        fields = {"authorization": self._target.authorization} if self._target.authorization else {}
        fields |= {name: value.strip().encode() for name, value in {"user-agent": "rotgauge", **headers}.items()}
        try:
            request = httpx.Request(
                method,
                str(url_of(self._target, path, "")),
                headers=[(name.encode(), value) for name, value in fields.items()],
                content=body,
                extensions={"timeout": self._timeout},
            )
            with closing(self._transport.handle_request(request)) as response:
                yield response
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise RequestError(self._target, self._failure(error), error) from None

    def close(self) -> None:
        self._transport.close()

    def _failure(self, error: BaseException) -> Failure:
        if isinstance(error, httpx.TimeoutException):
            return Failure.TIMEOUT
        if not isinstance(error, httpx.ConnectError | httpx.ProxyError | httpx.InvalidURL | UnicodeError):
            return Failure.BROKEN_OFF
        cause: BaseException | None = error
        while cause := cause and (cause.__cause__ or cause.__context__):
            if isinstance(cause, ssl.SSLCertVerificationError):
                return Failure.CERTIFICATE
        return Failure.PROXY if self._proxy else Failure.UNREACHABLE
