"""The relay's HTTP client. It adds nothing: no cookies, default headers, redirects, retries, decoding or pool limit.

It uses two private members of aiohttp, `_read_nowait` and `_retry_connection`, so aiohttp's version has an upper bound.
"""

import asyncio
from collections.abc import AsyncIterator, Iterable

import aiohttp

from rotgauge.text import unicode
from rotgauge.upstream.routes import KEEP_ALIVE_SECONDS, Failure, route_to, tls_context, url_of
from rotgauge.upstream.targets import Target

Headers = list[tuple[bytes, bytes]]

_MAX_HEADER_BYTES = 256 * 1024
_MAX_HEADERS = 1024


class UpstreamError(Exception):
    """The upstream gave no answer, or broke it off. The text is safe to show: libraries' own errors hold the URL."""

    def __init__(self, target: Target, error: BaseException) -> None:
        self.status = 504 if isinstance(error, TimeoutError) else 502
        super().__init__(f"The upstream {target.origin} {_failure(error)} ({type(error).__name__}).")


def _failure(error: BaseException) -> Failure:
    match error:
        case TimeoutError():
            return Failure.TIMEOUT
        case aiohttp.ClientConnectorCertificateError():
            return Failure.CERTIFICATE
        case aiohttp.ClientProxyConnectionError() | aiohttp.ClientHttpProxyError():
            return Failure.PROXY
        case aiohttp.ClientConnectorError():
            return Failure.UNREACHABLE
        case _:
            return Failure.BROKEN_OFF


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


class Client:
    """Forwards requests to the configured upstreams, over one pool of connections."""

    def __init__(self, targets: Iterable[Target], connect_timeout: float, read_timeout: float | None) -> None:
        self._routes = {target.origin: route_to(target) for target in targets}
        self._tls = tls_context(any(route.is_secure for route in self._routes.values()))
        self._timeout = aiohttp.ClientTimeout(
            connect=connect_timeout, sock_connect=connect_timeout, sock_read=read_timeout
        )
        self._session: aiohttp.ClientSession | None = None

    async def send(
        self, target: Target, method: str, path: str, query: str, headers: Headers, body: bytes | AsyncIterator[bytes]
    ) -> Response:
        """Returns when the answer's headers are in. `headers` give the length of a body in pieces, and of no other."""
        route = self._routes[target.origin]
        # aiohttp takes text and writes UTF-8, so this is the one place where a byte that is not UTF-8 changes.
        fields = [(unicode.decode(name), unicode.decode(value)) for name, value in headers]
        if target.authorization and not any(name == b"authorization" for name, _ in headers):
            fields.append(("authorization", target.authorization.decode()))
        fields += route.headers
        self._session = session = self._session or self._open_session()
        try:
            raw = await session.request(
                method,
                url_of(target, path, query),
                headers=fields,
                data=body or None,
                allow_redirects=False,
                proxy=route.proxy,
                proxy_headers=route.proxy_headers,
            )
        except Exception as error:
            raise UpstreamError(target, error) from None
        response = Response(target, raw)
        if not 200 <= response.status <= 599:
            response.close()
            raise UpstreamError(target, aiohttp.ClientPayloadError())
        return response

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()

    def _open_session(self) -> aiohttp.ClientSession:
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_ALIVE_SECONDS, ssl=self._tls),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("User-Agent", "Accept", "Accept-Encoding", "Content-Type"),
            auto_decompress=False,
            timeout=self._timeout,
            max_line_size=_MAX_HEADER_BYTES,
            max_field_size=_MAX_HEADER_BYTES,
            max_headers=_MAX_HEADERS,
        )
        # Otherwise a GET, PUT or DELETE is sent twice when its connection drops. There is no public switch.
        session._retry_connection = False
        return session
