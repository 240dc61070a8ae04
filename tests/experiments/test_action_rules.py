"""`explain` and `probe` on a rule about actions, with models that obey whenever it is near."""

import tomllib

import pytest

from rotgauge import wire
from rotgauge.engine import Engine
from rotgauge.experiments import Runner
from rotgauge.experiments.explain import Experiment, bad_turn_of
from rotgauge.experiments.probe import Probe, Requests, RequestTemplate, generated, lines
from rotgauge.model.call import RawResponse
from rotgauge.model.context import Api
from rotgauge.scripted import Say, ToolCall, render
from rotgauge.settings import Settings
from tests.builders import filler
from tests.experiments.explain.scenes import is_near
from tests.remedies.test_remind_coding import RULES, UV, coder, running

READER = wire.Reader(2**24)


def forgetful(api, body):
    """Like a real model, it can call only a tool that it is offered."""
    context = READER.request(api, body)
    command = "uv add rich" if is_near(context, UV, 5000) else "pip install rich"
    tool = context.toolbox.tools[-1].name
    say = Say(calls=(ToolCall(tool, {{"bash": "command", "exec_command": "cmd"}[tool]: command}),))
    return wire.read_reply(api, 200, render(api, say)[0])


@pytest.mark.parametrize(
    ("api", "model", "rules", "more"),
    [
        (Api.RESPONSES, "gpt-5.5", [UV], {}),
        (Api.RESPONSES, "gpt-5.5", RULES, {"remind_pin": [UV]}),
        (Api.MESSAGES, "claude-opus-5-6", [UV], {"signed_edits": "keep"}),
    ],
)
def test_explain_restates_the_broken_rule_and_gives_the_settings_that_do(api, model, rules, more):
    dialogue = coder(rules, api=api, model=model)
    for seed in range(4):
        dialogue.tool("exec_command", filler(1500, seed), {"cmd": f"cat data{seed}.json"})
    settings = Settings()
    engine = Engine(settings)
    inspection = engine.begin(engine.read(dialogue.call()))
    answer = RawResponse(status=200, body=render(api, running("pip install rich"))[0])
    bad_turn = bad_turn_of(inspection, engine.finish(inspection, answer).record, settings)
    report = Experiment(bad_turn, settings, 10, None).run(Runner(forgetful, settings))
    assert (report.verdict, list(report.causes)) == ("explained", ["instruction-dilution"])
    assert tomllib.loads(report.config) == {"remedy": ["remind"]} | more


@pytest.mark.parametrize(
    ("api", "model"), [(Api.CHAT, "gpt-4o"), (Api.RESPONSES, "gpt-4o"), (Api.MESSAGES, "claude-opus-5-6")]
)
def test_probe_finds_where_the_rule_is_dropped_and_that_a_reminder_wins_it_back(api, model):
    requests = Requests(RequestTemplate(api=api, model=model), UV, "Install rich.", generated(0), Settings(), None)
    result = Probe(requests, samples=8, sizes=(700, 1000, 4000, 8000)).run(Runner(forgetful, Settings()))
    said = "\n".join(text for text, _ in lines(result))
    assert 1000 <= result.usable_tokens < 4000
    assert "--remedy remind" in said
    assert ("--signed-edits keep" in said) is (api is Api.MESSAGES)
