"""Renders the HTML pages from plain values, for the server and for `check --format html`.

The pages ignore parameters that they do not know. What an earlier release did not store is left blank.

A turn's page lists 1,000 messages (`?from=1000` and `?order=largest` give others), and 100,000 characters of each.
"""

from rotgauge.web.pages.adherence import adherence_fragment, adherence_page
from rotgauge.web.pages.assets import POLICY, asset
from rotgauge.web.pages.compare import compare_page
from rotgauge.web.pages.conversation import conversation_page
from rotgauge.web.pages.environment import warm
from rotgauge.web.pages.export import Export
from rotgauge.web.pages.links import Links
from rotgauge.web.pages.overview import Overview, agents_of, overview_page
from rotgauge.web.pages.problem import login_page, problem_page
from rotgauge.web.pages.rules import rules_page
from rotgauge.web.pages.turn import Listing, turn_page, whole_text

__all__ = [
    "POLICY",
    "Export",
    "Links",
    "Listing",
    "Overview",
    "adherence_fragment",
    "adherence_page",
    "agents_of",
    "asset",
    "compare_page",
    "conversation_page",
    "login_page",
    "overview_page",
    "problem_page",
    "rules_page",
    "turn_page",
    "warm",
    "whole_text",
]
