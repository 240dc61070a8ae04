"""The kinds that serve conflicts and reminders. No reply is tested against them."""

from typing import Any

from rotgauge.rules.kinds.base import RuleKind
from rotgauge.rules.stances.sentence import SETTING, STANCE, Demand, demands
from rotgauge.rules.stances.setting import Setting
from rotgauge.rules.stances.stance import Stance
from rotgauge.rules.stances.untested import Scoped

KINDS: tuple[RuleKind[Any], ...] = (STANCE, SETTING)

__all__ = ["KINDS", "Demand", "Scoped", "Setting", "Stance", "demands"]
