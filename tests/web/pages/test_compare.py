import pytest

from rotgauge import server
from rotgauge.settings import Settings
from rotgauge.store import Store
from tests.versions import fill


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    settings = Settings(port=0, data_dir=tmp_path_factory.mktemp("compare"), upstream="http://127.0.0.1:1")
    with Store(settings) as store:
        fill(store, capture="full")
    with server.running(settings, log=False) as proxy:
        yield proxy.url


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_opens_on_the_latest_change_of_prompt(url, visit, width):
    page = visit(url, width=width)
    page.get_by_role("link", name="Compare", exact=True).click()
    assert page.locator("h1").inner_text() == "Regression: 1 rule is kept less often"
    assert page.locator("#rules tbody tr").first.inner_text().split()[:3] == ["Never", "use", "emojis."]
    assert page.locator("ins").all_inner_texts() == ["Keep replies under 50 words.", "Acme is <b>fun</b>."]
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_form_takes_other_sides_and_explains_a_mistake(url, visit):
    page = visit(f"{url}/rotgauge/compare")
    for after, expected in (("model=other", "No rule could be compared"), ("<i>soon", "Cannot read '<i>soon'")):
        page.get_by_label("After", exact=True).fill(after)
        with page.expect_navigation():
            page.get_by_role("button", name="Compare").click()
        assert expected in page.locator("main").inner_text()
        assert page.get_by_label("After", exact=True).input_value() == after


def test_a_version_leads_to_its_conversations_and_their_cost(url, visit):
    page = visit(f"{url}/rotgauge/compare")
    link = page.locator("#prompt-versions tbody th a").first
    version = link.inner_text()
    link.click()
    assert page.get_by_label("Prompt version").input_value() == version
    page.locator('#conversations a[href*="/conversations/"]').first.click()
    facts = page.locator(".s-facts").inner_text()
    assert f"prompt {version}" in facts
    assert "$0.000" in facts
