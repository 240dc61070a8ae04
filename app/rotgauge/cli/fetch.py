"""`rotgauge fetch`: prints a trimmed tool result, from a running proxy or the local store."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated
from urllib.parse import SplitResult, urlsplit

import typer

from rotgauge.cli import options
from rotgauge.cli.exits import fail
from rotgauge.cli.options import proxy_address
from rotgauge.cli.render.output import write_original

if TYPE_CHECKING:
    from rotgauge.settings import Settings

_TIMEOUT_SECONDS = 10
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_BASE_URLS = ("OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL")
_LIFE = "A handle lasts as long as its conversation is kept."


class _Unavailable(Exception):
    """The proxy or store has no such result, or cannot be reached. The message says which."""


def fetch(
    handle: Annotated[str, typer.Argument(metavar="HANDLE", help="As the trimmed result gives it: rg_ and 32 digits.")],
    lines: Annotated[str | None, options.flag("RANGE", "Only these lines, counted from 1: 7, 7-20 or 7-.")] = None,
    proxy: Annotated[str | None, options.flag("URL", "Ask this running proxy. Default: read the local store.")] = None,
    data_dir: options.DataDir = None,
    store: options.Store = None,
    config: options.Config = None,
) -> None:
    """Print a trimmed tool result in full."""
    from rotgauge.model.originals import HANDLE, lines_of

    if not HANDLE.fullmatch(handle):
        fail("that is not a handle. A handle is rg_ and 32 hexadecimal digits.")
    found: bytes | None
    try:
        if proxy is not None:
            found = _from_proxy(proxy_address(proxy)[0], handle)
        else:
            found = None if data_dir or store else _from_own_proxy(handle)
            if found is None:
                settings = options.settings_from(config, only=("data_dir", "store"), data_dir=data_dir, store=store)
                found = _from_store(settings, handle)
        write_original(lines_of(found, lines))
    except _Unavailable as error:
        fail(str(error))
    except ValueError as error:
        fail(f"flag --lines: {error}.")


def _from_own_proxy(handle: str) -> bytes | None:
    """Asks the proxy that the agent's base URL names, since under `rotgauge run` the store may be anywhere."""
    for url in dict.fromkeys(_local_base_urls()):
        with suppress(_Unavailable):
            return _from_proxy(url, handle)
    return None


def _local_base_urls() -> Iterator[SplitResult]:
    """The agent's base URLs that are on this machine. A handle must not be sent to a vendor."""
    for name in _BASE_URLS:
        with suppress(ValueError):
            url = urlsplit(os.environ.get(name, ""))
            if url.scheme == "http" and url.hostname in _LOOPBACK and url.port:
                yield url._replace(path="", query="", fragment="")


def _from_proxy(url: SplitResult, handle: str) -> bytes:
    from rotgauge.cli import proxy_client

    place = proxy_client.origin_of(url)
    try:
        response = proxy_client.request(url, "GET", f"/rotgauge/api/handles/{handle}", _TIMEOUT_SECONDS)
    except proxy_client.ProxyRequestError as error:
        raise _Unavailable(f"cannot reach the proxy at {place}: {error}.") from None
    if response.status_code == 404:
        raise _Unavailable(f"the proxy at {place} has no result with this handle. {_LIFE}")
    if response.status_code != 200:
        raise _Unavailable(f"the proxy at {place} answered with status {response.status_code}.")
    if response.headers.get("x-rotgauge-handle") != handle:  # some servers answer every path with a page of their own
        raise _Unavailable(f"the server at {place} is not rotgauge.")
    return response.content


def _from_store(settings: "Settings", handle: str) -> bytes:
    from rotgauge.store import Store, StoreError, locate

    elsewhere = "If the proxy keeps another store, give its --data-dir, or its URL as --proxy."
    try:
        path = locate(settings)
        if not path.exists():
            raise _Unavailable(f"there is no store at {path}. {elsewhere}")
        with Store(settings) as store:
            found = store.original(handle)
    except StoreError as error:
        raise _Unavailable(str(error)) from None
    if found is None:
        raise _Unavailable(f"the store at {path} has no result with this handle. {_LIFE}\n{elsewhere}")
    return found
