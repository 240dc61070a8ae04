"""Reads the query parameters that the pages and the JSON API share."""

from collections.abc import Mapping

from rotgauge.model.findings import Severity
from rotgauge.settings import values
from rotgauge.store import Filter

FILTERS = ("agent", "q", "since", "until", "prompt_version")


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
    try:
        return values.moment(name, text)
    except ValueError as error:
        raise ParameterError(str(error)) from None
