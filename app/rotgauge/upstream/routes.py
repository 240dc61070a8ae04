"""How an upstream is reached: its URL on the wire, the proxy that the environment names, and whom to trust."""

import os
import ssl
import string
from base64 import b64encode
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import quote
from urllib.request import getproxies, proxy_bypass

from yarl import URL

from rotgauge.upstream.targets import Target

_LONGEST_KEPT_URL = 1024


@dataclass(frozen=True)
class Route:
    is_secure: bool
    proxy: URL | None = None
    headers: list[tuple[str, str]] = field(default_factory=list, repr=False)
    """For each request."""
    proxy_headers: list[tuple[str, str]] | None = field(default=None, repr=False)
    """For the CONNECT that opens a tunnel."""


def route_to(target: Target) -> Route:
    """aiohttp's own `trust_env` would also send the logins in .netrc."""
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


def trusting() -> ssl.SSLContext:
    """The authorities that the providers' SDKs trust."""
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
    return (_kept if not query and len(address) <= _LONGEST_KEPT_URL else _parsed)(target.origin, address)


def _parsed(origin: str, address: str) -> URL:
    """Only a configured URL can hold a character that a request line cannot. All else stays as the client wrote it."""
    rest = quote(address.removeprefix(origin), safe=string.punctuation)
    return URL(f"{URL(origin).origin()}{rest}", encoded=True)


_kept = lru_cache(maxsize=64)(_parsed)
