"""In a real browser: the login, and a page from another port, which is the same site and so is sent the cookie."""

import pytest

from tests.proxy.harness import RawUpstream, proxied

READ = "url => fetch(url, {credentials: 'include'}).then(r => r.text(), () => 'blocked')"
POST = "([url, body]) => fetch(url, {method: 'POST', body, mode: 'no-cors', credentials: 'include'}).catch(() => {})"
PAGE = b"<title>quiet</title><script>document.title = 'ran'</script>"


def answer_loosely(peer):
    cors = [
        ("access-control-allow-origin", peer.headers["origin"] or "*"),
        ("access-control-allow-credentials", "true"),
    ]
    peer.whole(PAGE, 200, ("content-type", "text/html"), *cors)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(15_000)
        yield context.new_page()


def test_a_login_opens_the_pages_to_their_user_and_to_no_other_page(page, tmp_path):
    with RawUpstream() as other, proxied(tmp_path, admin_token="s3cret-token") as proxy:
        other.answer = proxy.upstream.answer = answer_loosely
        # As through a reverse proxy, where loopback gives no access.
        page.set_extra_http_headers({"x-forwarded-for": "192.0.2.1"})
        page.goto(f"{proxy.url}/rotgauge/adherence")
        for token, shown in (("wrong", "That is not the admin token."), ("s3cret-token", "No rule has been tested")):
            page.get_by_label("Admin token").fill(token)
            with page.expect_navigation():
                page.get_by_role("button", name="Log in").click()
            assert shown in page.inner_text("main")
        assert (page.url, page.evaluate("document.cookie")) == (f"{proxy.url}/rotgauge/adherence", "")
        assert '"items"' in page.evaluate(READ, "/rotgauge/api/conversations")
        page.set_extra_http_headers({})

        page.goto(f"{proxy.url}/upstream.html")
        assert (page.title(), page.evaluate("origin")) == ("quiet", "null")
        assert page.evaluate(READ, f"{proxy.url}/rotgauge/api/conversations") == "blocked"
        assert [seen.headers["cookie"] for seen in proxy.upstream.seen] == [None]

        page.goto(other.url)
        assert (page.title(), page.evaluate(READ, proxy.upstream.url)) == ("ran", PAGE.decode())
        proxy.upstream.seen.clear()
        for path in ("/", "/metrics", "/rotgauge/api/conversations", "/v1/models", "/upstream.html"):
            assert page.evaluate(READ, proxy.url + path) == "blocked"
        for path in ("/rotgauge/api/truncations", "/v1/chat/completions"):
            page.evaluate(POST, [proxy.url + path, '{"agent": "intruder", "kind": "history"}'])
        assert proxy.upstream.seen == []
        assert b"intruder" not in proxy.get("/metrics").body

        page.goto(f"{proxy.url}/rotgauge/login")
        page.evaluate(POST, ["/rotgauge/api/truncations", '{"agent": "intruder", "kind": "history"}'])
        assert b"intruder" in proxy.get("/metrics").body
        with page.expect_navigation():
            page.get_by_role("button", name="Log out").click()
        assert page.context.cookies() == []
