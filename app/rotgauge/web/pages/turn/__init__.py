"""The view of one turn."""

from rotgauge.web.pages.turn.details import details_of
from rotgauge.web.pages.turn.view import turn_fragment, turn_page, view_of

__all__ = ["details_of", "turn_fragment", "turn_page", "view_of"]
