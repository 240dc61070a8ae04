"""What the pages say of failures, remedies and long contexts, and that all of a turn's text can be reached."""

import json
import re
from html import unescape

import httpx
import pytest
from msgspec.structs import replace

from rotgauge import server
from rotgauge.diagnosis import diagnose
from rotgauge.engine import Engine
from rotgauge.model.call import Call, RawResponse
from rotgauge.model.context import Api
from rotgauge.model.layout import TurnDetail
from rotgauge.scripted import render
from rotgauge.scripted.replies import Say, ToolCall
from rotgauge.settings import Settings
from rotgauge.store import Store
from rotgauge.web.pages import Links, conversation_page, turn_page
from rotgauge.web.pages.conversation.axis import Axis
from rotgauge.web.pages.conversation.images import image_grid
from rotgauge.web.pages.turn import details_of, view, view_of
from rotgauge.web.pages.turn.arguments import arguments_of
from tests.builders import Dialogue, Session, filler, png
from tests.checks.image_agents import Agent
from tests.web.pages.test_turn import Run


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]+>", "", html)).split())


def page_of(records):
    return conversation_page(records, diagnose(records), Links())


def attempts(*statuses):
    """The reports of one request that is sent again until the statuses run out."""
    engine, body = (
        Engine(Settings()),
        json.dumps(Dialogue().user("What does the contract say about notice?").body()).encode(),
    )
    error, reply = b'{"error": {"message": "Out of zebras."}}', b"".join(render(Api.CHAT, Say("A month.")))
    return [
        engine.inspect(
            Call(api=Api.CHAT, body=body), RawResponse(status=status, body=reply if status == 200 else error)
        )
        for status in statuses
    ]


@pytest.fixture
def serve(tmp_path):
    """Stores reports, and returns a client of the pages."""
    settings = Settings(port=0, data_dir=tmp_path, upstream="http://127.0.0.1:1")
    with server.running(settings, log=False) as proxy, httpx.Client(base_url=proxy.url, trust_env=False) as client:

        def serve(reports):
            with Store(settings) as store:
                for report in reports:
                    store.save(report)
            return client

        yield serve


@pytest.mark.parametrize("status", [401, 404, 429, 500, 502])
def test_a_conversation_with_no_answer_is_never_green(serve, status):
    (report,) = attempts(status)
    client = serve([report])
    for path in ("/", f"/rotgauge/conversations/{report.record.conversation}", f"/rotgauge/turns/{report.record.id}"):
        html = client.get(path).text
        assert ('class="mark ok"' in html, "request-failed" in html, str(status) in words(html)) == (False, True, True)
        assert "Out of zebras" in html


def test_the_mark_opens_the_failed_attempt_and_the_attempts_link_to_each_other(serve):
    reports = attempts(500, 200)
    client, (failed, retry) = serve(reports), (report.record for report in reports)
    html = client.get(f"/rotgauge/conversations/{retry.conversation}").text
    assert re.findall(r'href="/rotgauge/turns/(\w+)"[^>]*><title>Turn 1</title>', html) == [failed.id]
    assert f'{retry.id}">Attempt 2: status 200' in client.get(f"/rotgauge/turns/{failed.id}").text
    assert f'{failed.id}">Attempt 1: failed, status 500' in client.get(f"/rotgauge/turns/{retry.id}").text
    assert [len(detail.attempts) for detail in details_of(reports)] == [2, 2]


def test_every_removed_message_is_listed_with_its_text_and_the_largest_first(serve):
    run, dialogue = Run(capture="full"), Dialogue().user("Go.")
    for number in range(20):
        dialogue.tool("read", f"Page {number}: " + filler(50 + 40 * (number * 7 % 20)))
    run.turn(dialogue)
    record = run.turn(Dialogue().user("A summary.")).record
    section = serve(run.reports).get(f"/rotgauge/turns/{record.id}").text.split("Removed messages")[1]
    pages = [int(number) for number in re.findall(r"<pre[^>]*>Page (\d+):", section)]
    assert pages == sorted(range(20), key=lambda number: -(number * 7 % 20))


def test_links_lead_to_every_message_and_to_the_whole_of_a_long_one(serve, monkeypatch):
    monkeypatch.setattr(view, "MOST_LISTED", 10)
    run, long = Run(capture="full"), "<b>word</b> " * 10_000 + "needle " + "word " * 20_000
    dialogue = Dialogue().user("Go.")
    for number in range(17):
        dialogue.tool("read", long if number == 5 else f"Page {number}.")
    first = f"/rotgauge/turns/{run.turn(dialogue).record.id}"
    client, waiting, seen = serve(run.reports), [first], {}
    while waiting:
        seen[path] = html = client.get(path := waiting.pop()).raise_for_status().text
        waiting += {unescape(link) for link in re.findall(r'href="([^"]*)">List them', html)} - seen.keys()
    html = "".join(seen.values())
    assert set(re.findall(r'id="item-(\d+)"', html)) == {str(number) for number in range(35)}
    whole = client.get(re.search(r'href="([^"]*)">Read it whole', html)[1])
    assert ("needle" in html, whole.text) == (False, long)
    assert (whole.headers["content-type"], whole.headers["content-security-policy"]) == (
        "text/plain; charset=utf-8",
        "sandbox",
    )
    assert re.search(r'id="(item-\d+)"', client.get(f"{first}?order=largest").text)[1] == "item-12"
    assert len(client.get(f"{first}/request").json()["messages"]) == 35
    assert [client.get(first + rest).status_code for rest in ("/item-99", "?from=x", "?from=999")] == [404, 400, 200]
    assert client.get(f"{first}/request", headers={"host": "other.example"}).status_code == 403


