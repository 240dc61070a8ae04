"""A `[models."GLOB"]` table: what the user knows better than the catalogue."""

from rotgauge.settings.section import Section


class ModelOverride(Section):
    pass
