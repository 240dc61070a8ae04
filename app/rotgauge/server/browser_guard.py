"""Protects the routes that need no token from other websites (CSRF), and sandboxes relayed content.

An agent's request passes untouched. The relay can hold the upstream's credentials, and shares its origin with the
private pages, so a browser's request does not.
"""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rotgauge.settings import Settings
from rotgauge.web.auth.cookie import COOKIE
from rotgauge.web.auth.origins import has_other_origin, is_loopback, names_loopback
from rotgauge.web.responses import error_response

_COOKIE = COOKIE.encode()
_BROWSER_HEADERS = frozenset({b"cookie", b"origin", b"sec-fetch-site", b"user-agent"})
_CONFINING = [
    # Policies add up, so the upstream's own cannot loosen this one.
    (b"content-security-policy", b"sandbox"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]
_DROPPED = frozenset({b"cross-origin-resource-policy", b"x-content-type-options", b"service-worker-allowed"})


class BrowserGuard:
    """Refuses a browser's cross-site request, and strips the login cookie from any that it lets through."""

    def __init__(self, settings: Settings) -> None:
        self._on_loopback = is_loopback(settings.host)
        self._origins = frozenset(origin.lower().rstrip("/") for origin in settings.allow_origins)
        self._hosts = frozenset(origin.partition("://")[2] for origin in self._origins)

    async def admit(self, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        from_browser = False
        for name, value in scope["headers"]:
            if name not in _BROWSER_HEADERS:
                continue
            if name == b"cookie":
                if _COOKIE in value:
                    scope = {**scope, "headers": _without_login(scope["headers"])}
            elif name != b"user-agent" or value.startswith(b"Mozilla/"):
                from_browser = True
        if not from_browser:
            return await app(scope, receive, send)
        headers = Headers(scope=scope)
        if (objection := self._objection(headers)) is not None:
            return await error_response(403, f"rotgauge: {objection}")(scope, receive, send)
        return await app(scope, receive, _sandboxed(send, shared="origin" in headers))

    def _objection(self, headers: Headers) -> str | None:
        origin, host = headers.get("origin", "").lower(), headers.get("host", "").lower()
        if origin in self._origins:
            return None
        # A scheme such as vscode-webview: is an installed program's, and no site can send it. Any site can send null.
        if "://" in origin and not origin.startswith(("http://", "https://")):
            return None
        if has_other_origin(headers):
            return f"Pages from {origin[:100]} may not use this proxy. To let them, start it with --allow-origin."
        if self._on_loopback and not names_loopback(headers) and host not in self._hosts:
            return f"A browser may not reach this proxy as {host[:100]}. To let it, start it with --allow-origin."
        return None


def _without_login(headers: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    kept = []
    for name, value in headers:
        if name != b"cookie":
            kept.append((name, value))
        elif others := b";".join(pair for pair in value.split(b";") if not _is_login(pair)).strip():
            kept.append((name, others))
    return kept


def _is_login(cookie: bytes) -> bool:
    return cookie.partition(b"=")[0].strip() == _COOKIE


def _sandboxed(send: Send, shared: bool) -> Send:
    """With no Origin nobody asked for CORS, and the browser's cache could hand its headers to a page that does."""

    def passes(name: bytes, value: bytes) -> bool:
        if name == b"set-cookie":
            return not _is_login(value)
        return name not in _DROPPED and (shared or not name.startswith(b"access-control-"))

    async def confined(message: Message) -> None:
        if message["type"] == "http.response.start":
            passed = [header for header in message["headers"] if passes(*header)]
            message = {**message, "headers": [*passed, *_CONFINING, (b"vary", b"origin")]}
        await send(message)

    return confined
