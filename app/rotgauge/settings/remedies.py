"""Checks that the remedies that are on have the settings that they need."""

from collections.abc import Iterator

from rotgauge.model.record import Capture, Remedy
from rotgauge.settings.schema import Settings

_KEEP_TEXT = {Remedy.TRIM: "the tool results that it shortens", Remedy.LEDGER: "the user's rules and decisions"}


def faults_in_remedies(settings: Settings) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yields each fault with its key. One that agents only inherit is reported once, for the top level."""
    scopes = {("signed_edits",): settings} | {
        ("agents", n, "signed_edits"): settings.for_agent(n) for n in settings.agents
    }
    keeping = [key for key, own in scopes.items() if own.signed_edits == "keep" and own.live]
    if keeping and settings.capture is Capture.METRICS:
        yield (
            keeping[0],
            "keep must store its edits, and the capture level metrics stores no text. Use --capture evidence.",
        )
    general = dict(_faults(settings))
    for remedy, why in general.items():
        yield ("shadow" if remedy in settings.shadow else "remedy",), why
    for name, table in settings.agents.items():
        for remedy, why in _faults(settings.for_agent(name)):
            if remedy in table.remedy:
                yield ("agents", name, "remedy"), why
            elif remedy not in general:
                yield ("agents", name, "shadow"), why


def _faults(settings: Settings) -> Iterator[tuple[Remedy, str]]:
    for remedy, text in _KEEP_TEXT.items():
        if remedy in settings.live and settings.capture is Capture.METRICS:
            why = f"{remedy} must store {text}, and the capture level metrics stores no text."
            yield remedy, f"{why} Use --capture evidence, or turn {remedy} off."
    if Remedy.CAP_IMAGES in settings.remedy | settings.shadow and settings.max_images is None:
        yield Remedy.CAP_IMAGES, "cap-images needs a limit. Give --max-images N, or set max_images."
