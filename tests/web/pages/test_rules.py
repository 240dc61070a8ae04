"""The rules page, its JSON route, and the sums behind them."""

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from rotgauge import server
from rotgauge.diagnosis.rule_summaries import rules_by_agent
from rotgauge.model.rules import Origin
from rotgauge.scripted.replies import Say, ToolCall
from rotgauge.settings import Settings
from rotgauge.store import Store
from tests.builders import Dialogue, Session
from tests.web.pages.conversation.records import record, rule

PIP, PYTEST, VAGUE = (
    "Never run `pip install`.",
    "Always run `pytest` before committing.",
    "Never make the architecture worse.",
)
HOSTILE = "pip install '<img src=x onerror=alert(1)>" + "W" * 80 + "'"


def coding(commands, system=f"{PIP} {PYTEST} {VAGUE}", **settings):
    session, dialogue, reports = Session(**settings), Dialogue(system=system, tools=("bash",)).user("Set it up."), []
    for number, command in enumerate(commands):
        call = ToolCall("bash", {"command": command}, id=f"call_{number}")
        session.send(dialogue, Say(calls=(call,)), agent="coder")
        dialogue.result(call.id, "ok")
        reports.append(session.report)
    return reports


def summed(reports):
    (agent,) = rules_by_agent(report.record for report in reports)
    return agent


def test_each_rule_has_its_counts_and_its_latest_break_or_the_reason_for_having_none():
    reports = coding(["ls", "pip install a", "pip install b", "ls"])
    broken, idle, vague = summed(reports).rules
    assert [(one.text, one.status) for one in (broken, idle, vague)] == [
        (PIP, "broken"),
        (PYTEST, "untested"),
        (VAGUE, "untestable"),
    ]
    assert (broken.occasions, broken.breaks, broken.why) == (4, 2, None)
    assert (broken.latest_break.quote, broken.latest_break.turn_id) == ("pip install b", reports[2].record.id)
    assert [period.breaks for period in broken.trend.periods] == [0, 1, 1, 0]
    assert "occasion" in idle.why
    assert "occasion" not in vague.why


def test_at_metrics_it_has_the_counts_and_no_words():
    broken = summed(coding(["ls", "pip install a"], capture="metrics")).rules[0]
    assert (broken.text, broken.breaks, broken.latest_break.quote, broken.latest_break.turn) == (None, 1, None, 2)


def test_a_long_rule_file_is_listed_whole_though_few_records_hold_it_all():
    system = "\n".join(f'- If asked about t{number}, never use the word "w{number}".' for number in range(80))
    reports = coding(["ls", "pwd", "id"], system=system)
    assert [len(report.record.more_rules) for report in reports] == [50, 0, 0]
    assert (len(summed(reports).rules), summed(reports).rules_omitted) == (80, 0)
    assert (len(summed(reports[1:]).rules), summed(reports[1:]).rules_omitted) == (30, 50)


def test_a_clients_rule_stays_apart_and_a_sentence_counts_once_a_reply():
    rules = (rule("a", "kept"), rule("b", "broken"), replace(rule("c", "broken", "Be terse."), origin=Origin.CLIENT))
    (agent,) = rules_by_agent([record(1, rules=rules)])
    assert [(one.text, one.occasions, one.breaks) for one in agent.rules] == [("Be brief.", 1, 1)]
    assert [one.text for one in agent.client_rules] == ["Be terse."]


@pytest.mark.parametrize(
    ("first", "then", "conversations", "direction"),
    [
        ("kept", "broken", 20, "worse"),
        ("broken", "kept", 20, "better"),
        ("kept", "broken", 1, "unclear"),
        ("kept", "kept", 20, "unclear"),
    ],
)
def test_a_trend_is_claimed_only_where_several_conversations_carry_it(first, then, conversations, direction):
    records = [
        record(
            n, time=float(n), conversation=f"c{n * conversations // 40}", rules=(rule("a", first if n < 20 else then),)
        )
        for n in range(40)
    ]
    assert rules_by_agent(reversed(records))[0].rules[0].trend.direction == direction


def test_the_page_and_the_route_serve_the_store(visit, tmp_path):
    settings = Settings(port=0, data_dir=tmp_path, upstream="http://127.0.0.1:1")
    with Store(settings) as store:
        for report in coding(["ls", HOSTILE]):
            store.save(report)
        session = Session()
        session.send(Dialogue().user("Hello."), agent="other")
        store.save(session.report)
    with server.running(settings, log=False) as proxy:
        page = visit(proxy.url, width=360)
        page.get_by_role("link", name="Rules", exact=True).click()
        expect(page.locator("h1")).to_have_text("1 of 1 tested rule was broken")
        expect(page.locator("h2")).to_have_text(["coder", "other"])
        page.get_by_label("Agents").get_by_text("coder").click()
        expect(page.locator("h2")).to_have_text(["coder"])
        page.get_by_text("Cannot be tested").click()
        expect(page.get_by_text(VAGUE)).to_be_visible()
        expect(page.locator(".rules-table pre")).to_have_text(HOSTILE)
        assert (page.locator("img").count(), page.evaluate("document.documentElement.scrollWidth")) == (0, 360)
        page.get_by_role("link", name="Turn 2").click()
        expect(page.locator("h1")).to_have_text("Turn 2")
        (item,) = page.request.get(f"{proxy.url}/rotgauge/api/rules?agent=coder").json()["items"]
        assert (item["turns"], item["rules"][0]["latest_break"]["quote"]) == (2, HOSTILE)
        assert page.request.get(f"{proxy.url}/rotgauge/api/rules?agent=none").json() == {"items": []}
        assert page.request.get(f"{proxy.url}/rotgauge/api/rules?x=1").status == 400
