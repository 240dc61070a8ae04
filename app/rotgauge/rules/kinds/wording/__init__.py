"""Kinds."""

from typing import Any

from rotgauge.rules.kinds.base import RuleKind

KINDS: tuple[RuleKind[Any], ...] = ()
