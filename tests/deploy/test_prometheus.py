"""Agents, the proxy and a real Prometheus with the shipped configuration, only quicker."""

import json
import re
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
import yaml

from rotgauge.scripted import Say, ScriptedUpstream
from rotgauge.server import running
from rotgauge.settings import Settings
from tests.builders import Dialogue, filler, png

DEPLOY = Path(__file__).parents[2] / "deploy"
DASHBOARD = json.loads((DEPLOY / "grafana/rotgauge.json").read_text())
QUERIES = {panel["title"]: target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", ())}
# What Grafana would fill in, longest name first.
VARIABLES = {"$__rate_interval_ms": "60000", "$__rate_interval": "1m", "$__range": "6h", "$model": ".*"}
SLIDES, WINDOW = 6, 3


def until(condition, what):
    """Waits for something that must happen; the limit only keeps a failure from hanging."""
    deadline = time.monotonic() + 90
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


class Prometheus:
    def __init__(self, client):
        self.client = client

    def get(self, path, **params):
        try:
            response = self.client.get(f"/api/v1/{path}", params=params)
        except httpx.ConnectError:
            return None
        if response.status_code == 503:  # still starting
            return None
        assert response.status_code == 200, response.text
        return response.json()["data"]

    def query(self, expression):
        data = self.get("query", query=expression)
        return [(row["metric"], float(row["value"][1])) for row in data["result"]] if data else []

    def panel(self, title, agent=".*"):
        expression = QUERIES[title]
        for name, value in (VARIABLES | {"$agent": agent}).items():
            expression = expression.replace(name, value)
        return self.query(expression)

    def catch_up(self):
        """Waits for a scrape that began after now, and for two evaluations after it, so that one of them is whole."""
        moment = time.time()
        for series in ("up == 1 and timestamp(up)", *["timestamp(evaluated)"] * 2):
            ((_, moment),) = until(lambda query=f"{series} > {moment}": self.query(query), series)

    def firing(self):
        return {(labels["alertname"], labels["agent"]) for labels, _ in self.query('ALERTS{alertstate="firing"}')}


@contextmanager
def scraping(program, target, folder):
    config = yaml.safe_load((DEPLOY / "prometheus.yml").read_text())
    config["global"] |= {"scrape_interval": "500ms", "evaluation_interval": "250ms"}
    (job,) = config["scrape_configs"]
    job["static_configs"] = [{"targets": [target]}]
    for name in config["rule_files"]:
        rules = yaml.safe_load((DEPLOY / name).read_text())
        rules["groups"][0]["rules"].append({"record": "evaluated", "expr": "vector(1)"})
        (folder / name).write_text(yaml.safe_dump(rules))
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [program, "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", f"--web.listen-address={address}"]
    with (
        subprocess.Popen([*command, "--log.level=warn"], cwd=folder) as process,
        httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=60) as client,
    ):
        try:
            yield Prometheus(client)
        finally:
            process.kill()


def model(received):
    if received.context.model == "small":
        return Say("This model's maximum context length is 8192 tokens. However, you requested 9000.", status=400)
    if received.context.model == "silent":
        return Say("OK", input_tokens=25)
    return f"Translated, with {received.tokens} tokens read."


def send(proxy, agent, dialogue):
    response = httpx.post(f"{proxy.url}/agents/{agent}/v1/chat/completions", json=dialogue.body(), trust_env=False)
    proxy.drain()
    return response.json()


def translate(proxy, agent, kept):
    history, images = Dialogue(system="Translate slides into Polish."), []
    for number in range(SLIDES):
        images.append(png(number))
        text = f"Here is the screenshot of slide {number + 1}. Translate it."
        reply = send(proxy, agent, history.copy().user(text, images[kept]))
        history.user(text).assistant(reply["choices"][0]["message"]["content"])


@pytest.fixture(scope="module")
def watched(program, tmp_path_factory):
    """Prometheus, and the alerts that fired after a sound agent alone."""
    binary, folder = program("prometheus"), tmp_path_factory.mktemp("prometheus")
    with (
        ScriptedUpstream(model) as upstream,
        running(Settings(upstream=upstream.url, port=0, data_dir=folder / "data"), log=False) as proxy,
        scraping(binary, proxy.url.removeprefix("http://"), folder) as prometheus,
    ):
        translate(proxy, "right", slice(-WINDOW, None))
        prometheus.catch_up()
        quiet = prometheus.firing()

        translate(proxy, "wrong", slice(WINDOW))
        send(proxy, "cut", Dialogue(model="silent").user(filler(9000)))
        send(proxy, "refused", Dialogue(model="small").user(filler(9000)))
        # A histogram needs a rise between two scrapes.
        send(proxy, "right", Dialogue().user("Sum up the orders.").tool("orders", filler(500)))
        prometheus.catch_up()
        yield prometheus, quiet, httpx.get(f"{proxy.url}/metrics", trust_env=False).text


def test_the_first_loss_alerts_and_the_right_slice_does_not(watched):
    prometheus, quiet, _ = watched
    assert quiet == set()
    assert prometheus.query('rotgauge_truncations_total{agent="right", kind="old_image"} > 0')
    assert prometheus.firing() == {
        ("RotgaugeNewestImageDropped", "wrong"),
        ("RotgaugeUpstreamTruncated", "cut"),
        ("RotgaugeContextOverflow", "refused"),
    }


def test_the_rules_count_each_event_once_and_know_when_the_proxy_started(watched):
    prometheus = watched[0]
    counted = prometheus.query("sum(sum_over_time(rotgauge:losses:new[15m]))")
    assert counted == prometheus.query("sum(rotgauge:losses:seen)") != []
    assert prometheus.query("rotgauge:losses:seen unless rotgauge:losses:started") == []


@pytest.mark.parametrize("title", QUERIES)
def test_a_panel_has_data(watched, title):
    prometheus, _, exposed = watched
    # A query may fall back on zero, which would hide a misspelt name.
    for name in re.findall(r"rotgauge_\w+", QUERIES[title]):
        assert f"# TYPE {re.sub('_(bucket|count)$', '', name)} " in exposed
    assert [value for _, value in prometheus.panel(title) if value >= 0]  # not NaN


def test_the_dashboard_counts_a_single_event_under_its_agent(watched):
    prometheus = watched[0]
    assert prometheus.panel("Cut by the upstream") == [({}, 1)]
    assert prometheus.panel("Refused as too long", "refused") == [({}, 1)]
    assert prometheus.panel("Newest images dropped", "wrong")[0][1] >= 1
    assert prometheus.panel("Newest images dropped", "right") == [({}, 0)]
    assert prometheus.panel("Newest images dropped", "absent") == []


def test_the_dashboard_offers_the_agents_and_models(watched):
    offered = {}
    for variable in DASHBOARD["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        offered[label] = watched[0].get(f"label/{label}/values", **{"match[]": series.replace("$agent", "cut")})
    assert offered == {"agent": ["cut", "refused", "right", "wrong"], "model": ["silent"]}
