"""The views: values in, HTML out. The server and `check --format html` share them."""

from rotgauge.pages.adherence import adherence_fragment, adherence_page
from rotgauge.pages.assets import POLICY, asset
from rotgauge.pages.environment import warm
from rotgauge.pages.export import Export
from rotgauge.pages.links import Links
from rotgauge.pages.login import login_page
from rotgauge.pages.overview import Overview, agents_of, overview_page
from rotgauge.pages.problem import problem_page
from rotgauge.pages.story import conversation_page
from rotgauge.pages.turn import turn_page

__all__ = [
    "POLICY",
    "Export",
    "Links",
    "Overview",
    "adherence_fragment",
    "adherence_page",
    "agents_of",
    "asset",
    "conversation_page",
    "login_page",
    "overview_page",
    "problem_page",
    "turn_page",
    "warm",
]
