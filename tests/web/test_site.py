import re
import time
from html import unescape

import httpx
import pytest

from rotgauge import server
from rotgauge.model.findings import Code, Severity
from rotgauge.settings import Settings
from rotgauge.store import Order, Store
from rotgauge.web.diagnoses import Diagnoses
from tests.store.reports import finding, report

PAGES = ["/", "/rotgauge/adherence", "/rotgauge/conversations/error", "/rotgauge/turns/first"]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    settings = Settings(port=0, data_dir=folder, upstream="http://127.0.0.1:1", admin_token="a-token-of-some-length")
    settings = settings.model_copy(update={"retention_age": None})  # the reports are dated 1970
    with Store(settings) as store:
        store.save(report("error", id="first", time=1.0, findings=(finding(Code.IMAGE_LIMIT, Severity.ERROR),)))
        store.save(report("warning", time=2.0, agent="other", findings=(finding(),)))
        store.save(report("a/b c?", time=3.0, model="mini"))
    with server.running(settings, log=False) as proxy, httpx.Client(base_url=proxy.url, trust_env=False) as client:
        yield client


def listed(page):
    return re.findall(r'data-key="conversation (.*?)"', page.raise_for_status().text)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", ["error", "warning", "a/b c?"]),
        ("order=recent", ["a/b c?", "warning", "error"]),
        ("agent=other&model=", ["warning"]),
        ("model=mini", ["a/b c?"]),
        ("severity=warning", ["error", "warning"]),
        ("code=over-budget", ["warning"]),
        ("agent=other&severity=error", []),
        ("utm_source=x&q=MINI", ["a/b c?"]),
        ("since=2&until=1970-01-01T00:00:03Z", ["warning"]),
        ("since=1970-01-01&until=1970-01-01", ["error", "warning", "a/b c?"]),
        ("since=1970-01-02", []),
    ],
)
def test_filters(client, query, expected):
    assert listed(client.get(f"/?{query}")) == expected


def test_the_api_searches_and_takes_a_period(client):
    def ids(query):
        return [item["id"] for item in client.get(f"/rotgauge/api/conversations?{query}").json()["items"]]

    assert (ids("q=other"), ids("since=3"), ids("until=1970-01-01T01:00:02%2B01:00")) == (
        ["warning"],
        ["a/b c?"],
        ["error"],
    )
    refused = client.get("/rotgauge/api/conversations?until=yesterday")
    assert (refused.status_code, "`until` must be a date" in refused.json()["error"]["message"]) == (400, True)


def test_the_base_url_is_the_one_that_the_browser_used(client):
    headers = {"x-forwarded-proto": "https", "host": "gauge.example", "authorization": "Bearer a-token-of-some-length"}
    assert "https://gauge.example/v1" in client.get("/", headers=headers).text


def test_on_loopback_the_login_page_says_that_none_is_needed(client):
    assert "You need no login here" in client.get("/rotgauge/login").text
    assert "needs the admin token" in client.get("/rotgauge/login", headers={"host": "gauge.example"}).text
    assert "Log out" not in client.get("/").text


def test_another_sites_page_cannot_delete(client):
    assert client.post("/rotgauge/delete/error", headers={"origin": "http://other.example"}).status_code == 403
    assert "error" in listed(client.get("/"))


def test_paging_keeps_the_filters(client, monkeypatch):
    monkeypatch.setattr("rotgauge.web.site.PAGE_SIZE", 1)
    first = client.get("/?agent=default")
    second = client.get(unescape(re.search(r'href="([^"]*)" data-key="next"', first.text)[1]))
    assert (listed(first), listed(second), "Next page" in second.text) == (["error"], ["a/b c?"], False)
    assert "2–2 of 2 matches · Page 2 of 2" in second.text
    assert listed(client.get(unescape(re.search(r'href="([^"]*)" data-key="previous"', second.text)[1]))) == ["error"]


def test_every_link_of_the_overview_leads_somewhere(client):
    links = {unescape(link) for link in re.findall(r'(?:href|src)="(/[^"]*)"', client.get("/").text)}
    assert "/rotgauge/conversations/a%2Fb%20c%3F" in links
    assert {client.get(link).status_code for link in links} == {200}
    assert client.get("/rotgauge").headers["location"] == "/"


@pytest.mark.parametrize("path", PAGES)
def test_a_page_is_private_and_has_a_strict_policy(client, path):
    policy = client.get(path).raise_for_status().headers["content-security-policy"]
    assert ("default-src 'none'" in policy, "unsafe" in policy) == (True, False)
    for header, status in (("host", 401), ("origin", 403), ("x-forwarded-for", 401)):
        refused = client.get(path, headers={header: "other.example"})
        assert (refused.status_code, "<h1>This page" in refused.text, "gpt-4o" in refused.text) == (status, True, False)
    assert client.get(
        path, headers={"host": "other.example", "authorization": "Bearer a-token-of-some-length"}
    ).is_success


@pytest.mark.parametrize(
    ("method", "path", "status", "words"),
    [
        ("GET", "/rotgauge/<b>", 404, "No page has the address '/rotgauge/<b>'"),
        ("GET", "/rotgauge/conversations/none", 404, "No conversation has"),
        ("GET", "/rotgauge/turns/none", 404, "No turn has"),
        ("GET", "/rotgauge/static/base.html", 404, "No file has"),
        ("GET", "/?severity=bad", 400, "one of info, warning, error"),
        ("GET", "/?next=bad", 400, "an earlier page"),
        ("GET", "/?page=0", 400, "a whole number from 1"),
        ("GET", "/?since=<b>", 400, "a date such as 2026-01-31"),
        ("GET", "/rotgauge/delete/error", 405, "takes POST"),
        ("POST", "/rotgauge/delete/none", 404, "No conversation has"),
        ("POST", "/rotgauge/adherence", 405, "takes GET"),
    ],
)
def test_a_mistake_gets_a_readable_page(client, monkeypatch, method, path, status, words):
    monkeypatch.setattr("rotgauge.web.api.PATIENCE_SECONDS", 0)
    page = client.request(method, path)
    assert (page.status_code, page.headers["content-type"]) == (status, "text/html; charset=utf-8")
    assert (words in unescape(page.text), "<b>" in page.text) == (True, False)


def test_diagnoses_that_do_not_fit_in_one_page_come_with_the_next(store, monkeypatch):
    monkeypatch.setattr("rotgauge.web.diagnoses.WORK_SECONDS", 0)
    diagnoses = Diagnoses(store)

    def onsets():
        return {
            key: found.onset_turn
            for key, found in diagnoses.of(store.conversations(order=Order.WORST).items, time.monotonic()).items()
        }

    store.save(report("a"))
    store.save(report("b"))
    assert [onsets(), onsets()] == [{"b": None}, {"a": None, "b": None}]
    store.save(report("a", 2, findings=(finding(Code.UPSTREAM_TRUNCATED, since=2),)))
    assert onsets() == {"a": 2, "b": None}
