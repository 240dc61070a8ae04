"""What holds for any conversation under any combination of remedies."""

import json
from collections import Counter
from itertools import combinations

import pytest
from hypothesis import HealthCheck, Phase, given, settings

from rotgauge.engine import Engine
from rotgauge.model.call import Call, RawResponse
from rotgauge.model.context import Api
from rotgauge.model.record import Remedy, RemedyOutcome
from rotgauge.remedies import treat
from rotgauge.scripted import Say, render
from rotgauge.settings import Settings
from tests.builders import NOT_GEMINI, PATHS
from tests.remedies.generated import raw_items, requests
from tests.strict.agent import DECLARED
from tests.strict.prompt import roles_of
from tests.strict.provider import BACKENDS

EAGER = {"remind_when": "always", "max_images": 2}
COMBINATIONS = [
    Settings(remedy=chosen, **EAGER) for size in range(len(Remedy) + 1) for chosen in combinations(Remedy, size)
]
FORMAT_FIELDS = {"response_format", "text", "output_config"}


def inspected(request):
    """The request's turn and findings, in a conversation that was just compacted."""
    api = request.provider.kind.api
    # Anthropic enforces JSON only by a schema.
    engine = Engine(Settings(**EAGER, rules=DECLARED if api is Api.MESSAGES else {}))

    def begin(body):
        call = Call(api=api, body=body, path=PATHS[api], headers={"x-rotgauge-conversation": "one"})
        return engine.begin(engine.read(call))

    engine.finish(begin(request.opening), RawResponse(status=200, body=render(api, Say("{}"))[0]))
    inspection = begin(request.body)
    return inspection.turn, inspection.findings


def assert_sound(request, treatment):
    provider, api = request.provider, request.provider.kind.api
    before, after = json.loads(request.body), json.loads(treatment.body)
    applied = [record for record in treatment.records if record.outcome is RemedyOutcome.APPLIED]
    old, new = provider.check(before), provider.check(after)

    def fixed(blocks):
        return [(b.item, b.kind, b.call) for b in blocks if b.call], [b for b in blocks if b.role == "assistant"]

    assert fixed(new) == fixed(old)
    count = len(roles_of(old))
    assert roles_of(new)[:count] == roles_of(old)
    assert roles_of(new)[count:] in ([], ["system"], ["developer"])

    named = {edit.item for record in applied for edit in record.edits}
    pairs = zip(raw_items(api, request.body), raw_items(api, treatment.body), strict=False)
    assert {item for item, (sent, forwarded) in enumerate(pairs) if sent != forwarded} <= named

    free = {"input", "messages", "cache_control"}
    free |= FORMAT_FIELDS if any(record.name is Remedy.ENFORCE_FORMAT for record in applied) else set()
    assert {key for key in before | after if before.get(key) != after.get(key)} <= free


@pytest.mark.parametrize("api", NOT_GEMINI)
def test_every_combination_gives_a_valid_request_and_changes_only_what_it_names(api):
    seen = Counter()

    # Shrinking would repeat all the combinations thousands of times.
    @settings(max_examples=12, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(requests([kind for kind in BACKENDS if kind.api is api]))
    def holds(request):
        turn, findings = inspected(request)
        for chosen in COMBINATIONS:
            treatment = treat(turn, findings, chosen, request.body)
            applied = {record.name for record in treatment.records if record.outcome is RemedyOutcome.APPLIED}
            assert {record.name for record in treatment.records} <= chosen.remedy
            assert (treatment.body is not None) == bool(applied)
            if applied:
                assert_sound(request, treatment)
            seen.update(applied)
        # A second engine stands for a restart.
        assert treat(*inspected(request), chosen, request.body) == treatment

    holds()
    assert set(seen) == set(Remedy)
