"""What one turn cost, and how an amount is written."""

from msgspec import Struct


class Cost(Struct, frozen=True):
    """The price of one turn in US dollars, and the reported tokens that it is for."""

    usd: float
    input: int
    """The whole prompt, cached tokens included."""
    cached: int
    output: int


def dollars(usd: float) -> str:
    """Formats an amount, with two significant digits if it is small: $12.30, $0.042, $0.00031."""
    if not usd or usd >= 0.1:
        return f"${usd:,.2f}"
    return f"${usd:.{min(1 - int(f'{usd:.1e}'.partition('e')[2]), 8)}f}"
