import json
import random

import pytest

from rotgauge.experiments.explain import design
from rotgauge.experiments.explain.significance import Count, adjusted, chosen
from rotgauge.model.context import Api
from rotgauge.scripted import Say
from tests.builders import Dialogue, filler
from tests.experiments.explain import scenes
from tests.experiments.explain.scenes import BAD, GOOD, RIVAL, RULE, Rig, Scene, is_near, text_of
from tests.strict.prompt import blocks_of
from tests.strict.refusals import check_api


def arms_of(scene, model=None):
    planned = design(scene.case(model))
    return {arm.name: arm for arm in (planned.baseline, planned.placebo, *planned.changes)}


@pytest.mark.parametrize("api", Api)
def test_every_arm_is_a_valid_request_of_its_own(api):
    arms = arms_of(scenes.crowded(api))
    assert list(arms)[2:] == ["remove-conflict", "mark-failures", "move-fact", "remind", "trim", "cut-history"]
    assert len({arm.body for arm in arms.values()}) == len(arms)
    for body in (json.loads(arm.body) for arm in arms.values()):
        check_api(api, body, blocks_of(api, body))
    # One change each, although the proxy's `remind` makes both at once.
    assert [arms[name].body.count(b"is 9052.") for name in ("remind", "move-fact")] == [1, 2]
    assert [arms[name].body.count(b"Over.") for name in ("remind", "move-fact", "placebo")] == [2, 1, 1]


def test_pure_noise_is_seldom_explained():
    rig, draw = Rig(scenes.crowded(Api.CHAT)), random.Random(1)
    assert sum(bool(rig.by_chance(draw, 0.3).causes) for _ in range(100)) <= 5


def test_a_cure_that_any_text_gives_explains_nothing():
    report = Rig(scenes.dilution(Api.CHAT)).run(lambda c: BAD if text_of(c).endswith("shipped?") else GOOD)
    assert (report.verdict, report.causes, report.config) == ("unexplained", (), None)
    assert any("placebo beat" in note for note in report.notes)


@pytest.mark.parametrize(("failures", "arms"), [(0, 1), (3, 1), (4, 4)])
def test_it_stops_at_a_baseline_that_no_arm_could_beat(failures, arms):
    replies = iter([BAD] * failures)
    report = Rig(scenes.dilution(Api.CHAT)).run(lambda context: next(replies, GOOD))
    assert (len(report.arms), report.verdict) == (arms, "not-reproduced" if arms == 1 else "unexplained")


def test_the_number_of_arms_is_allowed_for():
    lead, flat = {"one": Count(6, 10)}, Count(1, 10)
    assert adjusted(lead, flat, flat)["one"] < 0.05 < adjusted(lead | {"other": flat}, flat, flat)["one"]


def test_a_larger_change_is_named_only_if_it_does_clearly_better():
    assert chosen(["small", "large"], {"small": Count(18, 20), "large": Count(20, 20)}) == ["small"]
    assert chosen(["small", "large"], {"small": Count(10, 20), "large": Count(20, 20)}) == ["small", "large"]


def test_a_pattern_may_want_the_side_that_lost():
    dialogue = Dialogue(Api.CHAT, RULE).user(f"{RIVAL} Has it shipped?")
    scene = Scene([dialogue], lambda context: RULE not in text_of(context), "Bye.", "Over.", "Bye")
    report = Rig(scene).run(scene.model())
    assert report.causes == ("instruction-conflict",)
    assert RULE in report.advice[0]


@pytest.mark.parametrize("api", Api)
def test_a_fact_in_tool_output_is_moved_without_authority(api):
    dialogue = scenes.desk(api, sizes=()).user("Go.").tool("orders", filler(1500)).tool("orders", scenes.FACT)
    dialogue.tool("orders", filler(1500, 1)).assistant("Read.").user("What is the locker code for ZX-4471?")
    scene = Scene([dialogue], lambda context: is_near(context, scenes.FACT), "9052", "1111", "9052")
    report = Rig(scene).run(scene.model())
    assert (report.causes, report.config) == (("buried-fact",), None)
    body = json.loads(arms_of(scene)["move-fact"].body)
    assert (body.get("messages") or body["input"])[-1]["role"] == "user"


@pytest.mark.parametrize("api", Api)
def test_a_cut_keeps_the_task_the_question_and_the_newest(api):
    dialogue = Dialogue(api, RULE).user("The task.").tool("read", "first " * 500).assistant("OK").user("The question.")
    for word in ("second", "third", "fourth"):
        dialogue.tool("read", f"{word} " * 500)
    size = Scene([dialogue], bool).case().turn.tokens.estimated
    assert "cut-history" not in arms_of(Scene([dialogue], bool, settings={"usable_budget": size}))
    for budget, left in ((size - 1, 3), (size * 6 // 10, 2), (100, 1)):
        body = arms_of(Scene([dialogue], bool, settings={"usable_budget": budget}))["cut-history"].body.decode()
        words = ["The task", "The question", "fourth", "third", "second", "first"]
        assert [word for word in words if word in body] == words[: 2 + left]


def test_signed_reasoning_is_left_out_and_the_setting_for_such_models_is_offered():
    dialogue = Dialogue(Api.MESSAGES, RULE, model="claude-opus-5-5").user("Hi")
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}
    dialogue.add({"role": "assistant", "content": [thinking, {"type": "text", "text": "Hello."}]}).user("Shipped?")
    scene = Scene([dialogue], lambda context: text_of(context).count(RULE) > 1)
    assert not any(b"signed" in arm.body for arm in arms_of(scene).values())
    report = Rig(scene).run(scene.model())
    assert report.causes == ("instruction-dilution",)
    assert 'signed_edits = "keep"' in report.config


def test_a_cache_forbids_no_arm():
    marked = {"role": "user", "content": "Shipped?", "cache_control": {"type": "ephemeral"}}
    dialogue = Dialogue(Api.CHAT, RULE, model="anthropic/claude-sonnet-4-5").user("Hi").assistant(Say("Hello."))
    assert "remind" in arms_of(Scene([dialogue.add(marked)], bool))
