import io
import json

import httpx
import pytest

from rotgauge import server
from rotgauge.model.findings import TruncationKind
from rotgauge.settings import Settings
from rotgauge.telemetry import Log
from rotgauge.telemetry.log import MAX_REPORTS, QUIET_SECONDS
from rotgauge.web.truncations import MAX_BODY_BYTES, MAX_COUNT, PATH


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    settings = Settings(port=0, upstream="http://127.0.0.1:1", data_dir=tmp_path_factory.mktemp("data"))
    with server.running(settings) as proxy, httpx.Client(base_url=proxy.url) as client:
        yield client


def test_a_report_is_counted_and_logged(client, capsys):
    for extra in ({"count": 3}, {}):
        assert client.post(PATH, json={"agent": "slides", "kind": "newest_image", **extra}).status_code == 200
    metrics = client.get("/metrics").text
    assert 'agent="slides",kind="newest_image",model="unknown",source="agent"} 4.0' in metrics
    assert 'agent="slides",kind="history",model="unknown",source="agent"} 0.0' in metrics
    assert "agent-truncation  agent=slides kind=newest_image count=3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        *(({"count": count}, "`count`") for count in (0, -1, 1.5, True, "2", None, MAX_COUNT + 1, float("nan"))),
        *(({"kind": kind}, "newest_image") for kind in ("image", None, [])),
        ({"model": 3}, "`model`"),
        ({"cuont": 2}, "Did you mean count"),
    ],
)
def test_a_bad_report_is_refused_with_its_cause(client, fields, cause):
    response = client.post(PATH, content=json.dumps({"agent": "bad", "kind": "other"} | fields))
    assert (response.status_code, cause in response.json()["error"]["message"]) == (400, True)
    assert 'agent="bad"' not in client.get("/metrics").text


def test_the_limits(client):
    body = json.dumps({"kind": "other", "count": MAX_COUNT, "agent": "\ud800\n"})
    sizes = (MAX_BODY_BYTES - 1, MAX_BODY_BYTES, MAX_BODY_BYTES + 1)
    assert [client.post(PATH, content=body.ljust(size)).status_code for size in sizes] == [200, 200, 413]
    assert [client.post(PATH, content=text).status_code for text in ("", "[]", "[" * 4000)] == [400] * 3
    assert (client.get(PATH).status_code, client.get("/metrics").status_code) == (405, 200)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "https://example.com"}, 403),
        ({"origin": "null"}, 403),
        ({"origin": "http://example.com", "host": "example.com"}, 403),
        ({"origin": "http://localhost:8417", "host": "localhost:8417"}, 200),
        ({"host": "rotgauge:8417", "x-forwarded-for": "192.0.2.1"}, 200),
    ],
)
def test_it_is_open_to_agents_but_not_to_other_sites(client, headers, status):
    assert client.post(PATH, json={"kind": "other"}, headers=headers).status_code == status


def test_a_flood_of_one_kind_fills_neither_the_log_nor_hides_another():
    stream, now = io.StringIO(), [0]
    log = Log(Settings(), stream, lambda: now[0])
    for _ in range(MAX_REPORTS + 5):
        log.agent_truncation("a", "", TruncationKind.HISTORY, 1)
    log.agent_truncation("a", "", TruncationKind.NEWEST_IMAGE, 1)
    now[0] = QUIET_SECONDS
    log.agent_truncation("a", "", TruncationKind.HISTORY, 1)
    counts = [stream.getvalue().count(text) for text in ("kind=history", "not logged", "kind=newest_image")]
    assert counts == [MAX_REPORTS + 1, 1, 1]
