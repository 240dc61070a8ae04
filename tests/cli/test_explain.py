import json
import os
import signal
from pathlib import Path

import pytest

from rotgauge.model.context import Api
from rotgauge.scripted import Say, ScriptedUpstream, ToolCall
from rotgauge.settings import Settings, load
from rotgauge.store import Store
from rotgauge.wire import Reader
from tests.builders import Dialogue, Session
from tests.experiments.explain import scenes
from tests.experiments.explain.scenes import BAD, GOOD, HEADERS, RULE, SCENES


@pytest.fixture
def upstream():
    with ScriptedUpstream(lambda _: BAD) as server:
        yield server


@pytest.fixture
def explain(rotgauge, upstream):
    return lambda *arguments, **keywords: rotgauge(
        "explain", *arguments, "--upstream", upstream.url, "--data-dir", "data", **keywords
    )


def staged(scene, upstream, noise=0.0):
    model = scene.model(noise=noise)
    upstream.script = lambda received: model(received.context)
    Path("log.jsonl").write_text(scene.lines())
    return ("--yes", "--format", "json", *(("--expect", scene.expect) if scene.expect else ()))


def stored(scene, captures):
    session, ids = Session(), []
    with Store(Settings(data_dir="data")) as store:
        for turn, capture in zip(scene.turns, captures, strict=True):
            session = Session(store, capture=capture)
            ids.append(session.send(turn.copy(), scene.bad, headers=HEADERS).id)
            store.save(session.report)
            store.flush()
    return ids[-1]


@pytest.mark.parametrize("api", Api)
@pytest.mark.parametrize("cause", SCENES)
def test_it_names_the_cause_and_a_setting_that_cures_it(explain, upstream, api, cause):
    scene = SCENES[cause](api)
    given = f"rules.shape.json_schema = '{json.dumps(scenes.SCHEMA)}'\n" if "rules" in scene.settings else ""
    Path("rotgauge.toml").write_text(given)
    budget = ("--usable-budget", "2000") if cause == "over-budget" else ()
    result = explain("log.jsonl", *staged(scene, upstream, noise=0.05), *budget)
    report = json.loads(result.stdout)
    assert (result.exit_code, report["schema"], report["verdict"], report["causes"]) == (0, 1, "explained", [cause])
    assert [arm["name"] for arm in report["arms"][:2]] == ["baseline", "placebo"]

    Path("rotgauge.toml").write_text(given + (report["config"] or ""))
    settings = load()
    if cause in ("instruction-conflict", "over-budget"):
        assert report["advice"]
        assert settings.usable_budget == (2000 if budget else None)
        return
    with Store(Settings(data_dir="data")) as store:
        session = Session()
        session.engine = type(session.engine)(settings, originals=store.originals)
        for turn in scene.turns:
            session.send(turn, None, headers=HEADERS)
    assert scene.is_cured(Reader(0).request(api, json.dumps(session.forwarded).encode()))


@pytest.mark.parametrize("earlier", ["full", "evidence"])
def test_a_captured_turn_has_the_ledger_of_those_before_it(explain, upstream, earlier):
    scene = scenes.loss(Api.CHAT)
    result = explain(stored(scene, [earlier, earlier, "full"]), *staged(scene, upstream))
    assert json.loads(result.stdout)["causes"] == ["compaction-loss"]


def test_a_turn_without_its_body_names_the_setting(explain, upstream):
    result = explain(stored(scenes.dilution(Api.CHAT), ["evidence"]), "--yes")
    assert (result.exit_code, upstream.received) == (2, [])
    assert "--capture full" in result.stderr


def test_the_text_ends_in_the_agents_own_table(explain, upstream):
    staged(scene := scenes.dilution(Api.CHAT), upstream)
    record = {"request": scene.turns[0].body(), "headers": {"x-rotgauge-agent": "desk"}}
    Path("rotgauge.toml").write_text('[agents.desk]\nremedy = ["ledger"]\nupstream = "http://127.0.0.1:1"')
    result = explain("-", "--yes", input=json.dumps(record))
    assert "explained: instruction-dilution" in result.stdout
    assert result.stdout.endswith('    [agents."desk"]\n    remedy = ["ledger", "remind"]\n')


def test_nothing_is_stored_streamed_or_run(explain, upstream):
    dialogue = Dialogue(Api.RESPONSES, RULE, stream=True, store=True, model="old").user("Shipped?")
    Path("one.json").write_text(json.dumps(dialogue.body() | {"tools": [{"type": "web_search"}]}))
    upstream.script = lambda _: Say(calls=(ToolCall("refund"),))
    result = explain("one.json", "--yes", "--model", "gpt-4o", "--samples", "4")
    assert "No reply to the baseline was graded" in result.stdout
    sent = {"model": "gpt-4o", "input": dialogue.items, "instructions": RULE, "store": False}
    assert [received.body for received in upstream.received] == [sent] * 4


def test_a_fault_that_does_not_recur_costs_one_arm(explain, upstream):
    flags = staged(scenes.dilution(Api.CHAT), upstream)
    upstream.script = lambda _: GOOD
    assert json.loads(explain("log.jsonl", *flags, "--samples", "5").stdout)["verdict"] == "not-reproduced"
    assert len(upstream.received) == 5


def test_ctrl_c_reports_what_there_is(explain, upstream):
    flags = staged(scenes.dilution(Api.CHAT), upstream)
    answer = upstream.script

    def script(received):
        if len(upstream.received) == 38:
            os.kill(os.getpid(), signal.SIGINT)
        return answer(received)

    upstream.script = script
    result = explain("log.jsonl", *flags)
    report = json.loads(result.stdout)
    assert (result.exit_code, report["interrupted"], report["verdict"]) == (130, True, "explained")
    assert [arm["samples"] == 12 for arm in report["arms"]] == [True, True, True, False]


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (None, ["--yes"], "There is no file 'in.json'"),
        ("{", ["--yes"], "in.json"),
        (Dialogue(Api.CHAT).user("Hi"), ["--yes"], "--expect"),
        (Dialogue(Api.CHAT, RULE).user("Hi"), ["--yes", "--turn", "2"], "ends at turn 1"),
        (Dialogue(Api.CHAT, RULE).user("Hi"), [], "--yes"),
        (Dialogue(Api.RESPONSES, RULE, conversation="conv_1").user("Hi"), ["--yes"], "provider stores"),
        ('[{"role": "user", "content": "Hi"}]', ["--yes", "--expect", "x"], "--model"),
    ],
)
def test_bad_input_spends_nothing(explain, upstream, content, flags, cause):
    if content:
        Path("in.json").write_text(content if isinstance(content, str) else content.encode().decode())
    result = explain("in.json", *flags)
    assert (result.exit_code, result.stdout, upstream.received) == (2, "", [])
    assert cause in result.stderr
