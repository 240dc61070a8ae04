import pytest

from rotgauge.diagnosis import diagnose
from rotgauge.model.context import Api
from rotgauge.scripted.replies import Say
from rotgauge.settings import Settings, SettingsError, load
from rotgauge.telemetry import Metrics
from tests.builders import Dialogue, Session, filler, found
from tests.judge.test_reviews import POLICY, REPLY, reviewing, shop

SYSTEM = "End every reply with the word OVER. Never use emojis."
BREAKS_BOTH = "It shipped \N{PARTY POPPER}"


def breaks(*mutes, **settings):
    record = Session(mute=mutes, **settings).send(Dialogue(Api.CHAT, SYSTEM).user("And my order?"), BREAKS_BOTH)
    return [finding for finding in record.findings if finding.code == "rule-broken"]


@pytest.mark.parametrize(
    ("mute", "muted"),
    [
        ({}, 2),
        ({"quote": "never  USE emojis"}, 1),
        ({"quote": "Never use emo…"}, 1),
        ({"quote": "in Polish"}, 0),
        ({"agent": "default"}, 2),
        ({"agent": "another"}, 0),
        ({"code": "over-budget"}, 0),
        ({"until": "2999-01-01"}, 2),
        ({"until": "2020-01-01T10:00+02:00"}, 0),
        ({"rule": "0123"}, 0),
    ],
)
@pytest.mark.parametrize("capture", ["metrics", "evidence"])
def test_a_mute_lowers_only_what_it_names(mute, muted, capture):
    findings = breaks({"code": "rule-broken", "reason": "Known."} | mute, capture=capture)
    states = [(finding.severity, finding.muted, finding.mute_reason) for finding in findings]
    assert states == [("warning", False, None)] * (2 - muted) + [("info", True, "Known.")] * muted


def test_a_rule_is_muted_by_the_id_that_its_finding_gives():
    first, second = breaks()
    assert [(one.rule, one.muted) for one in breaks({"code": "rule-broken", "rule": first.rule})] == [
        (second.rule, False),
        (first.rule, True),
    ]


def test_a_muted_rule_raises_no_other_warning_and_leaves_the_diagnosis():
    def run(*mutes):
        session, dialogue = Session(mute=mutes), Dialogue(Api.CHAT, SYSTEM).user("And my order?")
        session.send(dialogue, "It shipped. OVER")
        record = session.send(dialogue.user("And now?").tool("orders", filler(3000)), "It came.")
        return set(found(record).values()), diagnose(session.records)

    levels, diagnosis = run()
    assert (levels, diagnosis.shape) == ({"warning"}, "gradual")
    levels, diagnosis = run({"code": "rule-broken", "quote": "OVER"})
    assert (levels, diagnosis.shape, diagnosis.coverage.tested) == ({"info"}, "healthy", 2)
    assert diagnosis.summary.endswith("This leaves out what is muted.")


@pytest.mark.parametrize("is_muted", [False, True])
def test_no_series_that_an_alert_reads_counts_what_is_muted(is_muted):
    codes = ("rule-broken", "reply-truncated") if is_muted else ()
    session, metrics = Session(mute=[{"code": code} for code in codes]), Metrics(Settings())
    for reply in (BREAKS_BOTH, Say("It was", cut_off=True)):
        session.send(Dialogue(Api.CHAT, SYSTEM).user("And my order?"), reply)
        metrics.turn(session.report)
    counted = [line for line in metrics.render()[0].decode().splitlines() if not line.endswith(" 0.0")]
    for label in ('code="rule-broken"', 'verdict="broken"', 'code="reply-truncated"', 'kind="reply"'):
        assert any(label in line for line in counted) != is_muted


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('[mute]\ncode = "over-budget"', "with two brackets"),
        ('[[mute]]\ncode = "over-budgt"', "Did you mean over-budget"),
        ('[[mute]]\ncode = "over-budget"\nreson = "x"', "Did you mean mute.reason"),
        ('[[mute]]\nreason = "x"', "mute.code"),
        ('[[mute]]\ncode = "over-budget"\nuntil = "soon"', "expected a date"),
        ('[[mute]]\ncode = "over-budget"\nquote = " "', "mute.quote"),
        ('[[mute]]\ncode = "over-budget"\nrule = "x"', "only with the code rule-broken"),
    ],
)
def test_a_bad_mute_is_refused_by_name(tmp_path, table, words):
    (path := tmp_path / "rotgauge.toml").write_text(table)
    with pytest.raises(SettingsError, match=words):
        load(config=path)


@pytest.mark.parametrize(("quote", "severity"), [("delivery dates", "info"), ("refunds", "warning")])
def test_the_judges_findings_are_muted_too(quote, severity):
    with reviewing("policy", POLICY, mute=[{"code": "rule-broken", "quote": quote}]) as driver:
        (finding,) = driver.send(shop(Api.CHAT), REPLY).findings
    assert (finding.judged, finding.severity) == (True, severity)
