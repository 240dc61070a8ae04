"""Reads an image's id and dimensions from a URL, a file id or base64. Nothing is ever fetched."""

import binascii
import io
import re
from urllib.parse import unquote

from rotgauge.model.context import Image
from rotgauge.model.hashing import digest

# Characters of base64 to try in turn: a JPEG's dimensions can come after thumbnails and colour profiles.
_HEADS = (1024, 128 * 1024, 4 * 1024 * 1024)
_BASE64_START = re.compile(r"[A-Za-z0-9+/]{64}")
_URL_SAFE = str.maketrans("-_", "+/")

_SIGNING = re.compile(
    r"x-(?:amz|goog|oss|tos|cos)-(?!process).*|q-(?:sign|ak|key|header|url)[\w-]*|(?:aws|oss)accesskeyid|googleaccessid"
    r"|sig|signature|hmac|expires?|expiry|exp|policy|key-pair-id|keyname|(?:access|auth|security)[_-]?token"
    r"|auth_key|api[_-]?key|jwt|__token__|hdnts|response-(?:content|cache|expires)[\w-]*"
)
# Names so short that they belong to a signature only beside the one that holds it: Azure's, Discord's, Meta's.
_COMPANIONS = {
    "sig": re.compile(r"s(?:v|e|t|p|r|s|i|rt|pr|ip|dd|es|cid|[au]?[ou]?oid|k(?:oid|tid|t|e|s|v))|rsc[cdelt]|ts"),
    "signature": re.compile(r"ts|timestamp|nonce"),
    "hm": re.compile(r"hm|ex|is"),
    "oh": re.compile(r"oh|oe|_nc_\w+"),
}
_NAMES_A_PICTURE = re.compile(r"(?:\.(?:png|jpe?g|gif|webp|avif|heic|bmp|tiff?)|\d[^/]*)$", re.IGNORECASE)


def from_url(url: str, detail: str | None = None) -> Image:
    if url[:5].lower() == "data:":
        return from_base64(url[url.find(",") + 1 :], detail)
    if _BASE64_START.match(url):  # local servers take the data with no scheme
        return from_base64(url, detail)
    return Image(digest(_unsigned(url)), detail=detail)


def from_file_id(file_id: str, detail: str | None = None) -> Image:
    return Image(digest(f"file:{file_id}"), detail=detail)


def from_base64(data: str, detail: str | None = None) -> Image:
    if "\n" in data:
        data = "".join(data.split())
    if "%" in data:
        data = unquote(data)
    data = data.rstrip("=")
    width, height = _dimensions(data)
    return Image(digest(data), width, height, len(data) * 3 // 4, detail)


def _dimensions(data: str) -> tuple[int, int] | tuple[None, None]:
    import imagesize  # type: ignore[import-untyped]

    for length in _HEADS:
        try:
            head = binascii.a2b_base64(data[:length].translate(_URL_SAFE) + "==")
        except ValueError:
            break
        if b"<svg" in head[:1024] or b"<?xml" in head[:8]:  # no API takes SVG, and it would need an XML parser
            break
        width, height = imagesize.get(io.BytesIO(head))
        if width > 0 and height > 0:
            return int(width), int(height)
        if length >= len(data):
            break
    return None, None


def _unsigned(url: str) -> str:
    """Without the parameters that change each time a link is signed. Those that choose the picture stay."""
    place, _, query = url.partition("#")[0].partition("?")
    pairs = [(unquote(pair.partition("=")[0]).lower(), pair) for pair in query.split("&") if pair]
    names = {name for name, _ in pairs}
    patterns = [_SIGNING, *(pattern for name, pattern in _COMPANIONS.items() if name in names)]
    kept = [(name, pair) for name, pair in pairs if not any(pattern.fullmatch(name) for pattern in patterns)]
    # In /download?token=… the token is all that tells one picture from another.
    if len(kept) > 1 or _NAMES_A_PICTURE.search(place.rpartition("/")[2][-100:]):
        kept = [(name, pair) for name, pair in kept if name != "token"]
    return f"{place}?{'&'.join(sorted(pair for _, pair in kept))}"
