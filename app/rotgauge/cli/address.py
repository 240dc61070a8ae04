"""The `--proxy URL` flag."""

import re
from urllib.parse import SplitResult, unquote, urlsplit

from rotgauge.cli.exits import fail

# People paste the base URL that their agent uses.
_BASE_URL = re.compile(r"(?P<root>.*?)(?:/agents/(?P<agent>[^/]+))?(?:/v1|/rotgauge/api/truncations)?/*", re.DOTALL)


def proxy_address(text: str) -> tuple[SplitResult, str]:
    """The proxy's root, and the agent that the URL names."""
    from rotgauge.settings.values import base_url

    try:
        url = urlsplit(base_url(text))
    except ValueError:
        fail("flag --proxy: expected an http:// or https:// URL, as http://127.0.0.1:8417.")
    parts = _BASE_URL.fullmatch(url.path)
    assert parts  # each of its parts is optional
    return url._replace(path=parts["root"]), unquote(parts["agent"] or "")
