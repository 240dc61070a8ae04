"""Sends a command's request to a running rotgauge. Import it late, since httpx is slow to load."""

import ssl
from collections.abc import Mapping
from urllib.parse import SplitResult

import httpx


class ProxyRequestError(Exception):
    """The proxy gave no answer. The text is a short cause, such as "Connection refused"."""

    def __init__(self, error: BaseException) -> None:
        self.was_sent = isinstance(error, httpx.ReadTimeout)
        """Whether the proxy got the request, and was only slow to answer."""
        cause = error
        while not isinstance(cause, OSError) and (earlier := cause.__cause__ or cause.__context__):
            cause = earlier
        super().__init__(getattr(cause, "strerror", None) or type(error).__name__)


def origin_of(proxy: SplitResult) -> str:
    """The scheme, host and port, without any login."""
    return f"{proxy.scheme}://{proxy.netloc.rpartition('@')[2]}"


def request(
    proxy: SplitResult, method: str, path: str, timeout: float, json: Mapping[str, object] | None = None
) -> httpx.Response:
    """Connects directly, whatever HTTP_PROXY says, trusts the system's authorities, and follows no redirect.

    It uses httpx's transport alone, since `httpx.Client` logs every URL, and a trimmed result's handle is a secret.
    """
    try:
        tls = ssl.create_default_context() if proxy.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        url, limits = f"{origin_of(proxy)}{proxy.path}{path}", httpx.Timeout(timeout).as_dict()
        with httpx.HTTPTransport(verify=tls) as transport:
            response = transport.handle_request(httpx.Request(method, url, json=json, extensions={"timeout": limits}))
            response.read()
            return response
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
        raise ProxyRequestError(error) from None
