"""Reads the query parameters that the pages and the JSON API share."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime

from rotgauge.model.findings import Severity
from rotgauge.store import Filter

FILTERS = ("agent", "q", "since", "until", "prompt_version")
_EPOCH_SECONDS = re.compile(r"[0-9]{1,11}(?:\.[0-9]+)?")


class ParameterError(ValueError):
    """A parameter's value cannot be read. The message is for the user."""


def filter_of(query: Mapping[str, str]) -> Filter:
    """Which conversations to list. An empty parameter counts as absent."""
    given = {name: value for name, value in query.items() if value}
    return Filter(
        agent=given.get("agent"),
        model=given.get("model"),
        severity=Severity(given["severity"]) if "severity" in given else None,
        code=given.get("code"),
        q=given.get("q"),
        prompt_version=given.get("prompt_version"),
        since=_seconds("since", given["since"]) if "since" in given else None,
        until=_seconds("until", given["until"]) if "until" in given else None,
    )


def _seconds(name: str, text: str) -> float:
    """Reads epoch seconds or ISO 8601, in UTC unless it names a zone. As `until`, a date includes its whole day."""
    if _EPOCH_SECONDS.fullmatch(text):
        return float(text)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        forms = "a date such as 2026-01-31, a time such as 2026-01-31T14:00Z, or seconds since the epoch"
        raise ParameterError(f"`{name}` must be {forms}, not {text[:100]!r}.") from None
    is_date = len(text) <= len("2026-01-31")
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() + (86400 if is_date and name == "until" else 0)
