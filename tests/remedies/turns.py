"""Turns for a remedy to treat, with the rules and the model's traits given outright."""

import json

from rotgauge.model.hashing import digest
from rotgauge.model.profile import Profile
from rotgauge.model.rules import Layer, Rule, Rulebook
from rotgauge.model.size import Budget
from rotgauge.model.turn import Turn
from rotgauge.remedies import treat
from rotgauge.settings import Settings
from rotgauge.tokens import measure
from tests.wire.reading import read

LOCAL = Profile(name="local", maker="alibaba")


def rule(text, **fields):
    defaults = {"id": digest(text), "kind": "format", "layer": Layer.SYSTEM, "item": 0, "position": 0}
    return Rule(text=text, **defaults | fields)


def turn_of(api, body, profile=LOCAL, rules=(), nominal=None, **fields):
    context = read(api, body)
    measured = measure(context, profile)
    return Turn(
        id="t",
        conversation="c",
        number=1,
        agent="default",
        context=context,
        entries=measured.entries,
        tokens=measured.tokens,
        request_bytes=len(body),
        profile=profile,
        budget=Budget(1000, nominal, "guess"),
        rulebook=Rulebook(tuple(rules)),
        **fields,
    )


def remind(dialogue, settings=None, **fields):
    """The body that goes upstream, or None, and the remedy's record, or None."""
    chosen = Settings(**{"remedy": ["remind"], "remind_when": "always"} | (settings or {}))
    body = dialogue.encode()
    treatment = treat(turn_of(dialogue.api, body, **fields), (), chosen, body)
    return treatment.body and json.loads(treatment.body), next(iter(treatment.records), None)
