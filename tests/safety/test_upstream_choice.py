"""Only the configuration names the upstream's host and base path."""

import posixpath
from urllib.parse import unquote

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rotgauge.settings import Settings
from rotgauge.upstream import Targets, is_contained
from rotgauge.upstream.routes import url_of
from tests.proxy.harness import RawUpstream, proxied

PIECES = [
    "/",
    "//",
    ".",
    "..",
    "%2e",
    "%252E",
    "%2f",
    "%5c",
    "\\",
    "@",
    ":",
    ";",
    "#",
    "%23",
    "%00",
    "v1",
    "/v1",
    "a.test",
]


def stays_under(base, target):
    path = unquote(unquote(target.partition("?")[0])).replace("\\", "/")
    return f"{posixpath.normpath(path)}/".startswith(f"{base}/")


def test_no_request_reaches_another_server_or_leaves_the_base_path(tmp_path):
    with RawUpstream() as other, proxied(tmp_path, upstream="{}/team/v1") as proxy:
        address = other.url.removeprefix("http://")
        proxy.upstream.answer = lambda peer: peer.whole(b"", 307, ("location", other.url))
        relayed = [f"//{address}/x", f"/\\{address}", f"/@{address}", f"/v1@{address}", f"/{other.url}", "/v1x", "/v1"]
        relayed += [f"/agents/{address}/v1/x", f"/v1/x?upstream={other.url}", "/v1/x?/../../..", "/agents/../x"]
        refused = [f"{other.url}/x", f"@{address}/x", address, "*", "/v1/../../x", "/v1/%2e%2e/x", "/v1/..%2f..%2fx"]
        refused += ["/agents/a/../x", "/v1/.%252e/x", "/v1\\..\\x", "/v1/..;/x", "/v1/..", "/v1/..#", "/v1/..?a"]
        names = ("x-forwarded-host", "x-rotgauge-upstream", "x-rotgauge-agent", "x-original-url")
        headers = dict.fromkeys(names, address)
        assert {path: proxy.get(path, headers).status for path in relayed} == dict.fromkeys(relayed, 307)
        assert {path: proxy.get(path, headers).status for path in refused} == dict.fromkeys(refused, 400)
        assert proxy.send(address, b"", method="CONNECT").status == 400
        assert httpx.get(f"{proxy.url}/x", headers={"host": address}, trust_env=False, verify=False).status_code == 307
        assert (other.seen, len(proxy.upstream.seen)) == ([], len(relayed) + 1)
        assert {f"http://{seen.headers['host']}" for seen in proxy.upstream.seen} == {proxy.upstream.url}
        assert [seen.target for seen in proxy.upstream.seen if not stays_under("/team/v1", seen.target)] == []


@pytest.mark.parametrize(("upstream", "base"), [(None, ""), ("http://up.test/team", "/team")])
@settings(max_examples=200)
@given(start=st.sampled_from(["/", "/v1", ""]), pieces=st.lists(st.sampled_from(PIECES), max_size=6))
def test_any_path_that_passes_keeps_the_host_and_the_base(upstream, base, start, pieces):
    """Nothing is sent: this is the URL that the client would be given."""
    if is_contained(path := start + "".join(pieces)):
        target = Targets(Settings(upstream=upstream)).choose("default", None, path, {"host": "a.test"})
        url = url_of(target, path, "")
        assert (url.host, url.user, url.is_default_port()) == ("up.test" if upstream else "api.openai.com", None, True)
        assert stays_under(base, url.raw_path)
