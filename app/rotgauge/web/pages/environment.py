"""Renders templates. Jinja is loaded only by `warm` or the first page."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from rotgauge.model.cost import dollars
from rotgauge.model.size import PARTS
from rotgauge.text.unicode import well_formed
from rotgauge.web.pages import assets, formats
from rotgauge.web.pages.links import Links

if TYPE_CHECKING:
    from jinja2 import Environment


def render(template: str, links: Links, /, **values: object) -> str:
    return well_formed(_environment().get_template(template).render(values, links=links))


def warm() -> None:
    """Compiles every template."""
    environment = _environment()
    for name in environment.list_templates():
        environment.get_template(name)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = (formats.number, formats.short, formats.percent, formats.plural, formats.moment, formats.ago)
    environment.filters.update({function.__name__: function for function in (*filters, dollars)})
    environment.globals.update(
        PARTS=PARTS, PART_NAMES=formats.PART_NAMES, asset=assets.asset, export_policy=assets.export_policy
    )
    return environment
