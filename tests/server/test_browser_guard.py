import httpx
import pytest

from tests.proxy.harness import BODY, CHAT, proxied

BROWSER = {"user-agent": "Mozilla/5.0"}
LOOSE = [("access-control-allow-origin", "*"), ("set-cookie", "rotgauge_session=x"), ("set-cookie", "lb=1")]


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    with proxied(tmp_path_factory.mktemp("data"), allow_origins=["https://chat.test"]) as proxy:
        proxy.upstream.answer = lambda peer: peer.whole(b"{}", 200, *LOOSE)
        yield proxy


@pytest.fixture(scope="module")
def client(proxy):
    with httpx.Client(base_url=proxy.url, trust_env=False, verify=False) as client:
        yield client


@pytest.mark.parametrize(("method", "path"), [("POST", CHAT), ("OPTIONS", CHAT), ("GET", "/v1/x"), ("GET", "/metrics")])
@pytest.mark.parametrize(
    "headers",
    [
        *(
            {"origin": origin}
            for origin in ("https://a.test", "null", "http://127.0.0.1:3000", "https://chat.test.a.test")
        ),
        {"host": "a.test", "origin": "http://a.test"},
        {"host": "a.test", "x-forwarded-for": "192.0.2.1", **BROWSER},
    ],
)
def test_another_site_is_refused(proxy, client, method, path, headers):
    proxy.upstream.seen.clear()
    response = client.request(method, path, content=BODY, headers=headers)
    assert (response.status_code, proxy.upstream.seen) == (403, [])
    assert "--allow-origin" in response.json()["error"]["message"]


@pytest.mark.parametrize("origin", ["https://chat.test", "vscode-webview://1a2b", "app://."])
def test_an_allowed_site_or_an_installed_program_gets_the_upstreams_cors(client, origin):
    assert client.post(CHAT, content=BODY, headers={"origin": origin}).headers["access-control-allow-origin"] == "*"


@pytest.mark.parametrize("host", ["localhost:8417", "chat.test"])
def test_what_a_browser_opens_is_confined(client, host):
    headers = client.get("/page", headers={"host": host, **BROWSER}).raise_for_status().headers
    assert (headers["content-security-policy"], headers["cross-origin-resource-policy"]) == ("sandbox", "same-origin")
    assert (headers.get("access-control-allow-origin"), headers.get_list("set-cookie")) == (None, ["lb=1"])


def test_an_agent_gets_the_upstreams_headers_under_any_host_name(client):
    # Node's fetch sends sec-fetch-mode.
    response = client.get("/v1/models", headers={"host": "host.docker.internal", "sec-fetch-mode": "cors"})
    assert response.headers.multi_items() == [("content-length", "2"), *LOOSE]
