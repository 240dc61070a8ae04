"""The overview, the adherence page and what all pages share, in Chromium."""

import pytest
from playwright.sync_api import expect

from rotgauge import server
from rotgauge.model.record import Remedy, RemedyOutcome, RemedyRecord
from rotgauge.model.rules import Verdict
from rotgauge.model.size import Tokens
from rotgauge.settings import Settings
from rotgauge.store import Store
from rotgauge.web.pages import formats
from tests.store.reports import finding, report
from tests.store.test_totals import rules

HOSTILE = "<img src=x onerror=alert(1)>" + "W" * 150
SOON = {"timeout": 15_000}


@pytest.fixture
def empty(tmp_path):
    """A proxy's URL, and its store."""
    # The reports are dated 1970, so retention would delete them.
    settings = Settings(port=0, data_dir=tmp_path, upstream="http://127.0.0.1:1", capture="metrics", retention_age=None)
    with server.running(settings, log=False) as proxy, Store(settings) as store:
        yield proxy.url, store


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_the_demo_opens_on_its_faults_and_works_by_keyboard(demo, visit):
    page = visit(demo.url)
    expect(page.locator("h1")).to_have_text("4 of 6 conversations need a look")
    assert page.locator(".ov-rows .severity").all_inner_texts() == ["Warning"] * 4 + ["Clear"] * 2
    row = page.locator(".ov-rows li", has_text="order-desk")
    expect(row).to_contain_text(demo.outcomes["order-desk"].diagnosis.summary, **SOON)
    row.get_by_role("link").press("Enter")
    page.wait_for_url(f"**/conversations/{demo.outcomes['order-desk'].records[0].conversation}")
    page.get_by_role("link", name="Adherence", exact=True).press("Enter")
    expect(page.locator("h1")).to_have_text("Too little data to suggest a budget")


def test_filters_work_without_a_script(demo, visit):
    page = visit(demo.url, java_script_enabled=False)
    page.get_by_label("Agent", exact=True).select_option("healthy")
    page.locator("form button").click()
    expect(page.locator(".ov-rows li")).to_have_count(1)


def test_it_updates_without_losing_focus_or_filters(empty, visit):
    url, store = empty
    page = visit(url, permissions=["clipboard-read", "clipboard-write"])
    page.get_by_label("Copy the base URL for OpenAI").click()
    assert page.evaluate("navigator.clipboard.readText()") == f"{url}/v1"
    store.save(report("one", agent="mine"))
    store.save(report("two", agent="other"))
    store.flush()
    rows, agent = page.locator(".ov-rows li"), page.get_by_label("Agent", exact=True)
    expect(rows).to_have_count(2, **SOON)
    agent.focus()
    agent.select_option("mine")
    expect(rows).to_have_count(1)
    expect(agent).to_be_focused()
    rows.get_by_role("link").focus()
    store.save(report("three", agent="mine", findings=(finding(),)))
    expect(rows).to_have_count(2, **SOON)
    expect(rows.nth(1).get_by_role("link")).to_be_focused()
    assert (agent.input_value(), page.url) == ("mine", f"{url}/?agent=mine")
    expect(page.locator("main")).to_contain_text("--capture evidence")


def test_a_fall_suggests_a_budget_and_hostile_names_stay_text_on_a_phone(empty, visit):
    url, store = empty
    remind = (RemedyRecord(name=Remedy.REMIND, outcome=RemedyOutcome.APPLIED),)
    turns = [(3000, Verdict.KEPT, ()), (7480, Verdict.KEPT, ()), (20_000, Verdict.BROKEN, ())]
    for number in range(12):
        for turn, (size, verdict, remedies) in enumerate([*turns, (21_000, Verdict.KEPT, remind)], 1):
            fields = {"tokens": Tokens(size), "rules": rules(verdict), "remedies": remedies}
            store.save(report(f"c{number}", turn, agent=HOSTILE, model=HOSTILE, **fields))
    store.flush()
    page = visit(url, width=320, scheme="dark")
    for path in ("/", f"/rotgauge/{'W' * 150}", f"/rotgauge/adherence?agent={HOSTILE}"):
        page.goto(url + path)
        assert (overflows(page), page.locator("img").count()) == (False, 0)
    expect(page.locator("h2")).to_contain_text(HOSTILE)
    expect(page.locator(".copy code")).to_have_text("--usable-budget 7480")
    assert [page.locator(f".ad-chart .ad-point{kind}").count() for kind in (".treated", ":not(.treated)")] == [1, 3]


def test_figures_are_rounded_without_misleading():
    sizes = (999, 1000, 12_500, 999_499, 999_500)
    assert [formats.short(size) for size in sizes] == ["999", "1k", "12.5k", "999k", "1M"]
    assert [formats.percent(share) for share in (0, 0.004, 0.5, 0.996, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
