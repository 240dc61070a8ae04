"""`rotgauge serve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

from rotgauge.cli import options
from rotgauge.cli.exits import fail
from rotgauge.cli.options import flag

if TYPE_CHECKING:
    from rotgauge.settings import Settings


def serve(
    upstream: Annotated[
        str | None, flag("URL", "The base URL that the agent used before. Default: OpenAI, or Anthropic for its API.")
    ] = None,
    host: options.Host = None,
    port: options.Port = None,
    usable_budget: options.UsableBudget = None,
    disable: options.Disable = None,
    max_images: options.MaxImages = None,
    remedy: Annotated[list[str] | None, flag("NAME", "Turn a remedy on, such as remind. Repeatable.")] = None,
    reminder: Annotated[str | None, flag("TEXT", "What remind says. Default: the conversation's own rules.")] = None,
    remind_when: Annotated[str | None, flag("WHEN", "When remind acts: risk (the default) or always.")] = None,
    capture: options.Capture = None,
    data_dir: Annotated[Path | None, flag("FOLDER", "The store's folder. Default: in your own data folder.")] = None,
    store: Annotated[str | None, flag("URL", "The database. Default: SQLite in the data folder.")] = None,
    admin_token: options.AdminToken = None,
    log_format: Annotated[str | None, flag("FORMAT", "text (the default) or json.")] = None,
    log_level: Annotated[str | None, flag("LEVEL", "info (the default), warning or error.")] = None,
    max_body_bytes: Annotated[str | None, flag("SIZE", "The largest request body. Default: 128MB.")] = None,
    judge_url: options.JudgeUrl = None,
    judge_model: options.JudgeModel = None,
    judge_calls: options.JudgeCalls = None,
    config: options.Config = None,
) -> None:
    """Run the proxy, with its metrics and API."""
    settings = options.settings_from(
        config,
        upstream=upstream,
        host=host,
        port=port,
        usable_budget=usable_budget,
        disable=disable,
        max_images=max_images,
        remedy=remedy,
        reminder=reminder,
        remind_when=remind_when,
        capture=capture,
        data_dir=data_dir,
        store=store,
        admin_token=admin_token,
        log_format=log_format,
        log_level=log_level,
        max_body_bytes=max_body_bytes,
        judge_url=judge_url,
        judge_model=judge_model,
        judge_calls=judge_calls,
    )

    from rotgauge import server
    from rotgauge.store import StoreError

    try:
        server.serve(settings, lambda url: print(banner(settings, url), flush=True))
    except StoreError as error:
        fail(str(error))


def banner(settings: "Settings", url: str) -> str:
    target = "OpenAI, or Anthropic for its API"
    if settings.upstream:
        # The rest of the URL may hold a password or a key.
        parts = urlsplit(settings.upstream)
        target = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    return f"""rotgauge is in front of {target}. Point your agent at it:

  export OPENAI_BASE_URL={url}/v1
  export ANTHROPIC_BASE_URL={url}

  To name an agent  {url}/agents/NAME/v1
  Conversations     {url}/rotgauge/api/conversations
  Metrics           {url}/metrics
"""
