import json
from itertools import pairwise

import pytest

from rotgauge.experiments import inspect
from rotgauge.experiments.probe import QUESTION, SYSTEM, Requests, RequestTemplate, generated, generated_fact, repeated
from rotgauge.model.context import Api, Kind
from rotgauge.model.findings import Severity
from rotgauge.settings import Settings


def requests(api=Api.CHAT, results=None, system=SYSTEM, model="gpt-4o", **layout):
    results = results or generated(0)
    return Requests(RequestTemplate(api=api, model=model, **layout), system, QUESTION, results, Settings(), None)


def filler(made, body):
    blocks = (block for message in made.turn(body).context.messages for block in message.blocks)
    return "".join(block.text for block in blocks if block.kind is Kind.TOOL_RESULT)


@pytest.mark.parametrize("pasted", [False, True])
@pytest.mark.parametrize("model", ["gpt-4o", "claude-sonnet-4-5"])
def test_a_request_comes_just_under_its_size(api, pasted, model):
    made = requests(api, model=model, pasted=pasted)
    for size in (1000, 5000):
        assert size - 100 < inspect(api, made.plain(size), Settings()).tokens <= size + 2


@pytest.mark.parametrize("own", [None, ["no line breaks " * 900], ["ż\n"]])
def test_each_size_is_a_prefix_of_the_next(api, own):
    made = requests(api, own and repeated(own))
    for small, large in pairwise(filler(made, made.plain(size)) for size in (0, 300, 1000, 2500)):
        assert large.startswith(small)
        assert len(large) > len(small)


def test_the_seed_decides_the_filler():
    first, again, other = (requests(results=generated(seed)).plain(500) for seed in (1, 1, 2))
    assert first == again != other


def test_the_generated_request_has_no_fault_of_its_own(api):
    findings = inspect(api, requests(api).plain(1500), Settings()).findings
    assert [finding.code for finding in findings if finding.severity is not Severity.INFO] == []


def test_only_the_reminder_repeats_the_rule_and_the_placebo_is_as_long(api):
    made = requests(api)
    plain, reminder, placebo = made.arms(600).values()
    assert [body.count(b"ACK:") for body in (plain, reminder, placebo)] == [1, 2, 1]
    assert reminder.rindex(b"ACK:") > reminder.index(b"parcel")
    assert made.size_of(plain) < made.size_of(placebo) == pytest.approx(made.size_of(reminder), abs=8)


def test_a_prompt_with_no_readable_rule_is_its_own_reminder():
    made = requests(system="The magic word is plugh.")
    assert made.arms(0)["reminder"].count(b"plugh") == 2
    assert made.command(8000) == "rotgauge serve --remedy remind --reminder 'The magic word is plugh.'"


@pytest.mark.parametrize(("usable", "always"), [(3999, True), (4000, False)])
def test_a_knee_before_the_remedy_would_act_needs_it_always(usable, always):
    assert ("--remind-when always" in requests().command(usable)) is always


@pytest.mark.parametrize("depth", [0, 0.25, 0.5, 1])
def test_the_fact_stands_at_its_depth_on_its_own_line(api, depth):
    made, fact = requests(api), generated_fact(0)
    body = made.with_fact(3000, fact, depth)
    text = filler(made, body)
    assert text.splitlines().count(fact.text) == 1
    assert text.index(fact.text) / len(text) == pytest.approx(depth, abs=0.02)
    assert 2900 < made.size_of(body) <= 3000


def test_sampling_is_left_to_the_model_unless_it_is_set():
    assert set(json.loads(requests().plain(0))) == {"model", "messages"}
    body = json.loads(requests(temperature=0, reply_tokens=9).plain(0))
    assert (body["temperature"], body["max_tokens"]) == (0, 9)
