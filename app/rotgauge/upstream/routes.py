"""What both HTTP clients need to reach an upstream: its URL, the environment's proxy, and the trusted authorities."""

import os
import ssl
import string
from base64 import b64encode
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from urllib.parse import quote
from urllib.request import getproxies, proxy_bypass

from yarl import URL

from rotgauge.upstream.targets import Target

KEEP_ALIVE_SECONDS = 4
"""Under the 5 s after which many servers close an idle connection, so that we never write to one as it closes."""
_LONGEST_CACHED_URL = 1024


class Failure(StrEnum):
    """Why a request got no answer, as the end of the sentence "The upstream…"."""

    TIMEOUT = "timed out"
    CERTIFICATE = "has a certificate that is not trusted; SSL_CERT_FILE can name its authority"
    PROXY = "is unreachable through the proxy in HTTP_PROXY or HTTPS_PROXY"
    UNREACHABLE = "is unreachable"
    BROKEN_OFF = "gave no whole HTTP answer"


@dataclass(frozen=True)
class Route:
    """Whether an upstream needs TLS, and the HTTP proxy on the way to it, with that proxy's login."""

    is_secure: bool
    proxy: URL | None = None
    headers: list[tuple[str, str]] = field(default_factory=list, repr=False)
    """For each request."""
    proxy_headers: list[tuple[str, str]] | None = field(default=None, repr=False)
    """For the CONNECT that opens a tunnel."""


def route_to(target: Target) -> Route:
    """Reads HTTP_PROXY and its kin. aiohttp's own `trust_env` would also send the logins in .netrc."""
    scheme = target.origin.partition(":")[0]
    proxies = getproxies()
    named = proxies.get(scheme) or proxies.get("all")
    if not named or proxy_bypass(f"{target.host}:{target.port}"):
        return Route(scheme == "https")
    where = f"the proxy for {target.origin} in the environment"
    try:
        proxy = URL(named if "://" in named else f"http://{named}")
        origin = proxy.origin()
    except ValueError:
        # yarl's own words can quote the password.
        raise ValueError(f"{where} is not a valid URL; a login's special characters need percent-encoding") from None
    if proxy.scheme not in ("http", "https"):
        raise ValueError(f"{where} is not an HTTP proxy; NO_PROXY skips it")
    login = []
    if proxy.user or proxy.password:
        pair = f"{proxy.user or ''}:{proxy.password or ''}"
        login.append(("proxy-authorization", f"Basic {b64encode(pair.encode()).decode()}"))
    if scheme == "https":
        return Route(True, origin, proxy_headers=login)
    return Route(proxy.scheme == "https", origin, headers=login)


def tls_context(is_needed: bool) -> ssl.SSLContext:
    """Trusts the authorities that the providers' SDKs trust. Loading them is slow, and a local upstream needs none."""
    if not is_needed:
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if file := os.environ.get("SSL_CERT_FILE"):
        try:
            return ssl.create_default_context(cafile=file)
        except OSError as error:
            why = "holds no certificates in PEM form" if isinstance(error, ssl.SSLError) else "cannot be read"
            raise ValueError(f"SSL_CERT_FILE names {file}, which {why}") from None
    if folder := os.environ.get("SSL_CERT_DIR"):
        return ssl.create_default_context(capath=folder)
    import certifi

    return ssl.create_default_context(cafile=certifi.where())


def url_of(target: Target, path: str, query: str) -> URL:
    address = target.url(path, query)
    # A client's query can hold its key, which must not outlive the request.
    return (_cached if not query and len(address) <= _LONGEST_CACHED_URL else _parsed)(target.origin, address)


def _parsed(origin: str, address: str) -> URL:
    """Only a configured URL can hold a character that a request line cannot. All else stays as the client wrote it."""
    rest = quote(address.removeprefix(origin), safe=string.punctuation)
    return URL(f"{URL(origin).origin()}{rest}", encoded=True)


_cached = lru_cache(maxsize=64)(_parsed)
