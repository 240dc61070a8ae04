"""A mute: the user's word that one finding or one rule should not raise an alarm."""

from collections.abc import Iterable

from msgspec import Struct

from rotgauge.model.findings import Code, Finding


class Mute(Struct, frozen=True, kw_only=True):
    """Says which findings to mute. It is public JSON: add fields; never rename one."""

    id: str | None = None
    """Only a stored mute has one. The others come from the settings."""
    code: Code
    agent: str | None = None
    quote: str | None = None
    rule: str | None = None
    """A rule's id, or a declared rule's name."""
    reason: str | None = None
    until: float | None = None
    """Seconds since the epoch."""

    def has_ended(self, now: float) -> bool:
        return self.until is not None and now >= self.until

    def matches(self, quotes: Iterable[str], rule_names: Iterable[str | None] = ()) -> bool:
        """Whether the evidence holds `quote`, whatever its case and spacing, and the rule is `rule`."""
        if self.rule is not None and self.rule not in rule_names:
            return False
        if self.quote is None:
            return True
        # A record ends a long quote with an ellipsis, and users copy from there.
        wanted = _plain(self.quote.removesuffix("…") or self.quote)
        return any(wanted in _plain(quote) for quote in quotes)


class MutedFinding(Finding, frozen=True, kw_only=True):
    """A finding that a mute has lowered to `info`."""

    reason: str | None


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
