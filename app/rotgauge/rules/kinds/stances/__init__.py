"""The kinds that serve conflicts and reminders. No reply is tested against them."""

from typing import Any

from rotgauge.rules.kinds.base import RuleKind
from rotgauge.rules.kinds.stances.sentence import SETTING, STANCE, Demand, demands
from rotgauge.rules.kinds.stances.setting import Setting
from rotgauge.rules.kinds.stances.stance import Stance
from rotgauge.rules.kinds.stances.untested import Scoped

KINDS: tuple[RuleKind[Any], ...] = (STANCE, SETTING)

__all__ = ["KINDS", "Demand", "Scoped", "Setting", "Stance", "demands"]
