import re
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from rotgauge.model.cost import Cost
from rotgauge.model.findings import Code, TruncationKind
from rotgauge.model.record import Group, Remedy, RemedyOutcome, RemedyRecord, RuleRecord
from rotgauge.model.rules import Layer, Verdict
from rotgauge.model.size import Tokens
from rotgauge.settings import Settings
from rotgauge.telemetry import Metrics
from rotgauge.telemetry.labels import BANDS, band
from tests.builders import Dialogue, Session
from tests.store.reports import finding, report

MANUAL = Path(__file__).parents[2] / "docs/monitoring.md"


def families(metrics):
    return list(text_string_to_metric_families(metrics.render()[0].decode()))


def values(metrics, name, *labels):
    samples = [s for family in families(metrics) for s in family.samples if s.name == f"rotgauge_{name}"]
    return {tuple(sample.labels[label] for label in labels): sample.value for sample in samples}


@pytest.fixture
def busy():
    rules = [RuleRecord(kind="k", text="t", layer=Layer.SYSTEM, item=0, verdict=v) for v in (*Verdict, Verdict.KEPT)]
    metrics = Metrics(Settings())
    metrics.turn(
        report(
            findings=(finding(usd=0.25), finding(new=False, usd=0.25), finding(Code.IMAGE_LIMIT)),
            cost=Cost(0.5, 1000, 0, 10),
            rules=tuple(rules),
            remedies=(RemedyRecord(name=Remedy.REMIND, outcome=RemedyOutcome.APPLIED, tokens=30),),
            group=Group.TREATED,
            truncations=(TruncationKind.OLD_IMAGE,) * 2,
            images=3,
            extra={"repeated": frozenset({Code.IMAGE_LIMIT})},
        )
    )
    metrics.request("default", "gpt-4o", "chat", 200, 2.0, 0.5)
    metrics.request("default", "gpt-4o", "chat", 777, None, None)
    metrics.overhead(0.001)
    metrics.internal_error("store")
    return metrics


def test_a_turn_is_counted(busy):
    assert values(busy, "findings_total", "code", "severity") == {("over-budget", "warning"): 1}
    assert values(busy, "truncations_total", "kind")["old_image",] == 2
    assert values(busy, "tokens_total", "part")["tool_output",] == 600
    assert values(busy, "rule_checks_total", "verdict", "context", "reminded")["kept", "0-2k", "true"] == 2
    assert values(busy, "remedies_total", "remedy", "outcome") == {("remind", "applied"): 1}
    assert values(busy, "requests_total", "status") == {("200",): 1, ("other",): 1}
    sums = {"context_tokens": 1000, "budget_used_ratio": 0.25, "tool_output_ratio": 0.6, "images": 3}
    for name, total in (sums | {"upstream_seconds": 2, "first_byte_seconds": 0.5, "overhead_seconds": 0.001}).items():
        assert values(busy, f"{name}_sum") == {(): total}


def test_costs_are_summed_and_an_answer_with_no_price_is_counted(busy):
    busy.turn(report())
    busy.turn(report(status=500))
    assert values(busy, "cost_usd_total") == {(): 0.5}
    assert values(busy, "finding_cost_usd_total", "code") == {("over-budget",): 0.25}
    assert values(busy, "unpriced_turns_total") == {(): 1}


def replies_in_json(*kept, **settings):
    session, dialogue = Session(**settings), Dialogue(system="Always answer in JSON.")
    for number, is_kept in enumerate(kept):
        text = f'{{"day": {number}}}' if is_kept else f"It is sunny on day {number}."
        session.send(dialogue.user(f"And day {number}?"), text)
        yield session.report


@pytest.mark.parametrize(
    ("kept", "settings", "count"),
    [
        ((True, True, False), {}, 0),
        ((True, True, True, False), {}, 1),
        ((True, True, True, False, False, True, False), {}, 1),
        ((False, True, True, True, False), {}, 0),
        ((True, True, True, False), {"mute": [{"code": "rule-broken"}]}, 0),
    ],
)
def test_a_rule_starts_to_break_once_after_it_was_kept_three_times(kept, settings, count):
    metrics = Metrics(Settings())
    for one in replies_in_json(*kept, **settings):
        metrics.turn(one)
    assert values(metrics, "rules_newly_broken_total").get((), 0) == count


def test_the_manual_lists_the_registry(busy):
    for one in replies_in_json(True, True, True, False):
        busy.turn(one)
    busy.judge_call("rules", "answered", 100, 10)
    busy.turn(report())
    rows = re.findall(r"^\| `(\w+)` \| (counter|gauge|histogram) \|([^|]*)\|", MANUAL.read_text(), re.MULTILINE)
    listed = {name: (kind, set(re.findall(r"`(\w+)`", labels))) for name, kind, labels in rows}
    assert listed == {
        family.name + "_total" * (family.type == "counter"): (family.type, set(family.samples[0].labels) - {"le"})
        for family in families(busy)
    }
    assert all(f"`{value}`" in MANUAL.read_text() for value in (*BANDS, *TruncationKind))


def test_truncations_start_at_zero():
    metrics = Metrics(Settings())
    metrics.request("a", "m", "chat", 200, 1, 1)
    assert values(metrics, "truncations_total", "kind", "source") == {(kind, "proxy"): 0 for kind in TruncationKind}


def test_a_partial_turn_takes_the_reported_size():
    metrics = Metrics(Settings())
    metrics.turn(report(partial=True, tokens=Tokens(estimated=10, reported=9000, tool_output=10)))
    assert values(metrics, "context_tokens_sum") == {(): 9000}
    assert values(metrics, "tool_output_ratio_sum") == {}


def test_the_first_names_and_configured_agents_keep_their_labels():
    metrics = Metrics(Settings(max_label_values=2, agents={"mine": {}}))
    for agent, model in ("a1", "b2", "c3", "a3", "c1", ("mine", "1")):
        metrics.request(agent, model, "chat", 200, 1, 1)
    expected = {("a", "1"), ("b", "2"), ("other", "other"), ("a", "other"), ("other", "1"), ("mine", "1")}
    assert set(values(metrics, "requests_total", "agent", "model")) == expected


def test_invented_names_are_bounded_and_still_counted():
    metrics = Metrics(Settings(max_label_values=10))
    for number in range(10_000):
        metrics.request(f"agent{number % 10}", f"model{number // 10}", "chat", 200, None, None)
    counts = values(metrics, "requests_total", "agent", "model")
    assert len(counts) == 10 * 4 + 10
    assert sum(counts.values()) == 10_000


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ('a"} 1\nx\x1b\ud83c', 'a"} 1 x\ufffd\ufffd'),
        ("", "unknown"),
        ("m" * 100_000, "m" * 100),
        ("sk-" + "a1" * 200, "[masked]"),
    ],
    ids=["controls", "empty", "long", "key"],
)
def test_names_are_sanitised(name, label):
    metrics = Metrics(Settings())
    metrics.turn(report(agent=name, model=name))
    assert values(metrics, "images_count", "agent", "model") == {(label, label): 1}


def test_bands():
    assert [band(n) for n in (0, 1999, 2000, 255_999, 256_000)] == ["0-2k", "0-2k", "2k-8k", "128k-256k", "256k+"]
