"""`rotgauge serve`: runs the proxy until it is stopped."""

from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

from rotgauge.cli.exits import fail
from rotgauge.cli.options import flag
from rotgauge.cli.proxy_flags import ProxyFlags, takes_proxy_flags

if TYPE_CHECKING:
    from rotgauge.settings import Settings


@takes_proxy_flags()
def serve(
    flags: ProxyFlags,
    workers: Annotated[str | None, flag("N", "How many processes serve the port. Default: 1.")] = None,
    notify: Annotated[
        str | None, flag("URL", "Post each new warning to this webhook. ROTGAUGE_NOTIFY keeps it out of ps.")
    ] = None,
    notify_interval: Annotated[str | None, flag("TIME", "The shortest time between two posts. Default: 60s.")] = None,
    public_url: Annotated[str | None, flag("URL", "The proxy's address for the links in those posts.")] = None,
) -> None:
    """Run the proxy, with its pages, metrics and API."""
    settings = flags.settings(workers=workers, notify=notify, notify_interval=notify_interval, public_url=public_url)

    from rotgauge import server
    from rotgauge.store import StoreError

    try:
        server.serve(settings, lambda url: print(banner(settings, url), flush=True))
    except StoreError as error:
        fail(str(error))


def banner(settings: "Settings", url: str) -> str:
    target = "OpenAI, Anthropic and Google"
    if settings.upstream:
        # The rest of the URL may hold a password or a key.
        parts = urlsplit(settings.upstream)
        target = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    return f"""rotgauge is in front of {target}. Point your agent at it:

  export OPENAI_BASE_URL={url}/v1
  export ANTHROPIC_BASE_URL={url}
  export GOOGLE_GEMINI_BASE_URL={url}

  Pages             {url}/
  To name an agent  {url}/agents/NAME/v1
  JSON API          {url}/rotgauge/api/conversations
  Metrics           {url}/metrics
"""
