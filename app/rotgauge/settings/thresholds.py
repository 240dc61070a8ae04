"""The `[checks]` table: the thresholds at which checks speak."""

from rotgauge.settings.section import Section


class Thresholds(Section):
    pass
