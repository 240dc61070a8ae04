"""The views: values in, HTML out. The server and `check --format html` share them."""

from rotgauge.pages.assets import POLICY, asset
from rotgauge.pages.links import Links
from rotgauge.pages.story import conversation_page

__all__ = ["POLICY", "Links", "asset", "conversation_page"]