def test_with_trim_both_sizes_are_shown_and_labelled(tmp_path):
    dialogue = Dialogue(tools=("read",)).user("Go.")
    for number in range(8):
        dialogue.tool("read", filler(3000, number))
    settings = Settings(remedy=["trim"], usable_budget=8000, data_dir=tmp_path)
    with Store(settings) as store:
        engine = Engine(settings, originals=store.originals)
        inspection = engine.begin(engine.read(Call(api=Api.CHAT, body=json.dumps(dialogue.body()).encode())))
        record = engine.finish(inspection, None).record
    assert record.sent_tokens == pytest.approx(
        Session().send(Dialogue(tools=("read",)).add(*json.loads(inspection.body)["messages"])).tokens.estimated,
        rel=0.05,
    )
    assert record.sent_tokens < record.tokens.estimated / 2
    for html in (page_of([record]), turn_page(TurnDetail(record=record), Links())):
        assert f"{record.tokens.estimated:,} tokens from the agent, and {record.sent_tokens:,} sent" in words(html)


def test_a_tools_arguments_are_counted():
    shown = view_of(
        Run().turn(Dialogue(tools=("write",)).user("Go.").tool("write", "Done.", {"content": filler(5000)}))
    )
    (tool,) = shown.used
    assert tool.arguments == shown.parts["assistant"] > 4000
    assert tool.tokens > tool.arguments


def test_unseen_tokens_have_one_name_and_one_figure():
    detail = Run().turn(Dialogue().user(filler(100)))
    tokens = detail.record.tokens
    record = replace(detail.record, tokens=replace(tokens, reported=tokens.estimated + 12_345))
    for html in (page_of([record]), turn_page(replace(detail, record=record), Links())):
        assert set(re.findall(r"Overhead[ :·]*([\d,]+)", words(html.replace("<", " <")))) == {
            f"{12_345 + tokens.overhead:,}"
        }
        assert "“Overhead” is what the model reads" in html


def test_a_broken_rule_quotes_and_links_the_reply_and_an_untested_one_has_its_own_reason():
    dialogue = Dialogue(system="Never use emojis. Never run `pip install`.").user("Go.")
    detail = Run(capture="full").turn(dialogue, "Hello. Bye 🙂")
    html = turn_page(detail, Links())
    assert re.search(r'Bye 🙂</p><p class="small muted"><a href="#reply">The reply', html)
    (why,) = (rule.why for rule in detail.record.rules if rule.why)
    assert all(why.lower() in words(page).lower() for page in (html, page_of([detail.record])))


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ({"command": "cd a\nls"}, [("command", "cd a\nls", "command")]),
        ({"cmd": ["bash", "-lc", "ls a"]}, [("cmd", "bash -lc 'ls a'", "command")]),
        (
            {"path": "a.py", "old_str": "a\nb", "new_str": "a\nc"},
            [("path", "a.py", "value"), ("old_str → new_str", " a\n-b\n+c", "diff")],
        ),
        ({"edits": [{"oldText": "a", "newText": ""}]}, [("oldText → newText", "-a", "diff")]),
        ({"content": "one\ntwo", "limit": 5}, [("content", "one\ntwo", "text"), ("limit", "5", "value")]),
        ("*** Begin Patch\n+a", [("", "*** Begin Patch\n+a", "diff")]),
        ('{"command": "ls', [("", '{"command": "ls', "text")]),
    ],
)
def test_commands_and_diffs_are_shown_as_such(arguments, shown):
    assert arguments_of(arguments if isinstance(arguments, str) else json.dumps(arguments)) == shown


def test_a_diff_is_marked_up_and_stays_text():
    edit = ToolCall("edit", {"old_string": "<i>", "new_string": "<u>"})
    html = turn_page(Run(capture="full").turn(Dialogue().user("Go."), Say(calls=(edit,))), Links())
    assert "<del>-&lt;i&gt;\n</del><ins>+&lt;u&gt;</ins>" in html


def slides(choose, each, with_total):
    """The records of six turns that each add `each` images, of which the agent sends those that it chooses."""
    session, records = Session(), []
    for turn in range(1, 7):
        images = [png(number) for number in range(turn * each)]
        headers = {"x-rotgauge-conversation": "one"} | (
            {"x-rotgauge-images-total": str(len(images))} if with_total else {}
        )
        dialogue = Dialogue(system="Describe slides.").user(f"Here is slide {turn}, attached.", images=choose(images))
        records.append(session.send(dialogue, f"Slide {turn} is blue.", headers=headers))
    return records


@pytest.mark.parametrize("with_total", [True, False])
def test_two_lost_images_a_turn_count_as_two_and_each_has_a_number(with_total):
    records = slides(lambda images: images[:6], 2, with_total)
    text = words(page_of(records))
    assert ("6 new images never reached the model" in text, "Numbers 7–12." in text) == (True, True)
    assert ("The count is inferred" in text) is not with_total


def test_an_image_that_came_a_turn_late_did_reach_the_model():
    agent = Agent(Api.CHAT, lambda images: images[:-1], "own")
    records = [agent.say(f"Translate slide {number}.", number) for number in range(1, 7)]
    grid = image_grid(Axis(records))
    assert (grid.lost, [(cell.column + 1, cell.number) for cell in grid.late]) == ([], [(n, n) for n in range(1, 7)])
    assert "6 images ran a turn late" in words(page_of(records))
