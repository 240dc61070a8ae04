"""Keeps turns and conversations in a database, and reads them back."""

from rotgauge.store.database import locate
from rotgauge.store.errors import BadCursorError, StoreError
from rotgauge.store.queries import Order, Page, Summary
from rotgauge.store.store import Store

__all__ = ["BadCursorError", "Order", "Page", "Store", "StoreError", "Summary", "locate"]
