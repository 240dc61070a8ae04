"""An HTTP client that adds nothing: no cookies, default headers, redirects, retries, decoding or pool limit."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Iterable
from functools import lru_cache
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from rotgauge.upstream.targets import Target

Headers = list[tuple[bytes, bytes]]

_SLICE = 512 * 1024
_MAX_HEADER_BYTES = 256 * 1024
_MAX_HEADERS = 1024
# Under the 5 s after which many servers close an idle connection, so that we never write to one as it closes.
_KEEP_ALIVE_SECONDS = 4
_LONGEST_KEPT_URL = 1024

_parsed = lru_cache(maxsize=64)(httpx.URL)


class UpstreamError(Exception):
    """The upstream gave no answer, or broke it off. The text is safe to show: libraries' own errors hold the URL."""

    def __init__(self, target: Target, error: BaseException) -> None:
        cause = error.__cause__ if isinstance(error, httpx.TransportError) and error.__cause__ else error
        self.status = 504 if isinstance(cause, TimeoutError) else 502
        super().__init__(f"The upstream {target.origin} {_describe(cause)} ({type(cause).__name__}).")


def _describe(error: BaseException) -> str:
    match error:
        case TimeoutError():
            return "timed out"
        case aiohttp.ClientConnectorCertificateError():
            return "has a certificate that is not trusted; SSL_CERT_FILE can name its authority"
        case aiohttp.ClientProxyConnectionError() | aiohttp.ClientHttpProxyError():
            return "is unreachable through the proxy in HTTP_PROXY or HTTPS_PROXY"
        case aiohttp.ClientConnectorError():
            return "is unreachable"
        case _:
            return "gave no whole HTTP answer"


class Response:
    """An answer whose body is still to come. Always `close` it."""

    def __init__(self, target: Target, raw: aiohttp.ClientResponse) -> None:
        self.status = raw.status
        self.headers: Headers = [(name.lower(), value.strip()) for name, value in raw.raw_headers]
        self._target = target
        self._raw = raw
        self._content = raw.content
        # After a malformed chunk aiohttp closes the connection, but never wakes the reader.
        protocol = raw.connection.protocol if raw.connection else None
        self._closed = None if protocol is None else protocol.closed
        if self._closed is None:
            self._fail_unless_whole()
        else:
            self._closed.remove_done_callback(_retrieve)
            self._closed.add_done_callback(_retrieve)
            self._closed.add_done_callback(self._fail_unless_whole)

    async def read(self) -> bytes:
        """Whatever has arrived, still encoded; empty at the end."""
        try:
            return await self._content.readany()
        except Exception as error:
            # aiohttp raises ahead of what it has buffered, which can be the reply's last events.
            if rest := self._content._read_nowait(-1):
                return rest
            raise UpstreamError(self._target, error) from None

    def close(self) -> None:
        """Cancels the request, unless the answer was whole and its connection is back in the pool."""
        if self._closed is not None:
            self._closed.remove_done_callback(self._fail_unless_whole)
        self._raw.close()

    def _fail_unless_whole(self, _: object = None) -> None:
        if not self._content.is_eof() and self._content.exception() is None:
            self._content.set_exception(aiohttp.ClientPayloadError())


def _retrieve(closed: "asyncio.Future[None]") -> None:
    """asyncio logs an error that nobody looked at, and a pooled connection may be reset long after its last use."""
    if not closed.cancelled():
        closed.exception()


class _Slices(httpx.AsyncByteStream):
    """A large body, written in steps so that other requests get their turn."""

    def __init__(self, body: bytes) -> None:
        self._body = body

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for start in range(0, len(self._body), _SLICE):
            yield self._body[start : start + _SLICE]


class Client:
    def __init__(self, targets: Iterable[Target], connect_timeout: float, read_timeout: float | None) -> None:
        proxies = {target: _proxy_for(target) for target in targets}
        urls = [*(target.origin for target in proxies), *(str(proxy.url) for proxy in proxies.values() if proxy)]
        # Loading the authorities takes a while, and a local upstream needs none.
        secure = any(url.startswith("https:") for url in urls)
        self._tls = httpx.create_ssl_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._extensions = {"timeout": {"connect": connect_timeout, "read": read_timeout}}
        self._transports = {
            target.origin: AiohttpTransport(verify=self._tls, proxy=proxy, client=self._open_session)
            for target, proxy in proxies.items()
        }

    async def send(self, target: Target, method: str, path: str, query: str, headers: Headers, body: bytes) -> Response:
        """Returns when the answer's headers are in. `headers` must not say how the body is framed."""
        if target.authorization and not any(name == b"authorization" for name, _ in headers):
            headers = [*headers, (b"authorization", target.authorization)]
        try:
            address = target.url(path, query)
            # A client's query can hold its key, which must not outlive the request.
            url = _parsed(address) if not query and len(address) <= _LONGEST_KEPT_URL else httpx.URL(address)
            if len(body) <= _SLICE:
                request = httpx.Request(method, url, headers=headers, content=body, extensions=self._extensions)
            else:
                headers = [*headers, (b"content-length", b"%d" % len(body))]
                request = httpx.Request(method, url, headers=headers, stream=_Slices(body), extensions=self._extensions)
            # The transport, not httpx's client, which keeps cookies, adds headers and logs URLs.
            answer = await self._transports[target.origin].handle_async_request(request)
        except Exception as error:
            raise UpstreamError(target, error) from None
        # httpx's stream hides the connection, which `Response` has to watch.
        response = Response(target, answer.stream._aiohttp_response)  # type: ignore[union-attr]
        if not 200 <= response.status <= 599:
            response.close()
            raise UpstreamError(target, httpx.RemoteProtocolError("status"))
        return response

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()

    def _open_session(self) -> aiohttp.ClientSession:
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS, ssl=self._tls),
            cookie_jar=aiohttp.DummyCookieJar(),
            max_line_size=_MAX_HEADER_BYTES,
            max_field_size=_MAX_HEADER_BYTES,
            max_headers=_MAX_HEADERS,
        )
        # Otherwise a GET, PUT or DELETE is sent twice when its connection drops. There is no public switch.
        session._retry_connection = False
        return session


def _proxy_for(target: Target) -> httpx.Proxy | None:
    """The proxy that the environment names. aiohttp's `trust_env` would also send the logins in .netrc."""
    proxies = getproxies()
    url = proxies.get(target.origin.partition(":")[0]) or proxies.get("all")
    if not url or proxy_bypass(f"{target.host}:{target.port}"):
        return None
    url = url if "://" in url else f"http://{url}"
    if not url.startswith(("http://", "https://")):
        raise ValueError(f"the proxy for {target.origin} in the environment is not an HTTP proxy; NO_PROXY skips it")
    return httpx.Proxy(url)
