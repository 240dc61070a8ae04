"""Remedies that the other settings rule out."""

from collections.abc import Iterator

from rotgauge.model.record import Capture, Remedy
from rotgauge.settings.schema import Settings

_KEEP_TEXT = {Remedy.TRIM: "the tool results that it shortens", Remedy.LEDGER: "the user's rules and decisions"}


def faults_in_remedies(settings: Settings) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each with its key."""
    if settings.capture is not Capture.METRICS:
        return
    live: dict[tuple[str, ...], frozenset[Remedy]] = {("remedy",): settings.live}
    for name, table in settings.agents.items():
        own = settings.for_agent(name).live
        if "remedy" in table.model_fields_set:
            live["agents", name, "remedy"] = own
        else:
            live["agents", name, "shadow"] = own - settings.live
    for key, remedies in live.items():
        for remedy, text in _KEEP_TEXT.items():
            if remedy in remedies:
                why = f"{remedy} must store {text}, and the capture level metrics stores no text."
                yield key, f"{why} Use --capture evidence, or turn {remedy} off."
