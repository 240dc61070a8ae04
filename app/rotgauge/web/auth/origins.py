"""What a request's Host and Origin headers say about the page that sent it."""

import re
from collections.abc import Mapping
from ipaddress import ip_address

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9.-]+))(?::\d{1,5})?")


def is_loopback(host: str) -> bool:
    try:
        address = ip_address(host.strip("[]"))
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def names_loopback(headers: Mapping[str, str]) -> bool:
    """Whether `Host` is localhost or a loopback address, which guards against DNS rebinding."""
    named = _HOST.fullmatch(headers.get("host", "").lower())
    return named is not None and is_loopback(named[1] or named[2])


def has_other_origin(headers: Mapping[str, str]) -> bool:
    """Whether another site's page sent the request.

    A reverse proxy may rewrite `Host`, so `Sec-Fetch-Site` counts too; no page can set that header.
    """
    origin, host = headers.get("origin"), headers.get("host", "").lower()
    if origin is None or origin.lower() in (f"http://{host}", f"https://{host}"):
        return False
    return headers.get("sec-fetch-site") != "same-origin"
