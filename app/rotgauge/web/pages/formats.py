"""Numbers and times as the pages write them. Each is a filter in the templates."""

from datetime import UTC, datetime

PART_NAMES = {
    "instructions": "Instructions",
    "tool_definitions": "Tool definitions",
    "user": "User",
    "assistant": "Assistant",
    "tool_output": "Tool output",
    "media": "Media",
    "overhead": "Overhead",
}


def number(value: float) -> str:
    return f"{value:,.0f}"


def short(value: float) -> str:
    """Abbreviates a number: 950, 1.2k, 128k, 1.5M."""
    for unit, size in (("M", 1_000_000), ("k", 1000)):
        if abs(value) >= size * 0.9995:
            scaled = value / size
            return f"{scaled:,.{1 if abs(scaled) < 100 else 0}f}".removesuffix(".0") + unit
    return number(value)


def percent(share: float) -> str:
    """Formats a share, never rounding to 0% or 100% unless it is exactly that."""
    if 0 < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:,.0%}"


def plural(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"


def moment(seconds: float, exact: bool = True) -> str:
    try:
        return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S UTC" if exact else "%Y-%m-%d %H:%M UTC")
    except (OverflowError, OSError, ValueError):
        return "an unknown time"


def ago(seconds: float, now: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if now - seconds >= size:
            return f"{(now - seconds) // size:,.0f} {unit} ago"
    return "just now"
