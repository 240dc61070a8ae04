"""Every panel, on a real Prometheus that scraped one run of the demo."""

import re
import runpy
import time
from unittest.mock import patch

import httpx
import pytest

from rotgauge.cli.demo import coding
from rotgauge.cli.demo.stage import SCENES, staged
from rotgauge.model.context import Api
from rotgauge.scripted import Say, ScriptedUpstream, ToolCall, render
from rotgauge.settings import Settings
from tests.builders import Dialogue
from tests.deploy.monitors import DEPLOY, scraping
from tests.deploy.panels import DASHBOARDS, QUERIES, TARGETS, panel


def loop_and_be_refused(stage):
    """No agent of the demo does either, or sends a tool call without its result."""
    dialogue = Dialogue(model="claude-sonnet-4-5").user("Book a seat.")
    for _ in range(2):
        dialogue.tool("book", "Error: no seats")
    dialogue.assistant(Say(calls=(ToolCall("book", {}),))).user("Well?")
    url = f"{stage.url}/agents/{coding.SCENE.agent}/v1/chat/completions"
    with patch.object(ScriptedUpstream, "answer", return_value=(401, "application/json", [b"{}"])):
        assert httpx.post(url, json=dialogue.body(), trust_env=False).status_code == 401
    stage.drain()


def slide_a_window(stage):
    url = f"{stage.url}/agents/{coding.SCENE.agent}/v1/chat/completions"
    dialogue = Dialogue(system="You plan trips.", model="claude-sonnet-4-5")
    for day in range(4):
        reply = Say(f"On day {day}, see the old town.")
        with patch.object(ScriptedUpstream, "answer", return_value=(200, "application/json", render(Api.CHAT, reply))):
            httpx.post(url, json=dialogue.user(f"And day {day}?").body(), trust_env=False).raise_for_status()
        stage.drain()
        del dialogue.assistant(reply).items[:-4]


NOT_IN_THE_DEMO = {"Newest messages dropped", "Essentials dropped", "Cut by the upstream", "Refused as too long"}
NOT_IN_THE_DEMO |= {"Internal errors since each replica started", "Turns with no price"}
NOT_IN_THE_DEMO |= {"Backlog", "Bytes in flight", "Requests refused, a minute"}
NOT_IN_THE_DEMO |= {"Turns that lack a part of the analysis, a minute"}


@pytest.fixture(scope="module")
def demo(program, tmp_path_factory):
    binary, folder = program("prometheus"), tmp_path_factory.mktemp("demo")
    # Remedies that leave the agents' faults as they are, so that their panels have data too.
    settings = Settings(port=0, remedy=["mark-failures"], shadow=["remind", "trim"], holdout=0.5)
    with staged(settings) as stage, scraping(binary, stage.url.removeprefix("http://"), folder) as prometheus:
        prometheus.catch_up()
        for scene in SCENES:
            stage.play(scene)
        loop_and_be_refused(stage)
        slide_a_window(stage)
        prometheus.catch_up()
        yield prometheus, httpx.get(f"{stage.url}/metrics", trust_env=False).text, stage.url


# The SDK prefers its second schema, which only the newest Grafana reads.
@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2:DeprecationWarning")
def test_the_committed_files_are_what_the_generator_writes(monkeypatch):
    monkeypatch.syspath_prepend(DEPLOY)
    files = runpy.run_path(str(DEPLOY / "generate.py"))["files"]()
    assert {path.stem for path in files if path.suffix == ".json"} == DASHBOARDS.keys()
    assert {path: path.read_text() for path in files} == files, "run: python deploy/generate.py"


def test_four_dashboards_can_be_imported_side_by_side_on_any_data_source():
    assert len({dashboard["uid"] for dashboard in DASHBOARDS.values()}) == 4
    panels = [one for dashboard in DASHBOARDS.values() for one in dashboard["panels"] if one["type"] != "row"]
    assert {one["datasource"]["uid"] for one in panels} == {"${datasource}"}
    # The tests find a query by its panel's title.
    assert len(panels) == len(TARGETS) == len(QUERIES)


@pytest.mark.parametrize(("title", "target"), TARGETS, ids=[title for title, _ in TARGETS])
def test_a_panel_has_data(demo, title, target):
    prometheus, exposed, _ = demo
    # A query may fall back on zero, which would hide a misspelt name.
    for name in re.findall(r"rotgauge_\w+", target["expr"]):
        assert f"# TYPE {re.sub('_(bucket|count)$', '', name)} " in exposed
    rows = panel(prometheus, title)
    assert [value for _, value in rows if value >= 0]  # not NaN
    if title not in NOT_IN_THE_DEMO:
        assert any(value > 0 for _, value in rows)
        assert set(re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))) == rows[0][0].keys()
    if "$agent" in target["expr"]:
        assert panel(prometheus, title, agent="absent") == panel(prometheus, title, model="absent") == []


LINKS = {
    one["title"]: link["url"]
    for dashboard in DASHBOARDS.values()
    for one in dashboard["panels"]
    for link in one.get("fieldConfig", {}).get("defaults", {}).get("links", ())
}


def test_every_panel_about_agents_links_to_the_pages():
    assert LINKS.keys() == {title for title, query in QUERIES.items() if "$agent" in query}


@pytest.mark.parametrize("title", LINKS)
def test_a_panels_link_opens_the_page_of_its_largest_series(demo, title):
    prometheus, _, proxy = demo
    labels, value = max(panel(prometheus, title), key=lambda row: row[1] if row[1] >= 0 else 0)
    variables = {"proxy:raw": proxy, "__from:date:seconds": "0", "__to:date:seconds": f"{time.time() + 1:.0f}"}
    variables |= {f"__field.labels.{name}:percentencode": label for name, label in labels.items()}
    if title == "Rules kept":  # the agent that keeps every rule has no such conversations
        variables["__field.labels.agent:percentencode"] = "order-desk"
    url = re.sub(r"\$\{(.+?)\}", lambda match: variables[match[1]], LINKS[title])
    page = httpx.get(url, trust_env=False).raise_for_status().text
    if url.startswith(f"{proxy}/?") and (value > 0 or "code=" in url):
        assert ("/rotgauge/conversations/" in page.partition('id="conversations"')[2]) == (value > 0)


def test_the_panels_tell_the_demos_story(demo):
    prometheus = demo[0]
    for agent, code in (("slide-translator", "newest-image-dropped"), ("support-bot", "instruction-conflict")):
        assert code in {labels["code"] for labels, _ in panel(prometheus, "What is wrong", agent)}
    assert panel(prometheus, "What is wrong", "healthy") == []
    kept = {labels["agent"]: value for labels, value in panel(prometheus, "Rules kept")}
    assert 0 < kept["order-desk"] < kept["healthy"] == 1
    by_size = panel(prometheus, "Rules kept, by context size", "order-desk")
    assert {labels["context"]: value for labels, value in by_size}["2k-8k"] == 1 > by_size[-1][1]


@pytest.mark.parametrize("name", DASHBOARDS)
def test_a_dashboard_offers_the_agents_and_models(demo, name):
    offered = {}
    for variable in DASHBOARDS[name]["templating"]["list"][1:3]:
        series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        offered[label] = demo[0].get(f"label/{label}/values", **{"match[]": series.replace("$agent", "support-bot")})
    assert offered == {"agent": sorted(scene.agent for scene in SCENES), "model": ["claude-sonnet-4-5"]}
