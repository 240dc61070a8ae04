"""Keeps turns and conversations in a database, and reads them back."""

from rotgauge.store.database import locate
from rotgauge.store.errors import BadCursorError, StoreError
from rotgauge.store.queries import COUNTED_MATCHES, LATEST_TURNS, Filter, Order, Page, Summary
from rotgauge.store.segments import Version
from rotgauge.store.store import Store
from rotgauge.store.totals import COUNTED_CONVERSATIONS, TALLIED_TURNS, ConversationCount

__all__ = [
    "COUNTED_CONVERSATIONS",
    "COUNTED_MATCHES",
    "LATEST_TURNS",
    "TALLIED_TURNS",
    "BadCursorError",
    "ConversationCount",
    "Filter",
    "Order",
    "Page",
    "Store",
    "StoreError",
    "Summary",
    "Version",
    "locate",
]
