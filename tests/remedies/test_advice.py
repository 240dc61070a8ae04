"""No fix names a remedy that is on or cannot act, and the summary says what was skipped."""

import pytest

from rotgauge.cli.render.reports import TextReport
from rotgauge.diagnosis import diagnose
from rotgauge.model.advice import ALREADY_REMINDED
from rotgauge.model.context import Api
from rotgauge.scripted import Say
from rotgauge.web.pages.conversation import conversation_page
from rotgauge.web.pages.links import Links
from tests.builders import Dialogue, Session, filler, finding, png
from tests.remedies.test_remind_coding import RULES, UV, coder, running

SIGNING = {"api": Api.MESSAGES, "model": "claude-opus-5-6"}
ON = {"remedy": ["remind"]}


def slipping(settings, rules=(UV,), **model):
    """The records of a run that keeps the rule on uv, and breaks it once the context is long."""
    session, dialogue = Session(**settings), coder(rules, **model)
    for turn, command in enumerate(["uv sync"] * 4 + ["pip install rich"]):
        say = running(f"{command} # {turn}" if turn == 4 or len(rules) == 1 else f"ls {turn}")
        session.send(dialogue, say)
        dialogue.result(say.calls[0].id, filler(2000, turn))
    return session.records


@pytest.mark.parametrize(
    ("settings", "more", "advice"),
    [
        ({}, {}, "(--remedy remind)"),
        ({"shadow": ["remind"]}, {}, "(--remedy remind)"),
        ({}, SIGNING, "(--remedy remind --signed-edits keep)"),
        (ON, SIGNING, "(--signed-edits keep)"),
        (ON, {}, ALREADY_REMINDED),
        (ON, {"rules": RULES}, "(pin it with --remind-pin)"),
        (ON | {"remind_distance": 10**6}, {}, "(lower --remind-distance)"),
        ({"capture": "metrics"}, SIGNING, "end of the context, or"),
    ],
)
def test_the_finding_and_the_diagnosis_name_the_flags_that_would_help(settings, more, advice):
    records = slipping(settings, **more)
    fixes = [finding(records[-1], "rule-broken").fix, diagnose(records).fix]
    assert [advice in fix for fix in fixes] == [True, True], fixes
    assert all(("--remedy" in fix) is ("--remedy" in advice) for fix in fixes)


def test_a_remedy_that_is_on_is_cut_from_a_fix():
    dialogue = Dialogue(Api.MESSAGES).user("Compare these.", [png(n) for n in range(3)])
    refusal = Say("At most 2 image(s) may be provided in one prompt.", status=400)
    off, on = (
        Session(**given).send(dialogue, refusal) for given in ({}, {"remedy": ["cap-images"], "max_images": 200})
    )
    assert finding(off, "image-limit").fix.endswith("--remedy cap-images.")
    assert finding(on, "image-limit").fix == "Keep only the newest images."


def test_the_summary_and_the_page_say_what_was_skipped_why_and_what_helps(capsys):
    records, report = slipping(ON | {"remind_when": "always"}, **SIGNING), TextReport()
    for record in records:
        report.add(record)
    report.close()
    said = (
        "The remedy remind was skipped on 5 requests: this model signs its reasoning over the history, "
        "so an edit needs --signed-edits keep."
    )
    assert said in " ".join(capsys.readouterr().out.split())
    assert said in conversation_page(records, diagnose(records), Links())
