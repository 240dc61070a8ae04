"""The whole way: agents, the proxy, Prometheus, Alertmanager and a webhook."""

import shutil

import httpx
import pytest

from rotgauge.scripted import Say, ScriptedUpstream
from rotgauge.server import running
from rotgauge.settings import Settings
from tests.builders import Dialogue, filler, png
from tests.deploy.monitors import notifying, scraping, until, webhook
from tests.deploy.panels import panel

SLIDES, WINDOW = 6, 3
LOSSES = {
    ("RotgaugeNewestImageDropped", "wrong"),
    ("RotgaugeUpstreamTruncated", "cut"),
    ("RotgaugeContextOverflow", "refused"),
}
OTHERS = {("RotgaugeInstructionConflict", "torn"), ("RotgaugeImageLimitNear", "near"), ("RotgaugeStoreFailing", None)}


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
    """Prometheus, the alerts that fired after a sound agent alone, and those that reach the webhook."""
    folder = tmp_path_factory.mktemp("prometheus")
    agents = {"near": {"max_images": 5}}
    with (
        webhook() as (url, delivered),
        notifying(program("prometheus-alertmanager"), url, folder) as alertmanager,
        ScriptedUpstream(model) as upstream,
        running(Settings(upstream=upstream.url, port=0, data_dir=folder / "data", agents=agents), log=False) as proxy,
        scraping(program("prometheus"), proxy.url.removeprefix("http://"), folder, alertmanager) as prometheus,
    ):
        translate(proxy, "right", slice(-WINDOW, None))
        prometheus.catch_up()
        quiet = prometheus.firing()

        translate(proxy, "wrong", slice(WINDOW))
        send(proxy, "cut", Dialogue(model="silent").user(filler(9000)))
        send(proxy, "refused", Dialogue(model="small").user(filler(9000)))
        send(proxy, "torn", Dialogue(system="Always answer in English. Always answer in Polish.").user("Hello."))
        send(proxy, "near", Dialogue().user("Compare these.", [png(number) for number in range(4)]))
        shutil.rmtree(folder / "data")
        assert send(proxy, "right", Dialogue().user("Is anyone there?"))["choices"]
        until(lambda: prometheus.query('rotgauge_internal_errors_total{stage="store"} > 0'), "the store's fault")
        prometheus.catch_up()
        yield prometheus, quiet, delivered


def test_the_first_loss_alerts_and_the_right_slice_does_not(watched):
    prometheus, quiet, _ = watched
    assert quiet == set()
    assert prometheus.query('rotgauge_truncations_total{agent="right", kind="old_image"} > 0')
    assert prometheus.firing() == LOSSES | OTHERS


def test_the_wrong_slice_reaches_the_webhook(watched):
    def delivered():
        return {(alert["labels"]["alertname"], alert["labels"].get("agent")): alert for alert in list(watched[2])}

    until(lambda: delivered().keys() >= LOSSES | OTHERS, "the webhook")
    assert delivered().keys() == LOSSES | OTHERS
    alert = delivered()["RotgaugeNewestImageDropped", "wrong"]
    assert (alert["status"], alert["labels"]["severity"]) == ("firing", "critical")
    assert alert["annotations"]["summary"] == f"wrong did not send its newest image to {alert['labels']['model']}."


def test_the_rules_count_each_event_once_and_know_when_the_proxy_started(watched):
    prometheus = watched[0]
    counted = prometheus.query("sum(sum_over_time(rotgauge:events:new[15m]))")
    assert counted == prometheus.query("sum(rotgauge:events:seen)") != []
    assert prometheus.query("rotgauge:events:seen unless rotgauge:events:started") == []


def test_the_dashboard_counts_a_single_event_under_its_agent(watched):
    prometheus = watched[0]
    assert panel(prometheus, "Cut by the upstream") == [({}, 1)]
    assert panel(prometheus, "Refused as too long", "refused") == [({}, 1)]
    assert panel(prometheus, "Newest images dropped", "wrong")[0][1] >= 1
    assert panel(prometheus, "Newest images dropped", "right") == [({}, 0)]
    assert panel(prometheus, "Newest images dropped", "absent") == []
