"""The view of one turn."""

from rotgauge.web.pages.turn.details import details_of
from rotgauge.web.pages.turn.texts import whole_text
from rotgauge.web.pages.turn.view import Listing, turn_fragment, turn_page, view_of

__all__ = ["Listing", "details_of", "turn_fragment", "turn_page", "view_of", "whole_text"]
