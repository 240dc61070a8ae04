"""How the list of conversations behaves, in Chromium."""

import pytest
from playwright.sync_api import expect

from rotgauge import server
from rotgauge.settings import Settings
from rotgauge.store import Store
from tests.store.reports import finding, report

TOKEN = "a-token-of-some-length"
HOSTILE = '"><img src=x onerror=alert(1)>'
SOON = {"timeout": 15_000}


@pytest.fixture
def site(tmp_path):
    """A proxy's URL, and a function that stores a conversation in it."""
    # The reports are dated 1970, so retention would delete them.
    settings = Settings(port=0, data_dir=tmp_path, upstream="http://127.0.0.1:1", admin_token=TOKEN, retention_age=None)
    with server.running(settings, log=False) as proxy, Store(settings) as store:

        def save(name, **fields):
            store.save(report(name, **{"title": f"Task {name}"} | fields))
            store.flush()

        yield proxy.url, save


def titles(page):
    return page.locator(".ov-rows .ov-name")


def test_typing_searches_and_the_way_back_keeps_the_search(site, visit):
    url, save = site
    save("one", title=f"Mend {HOSTILE}", client_id="session-77")
    save("two", agent="other")
    page = visit(url)
    page.get_by_label("Search").fill(HOSTILE)
    expect(titles(page)).to_have_text([f"Mend {HOSTILE}"], **SOON)
    expect(page.locator(".ov-ids")).to_contain_text("session-77began 1970-01-01 00:16 UTC")
    expect(page.locator("[data-count]")).to_have_text("1 match")
    page.locator(".ov-agents a", has_text="default").click()
    titles(page).get_by_role("link").click()
    page.locator(".crumbs").get_by_text("Overview").click()
    expect(page.get_by_label("Search")).to_have_value(HOSTILE)
    assert (page.get_by_label("Agent", exact=True).input_value(), page.locator("img").count()) == ("default", 0)


def test_rows_stay_put_under_the_pointer_and_move_once_it_leaves(site, visit):
    url, save = site
    save("one")
    page = visit(url)
    page.locator(".ov-rows li").hover()
    save("two", findings=(finding(),))
    expect(page.get_by_role("status")).to_have_text("Held under the pointer", **SOON)
    expect(titles(page)).to_have_text(["Task one"])
    page.mouse.move(0, 0)
    expect(titles(page)).to_have_text(["Task two", "Task one"], **SOON)


def test_selected_text_stops_no_update_and_stays_selected(site, visit):
    url, save = site
    page = visit(url)
    page.locator(".copy code").first.select_text()
    save("one")
    expect(page.locator(".ov-rows .ov-line .text")).to_have_count(1, **SOON)
    titles(page).locator("bdi").select_text()
    save("two", findings=(finding(),))
    expect(titles(page)).to_have_text(["Task two", "Task one"], **SOON)
    assert page.evaluate("String(getSelection())") == "Task one"
    page.get_by_label("Severity").select_option("warning")
    expect(titles(page)).to_have_text(["Task two"], **SOON)


def test_a_conversation_is_deleted_from_its_page(site, visit):
    url, save = site
    save("a/b")
    save("two")
    page = visit(f"{url}/rotgauge/conversations/a%2Fb")
    page.get_by_text("Delete this conversation").click()
    page.get_by_role("button", name="Delete for good").click()
    expect(titles(page)).to_have_text(["Task two"])


def test_an_ended_login_has_a_way_back_in_and_a_login_has_a_way_out(site, visit):
    url, save = site
    save("one")
    page = visit(f"{url}/?q=one", extra_http_headers={"x-forwarded-for": "192.0.2.1"})

    def log_in():
        page.get_by_label("Admin token").fill(TOKEN)
        page.get_by_role("button", name="Log in").click()
        expect(page.get_by_label("Search")).to_have_value("one")

    log_in()
    page.context.clear_cookies()
    expect(page.get_by_role("status")).to_have_text("Your login has ended.", **SOON)
    page.get_by_role("link", name="Log in again").click()
    log_in()
    page.get_by_role("button", name="Log out").click()
    expect(page.locator("h1")).to_have_text("This page needs the admin token")
