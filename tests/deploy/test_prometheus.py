"""The whole way: agents, the proxy, Prometheus, Alertmanager and a stand-in for Slack."""

import re
import shutil
from urllib.parse import quote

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
RUDE = "<!channel> @here R&D [see](www.example.com)"
OTHERS = {
    ("RotgaugeInstructionConflict", RUDE),
    ("RotgaugeImageLimitNear", "near"),
    ("RotgaugeRuleStartedBreaking", "slipping"),
    ("RotgaugeAgentLooping", "looping"),
    ("RotgaugeCompactionLoss", "forgetful"),
}
STORE = ("RotgaugeStoreFailing", None)
LINK = re.compile(r"<([^<>|]+)\|(\w+)>")


def model(received):
    if received.context.model == "small":
        return Say("This model's maximum context length is 8192 tokens. However, you requested 9000.", status=400)
    if received.context.model == "silent":
        return Say("OK", input_tokens=25)
    if received.context.model == "json":
        return "{}" if len(received.context.messages) < 8 else "It is sunny."
    return f"Translated, with {received.tokens} tokens read."


def send(proxy, agent, dialogue):
    response = httpx.post(
        f"{proxy.url}/agents/{quote(agent)}/v1/chat/completions", json=dialogue.body(), trust_env=False
    )
    proxy.drain()
    return response.json()


def translate(proxy, agent, kept):
    history, images = Dialogue(system="Translate slides into Polish."), []
    for number in range(SLIDES):
        images.append(png(number))
        text = f"Here is the screenshot of slide {number + 1}. Translate it."
        reply = send(proxy, agent, history.copy().user(text, images[kept]))
        history.user(text).assistant(reply["choices"][0]["message"]["content"])


def break_a_rule_loop_and_forget(proxy):
    asked = Dialogue(system="Always answer in JSON.", model="json")
    for day in range(4):
        asked.assistant(send(proxy, "slipping", asked.user(f"And day {day}?"))["choices"][0]["message"]["content"])
    booking = Dialogue().user("Book a seat.")
    for _ in range(2):
        booking.tool("book", "Error: no seats")
    send(proxy, "looping", booking)
    said = ["Let us plan the trip to Lisbon.", "From now on, never use emoji.", "Which hotel?", "Which train?", "Why?"]
    replies = []
    for number in range(len(said)):
        window = Dialogue(system="You plan trips.")
        for earlier in range(max(number - 2, 0), number):
            window.user(said[earlier]).assistant(replies[earlier])
        replies.append(send(proxy, "forgetful", window.user(said[number]))["choices"][0]["message"]["content"])


def listed(proxy, url):
    """The ids of the conversations on the page that a link opens."""
    page = httpx.get(url.replace("http://127.0.0.1:8417", proxy.url), trust_env=False).raise_for_status().text
    return set(re.findall(r"/rotgauge/conversations/(\w+)", page.partition('id="conversations"')[2]))


@pytest.fixture(scope="module")
def watched(program, tmp_path_factory):
    """Prometheus, the alerts that fired after a sound agent alone, what reached Slack, and what its links opened."""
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
        send(proxy, RUDE, Dialogue(system="Always answer in English. Always answer in Polish.").user("Hello."))
        send(proxy, "near", Dialogue().user("Compare these.", [png(number) for number in range(4)]))
        break_a_rule_loop_and_forget(proxy)
        affected = httpx.get(f"{proxy.url}/rotgauge/api/conversations", trust_env=False).json()["items"]
        for _, agent in LOSSES | OTHERS:
            send(proxy, agent, Dialogue().user("A sound conversation of the same agent."))
        until(lambda: len({message["title"] for message in list(delivered)}) >= len(LOSSES | OTHERS), "Slack")
        opened = {
            message["title"].split()[0]: listed(proxy, LINK.search(message["text"])[1]) for message in list(delivered)
        }
        expected = {name: {c["id"] for c in affected if c["agent"] == agent} for name, agent in LOSSES | OTHERS}

        shutil.rmtree(folder / "data")
        assert send(proxy, "right", Dialogue().user("Is anyone there?"))["choices"]
        until(lambda: prometheus.query('rotgauge_internal_errors_total{stage="store"} > 0'), "the store's fault")
        prometheus.catch_up()
        yield prometheus, quiet, delivered, (opened, expected)


def test_the_first_loss_alerts_and_the_right_slice_does_not(watched):
    prometheus, quiet, *_ = watched
    assert quiet == set()
    assert prometheus.query('rotgauge_truncations_total{agent="right", kind="old_image"} > 0')
    assert prometheus.firing() == LOSSES | OTHERS | {STORE}


def message_of(watched, alert):
    return until(lambda: [message for message in list(watched[2]) if message["title"].startswith(alert)], alert)[0]


def test_slack_is_told_what_happened_with_links(watched):
    message = message_of(watched, "RotgaugeNewestImageDropped")
    summary = f"wrong did not send its newest image to {Dialogue().body()['model']}."
    assert (message["title"], message["color"]) == ("RotgaugeNewestImageDropped (critical)", "danger")
    assert message["fallback"] == summary
    assert message["text"].startswith(f"*{summary}*\nTimes in 15 minutes: ")
    links = {label: url for url, label in LINK.findall(message["text"])}
    assert list(links) == ["Conversations", "Runbook", "Graph"]
    assert links["Runbook"].endswith("/docs/monitoring.md#rotgaugenewestimagedropped")


def test_each_link_opens_the_conversations_behind_its_alert_and_no_others(watched):
    opened, expected = watched[3]
    assert opened == expected
    assert all(expected.values())


def test_an_alert_about_the_proxy_links_to_no_conversations(watched):
    text = message_of(watched, STORE[0])["text"]
    assert text.startswith("*The store of the proxy at 127.0.0.1:")
    assert [label for _, label in LINK.findall(text)] == ["Runbook", "Graph"]


def test_an_agents_name_mentions_nobody_and_forms_no_link(watched):
    message = message_of(watched, "RotgaugeInstructionConflict")
    for text in (message["fallback"], LINK.sub("", message["text"])):
        assert "!channel" in text
        assert not re.search(r"[<>\[\]]|@here|example\.com", text)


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
