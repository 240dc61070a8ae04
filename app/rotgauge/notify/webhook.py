"""Posts JSON to the webhook. Its URL is a secret, so no error holds any part of it."""

import json
from collections.abc import Mapping
from urllib.parse import urlsplit

from rotgauge.upstream import Target
from rotgauge.upstream.api_client import ApiClient, RequestError

_TIMEOUT_SECONDS = 10


class WebhookError(Exception):
    """The webhook did not take a message. `status` is None if it gave no answer."""

    def __init__(self, problem: str, status: int | None = None) -> None:
        super().__init__(f"The webhook of --notify {problem}.")
        self.status = status

    @property
    def is_temporary(self) -> bool:
        return self.status is None or self.status in (408, 429) or self.status >= 500


class Webhook:
    """A client for one webhook. Raises `WebhookError` for a bad proxy or certificate variable."""

    def __init__(self, url: str) -> None:
        target = Target.parse(url)
        self._ending = "/" if urlsplit(url).path.endswith("/") else ""  # a `Target` drops it
        try:
            self._client = ApiClient(target, _TIMEOUT_SECONDS, _TIMEOUT_SECONDS)
        except (ValueError, OSError) as error:
            raise WebhookError(f"cannot be set up: {str(error).replace(target.origin, 'it')}") from None

    def post(self, message: Mapping[str, object]) -> None:
        headers, body = {"content-type": "application/json"}, json.dumps(message).encode()
        try:
            with self._client.stream("POST", self._ending, headers, body) as response:
                status = response.status_code
        except RequestError as error:
            raise WebhookError(error.reason) from None
        if status >= 300:
            raise WebhookError(f"answered {status}", status)

    def close(self) -> None:
        self._client.close()
