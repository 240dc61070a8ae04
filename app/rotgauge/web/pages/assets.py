"""The static files (stylesheet, script and icon), and the content security policy that allows only them."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path

from msgspec import Struct

from rotgauge.web.pages.links import PREFIX

POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src 'self' data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_FOLDER = Path(__file__).with_name("static")
_TYPES = {"site.css": "text/css", "site.js": "text/javascript", "icon.svg": "image/svg+xml"}


class Asset(Struct, frozen=True):
    """A static file, ready to serve."""

    text: str
    media_type: str
    digest: bytes
    url: str
    """It includes a hash of the text, so browsers may cache it for good."""


def asset(name: str) -> Asset | None:
    """`site.css` is all the stylesheets, and `site.js` all the scripts."""
    return _joined(name) if name in _TYPES else None


def export_policy() -> str:
    """An exported file runs no script, and takes no style but its own."""
    style = b64encode(_joined("site.css").digest).decode()
    return f"default-src 'none'; style-src 'sha256-{style}'; img-src data:; form-action 'none'; base-uri 'none'"


@cache
def _joined(name: str) -> Asset:
    paths = sorted(_FOLDER.glob(f"*{Path(name).suffix}"), key=lambda path: (path.stem != "base", path.name))
    text = "\n".join(path.read_text("utf-8") for path in paths)
    digest = sha256(text.encode()).digest()
    return Asset(text, _TYPES[name], digest, f"{PREFIX}/static/{name}?v={digest[:6].hex()}")
