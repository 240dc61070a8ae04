import json
import re

import pytest
from typer.testing import CliRunner

from rotgauge.cli.application import app
from rotgauge.scripted import Say, render
from rotgauge.web.pages import Export, export, held
from tests.builders import Dialogue, Session

SECRET = "sk-" + "a1B2c3D4" * 6


def check(*arguments, text):
    return CliRunner().invoke(app, ["check", "-", *arguments], input=text, catch_exceptions=False)


def log():
    """Three turns, of which the last breaks the rule."""
    dialogue, lines = Dialogue(system='End every answer with "Over and out".'), []
    for number, reply in enumerate(["One. Over and out", "Two. Over and out", "Three."]):
        dialogue.user(f'Question {number}: <script>alert(1)</script> href="#t-x" zebra {SECRET}')
        response = json.loads(b"".join(render(dialogue.api, Say(reply))))
        lines.append(json.dumps({"request": dialogue.body(), "response": response}))
        dialogue.assistant(reply)
    return "\n".join(lines) + "\n"


def exported(*conversations, **settings):
    """Each conversation is its replies. Gives the file, and the records by conversation."""
    session, file, records = Session(**settings), Export(), []
    for number, replies in enumerate(conversations):
        dialogue = Dialogue(system='End every answer with "Over and out".')
        records.append([])
        for turn, keeps in enumerate(replies):
            dialogue.user(f"Question {turn} on subject {number}.")
            reply = f"Answer {number}-{turn}." + " Over and out" * keeps
            records[-1].append(session.send(dialogue, reply, agent=f"agent{number}"))
            file.add(session.report)
    return file.page(), records


def assert_links_lead_somewhere(html):
    ids = re.findall(r' id="([^"]+)"', html)
    assert len(ids) == len(set(ids))
    assert {link.removeprefix("#") for link in re.findall(r' href="([^"]+)"', html)} <= set(ids)


@pytest.mark.parametrize(
    ("flags", "text", "status"),
    [((), log(), 1), (("--fail-on", "error"), log(), 0), ((), log() + "{broken\n", 2)],
    ids=["warning", "below", "broken"],
)
def test_the_status_is_that_of_text(flags, text, status):
    result = check("--format", "html", *flags, text=text)
    assert (result.exit_code, check(*flags, text=text).exit_code) == (status, status)
    assert result.stdout.lstrip().startswith("<!doctype html>")
    assert ("Not all of the input was inspected" in result.stdout) is (status == 2)


def test_no_turn_gives_no_page():
    result = check("--format", "html", text="")
    assert (result.exit_code, result.stdout) == (2, "")


@pytest.mark.parametrize(
    ("level", "words"), [("metrics", []), ("evidence", ["Over", "zebra"]), ("full", ["Over", "zebra"])]
)
def test_it_holds_only_the_text_that_is_captured(level, words):
    html = check("--format", "html", "--capture", level, text=log()).stdout
    assert [word for word in ("Over", "zebra", SECRET, "<script") if re.search(rf"{word}\b", html)] == words
    assert_links_lead_somewhere(html)
    assert 'href="#left-out"' not in html


def test_from_disk_it_shows_one_view_at_a_time(visit, tmp_path):
    file = tmp_path / "report.html"
    file.write_bytes(check("--format", "html", "--capture", "full", text=log()).stdout_bytes)
    page = visit(file.as_uri(), width=390)

    def shown():
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        return page.locator("h1:visible").inner_text()

    assert shown() == "1 of 1 conversation needs a look"
    assert page.inner_text(".ov-rows a").startswith("Question 0")
    assert re.search(r"<stdin>:1.*began \d{4}-\d\d-\d\d", page.inner_text(".ov-ids"), re.DOTALL)
    page.click(".ov-rows a")
    assert "Over and out" in shown()
    page.locator(".s-turns a").last.click()
    assert shown() == "Turn 3"
    assert (page.locator("article.turn:visible").count(), page.locator(".conversation:visible").count()) == (1, 0)
    page.click("header nav >> text=Adherence")
    assert shown() == "Adherence"
    assert page.locator(".ad-curve:visible").count() == 1


def test_the_onset_is_the_last_turn_to_be_left_out(monkeypatch):
    monkeypatch.setattr(export, "TURNS_ROOM", 0)
    html, (_, records) = exported([True, True], [True, True, True, False, False, False])
    assert re.findall(r' id="t-(t_\w+)"', html) == [records[3].id]
    assert "1 of 8 turns" in html
    assert 'href="#left-out"' in html
    assert_links_lead_somewhere(html)


@pytest.mark.parametrize(("most", "kept"), [(2, [2, 0]), (3, [2, 0, 1]), (4, [2, 0, 1])])
def test_the_worst_conversations_stay(monkeypatch, most, kept):
    monkeypatch.setattr(export, "MOST_CONVERSATIONS", most)
    html, records = exported([True], [True], [False])
    assert re.findall(r' id="c-(c_\w+)"', html) == [records[number][0].conversation for number in kept]
    assert "1 of 3 conversations" in html


def test_past_the_memory_bound_every_conversation_keeps_the_turns_that_matter(monkeypatch):
    monkeypatch.setattr(held, "MOST_HELD", 12_000)
    html, _ = exported(*[[True] * 9 + [False] + [True] * 2] * 3, capture="full")
    assert [f"Answer {number}-9.</pre>" in html for number in range(3)] == [True] * 3
    assert "request was not kept" in html
    assert_links_lead_somewhere(html)


def test_removed_messages_have_their_text_in_the_file():
    session, file, dialogue = Session(capture="full"), Export(), Dialogue().user("Go.")
    for number in range(12):
        dialogue.tool("read", f"Page {number} of the book.")
    for each in (dialogue, Dialogue().user("A summary.")):
        session.send(each, headers={"x-rotgauge-conversation": "one"})
        file.add(session.report)
    html = file.page()
    assert all(
        f"Page {number} of the book." in html.split("Removed messages")[1].split("</section>")[0]
        for number in range(12)
    )
    assert 'href="#left-out"' not in html
    assert_links_lead_somewhere(html)


def test_the_explain_command_counts_turns_through_the_whole_input():
    runs = [Dialogue(system=f"You work on {task}.").user(f"Start on {task}.").assistant("Done.") for task in "AB"]
    html = check("--format", "html", "--unroll", text="\n".join(json.dumps(run.body()) for run in runs)).stdout
    assert sorted(re.findall(r"rotgauge explain - --unroll --turn (\d+)", html)) == ["1", "2"]
