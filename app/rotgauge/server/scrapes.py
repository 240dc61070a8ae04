"""Remembers when Prometheus last read `/metrics`, so that a proxy which is stopping can wait for one more scrape."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from time import time

_SCRAPERS_HEADER = "x-prometheus-scrape-timeout-seconds"
"""A person with curl does not come back, and is not waited for."""
_LONGEST_INTERVAL_SECONDS = 120


class Scrapes:
    """Workers share the time as that of a file in their folder, since a scrape reaches only one of them."""

    def __init__(self, folder: Path | None) -> None:
        self._file = folder / "scraped" if folder else None
        self._at = 0.0

    def note(self, headers: Mapping[str, str]) -> None:
        if _SCRAPERS_HEADER in headers:
            self._at = at = time()
            if self._file:
                with suppress(OSError):
                    self._file.touch()
                    os.utime(self._file, (at, at))

    def is_due(self, counted_at: float) -> bool:
        """Whether a scraper has been coming, and has not yet seen what was counted at that time."""
        at = self._at
        if self._file:
            with suppress(OSError):
                at = self._file.stat().st_mtime
        return time() - _LONGEST_INTERVAL_SECONDS < at <= counted_at
