"""Estimates an image's tokens from its dimensions, by each provider's formula."""

from bisect import bisect_right
from math import ceil, sqrt

from rotgauge.model.context import Image
from rotgauge.model.profile import Fit, ImageFormula, Patches, Tiles

ASSUMED_SIZE = (1024, 768)
"""For an image behind a URL or a file id, which is never fetched, and for one whose header cannot be read."""

# No provider takes more, and a damaged header can claim billions of pixels.
_LONGEST_SIDE = 65_535
_MOST_PATCHES = 30_000
_MOST_CROPS = 16


def image_tokens(image: Image, formula: ImageFormula) -> int:
    width, height = image.width or 0, image.height or 0
    width, height = _within(width, height, _LONGEST_SIDE) if width > 0 and height > 0 else ASSUMED_SIZE
    if isinstance(formula, Tiles):
        return formula.base + (0 if image.detail == "low" else formula.tile * _tiles(width, height))
    if isinstance(formula, Patches):
        fits = {"low": formula.low, "high": formula.high, "original": formula.original}
        fit = fits.get(image.detail or "auto") or formula.auto
        return ceil(round(_patches(width, height, formula, fit) * formula.multiplier, 6))
    levels = {"low": formula.low, "medium": formula.medium, "ultra_high": formula.ultra_high}
    return levels.get(image.detail or "") or formula.tokens * (
        _crops(width, height, formula.pixels) if formula.pixels else 1
    )


def _crops(width: int, height: int, largest: int) -> int:
    """A small image is one crop. Otherwise a crop's side is two thirds of the image's shorter one, within bounds."""
    if 2 * max(width, height) <= largest:
        return 1
    side = max(largest // 3, min(min(width, height) * 2 // 3, largest))
    return min(_squares(width, height, side), _MOST_CROPS)


def _squares(width: int, height: int, side: int) -> int:
    return ceil(width / side) * ceil(height / side)


def _shrunk(width: int, height: int, side: int, to: int) -> tuple[int, int]:
    """The size at which `side`, one of the two, is at most `to`."""
    if side <= to:
        return width, height
    return max(1, width * to // side), max(1, height * to // side)


def _within(width: int, height: int, longest: int) -> tuple[int, int]:
    return _shrunk(width, height, max(width, height), longest)


def _tiles(width: int, height: int) -> int:
    width, height = _within(width, height, 2048)
    return _squares(*_shrunk(width, height, min(width, height), 768), 512)


def _patches(width: int, height: int, formula: Patches, fit: Fit) -> int:
    pixels = formula.pixels
    width, height = _within(width, height, fit.side)
    budget = fit.patches or _MOST_PATCHES
    if _squares(width, height, pixels) <= budget:
        return _squares(width, height, pixels)
    if formula.fills_budget:
        sides = range(1, max(width, height))
        longest = bisect_right(sides, budget, key=lambda side: _squares(*_within(width, height, side), pixels))
        return _squares(*_within(width, height, longest), pixels)
    # Shrink to the budget's area, then on until one side is a whole number of patches.
    across = max(1, int(sqrt(budget * width / height)))
    down = max(1, int(sqrt(budget * height / width)))
    if across * height <= down * width:
        size = _shrunk(width, height, width, across * pixels)
    else:
        size = _shrunk(width, height, height, down * pixels)
    return min(budget, _squares(*size, pixels))
