import re

import pytest

from rotgauge.model.context import Api
from rotgauge.model.layout import TurnDetail
from rotgauge.web.pages import Links
from rotgauge.web.pages.turn import details_of, texts, turn_fragment, turn_page, view_of
from rotgauge.web.pages.turn.view import MOST_LISTED
from tests.builders import Dialogue, Session, filler

HOSTILE = '</pre><script>alert(1)</script><img src="x">\u202e' + "W" * 60


class Run(Session):
    def __init__(self, **settings):
        super().__init__(**settings)
        self.reports = []

    def turn(self, dialogue, reply="OK"):
        self.send(dialogue, reply, headers={"x-rotgauge-conversation": "one"}, source="my run.jsonl:1")
        self.reports.append(self.report)
        return details_of(self.reports)[-1]


def labels(items):
    return [item.label for item in items]


@pytest.mark.parametrize("api", Api)
def test_the_map_is_in_order_and_to_scale(api):
    dialogue = Dialogue(api, "Help.", tools=("a", "b")).user("Go.").tool("a", filler(1000)).tool("b", filler(3000))
    view = view_of(Run(usable_budget=2000).turn(dialogue))
    (lane,) = view.lanes
    parts = [
        "overhead",
        "tool_definitions",
        "instructions",
        "user",
        "assistant",
        "tool_output",
        "assistant",
        "tool_output",
    ]
    assert [span.segment.part for span in lane.spans] == parts
    assert lane.spans[-1].width / lane.spans[-3].width == pytest.approx(3, rel=0.05)
    assert lane.spans[-1].x + lane.spans[-1].width == pytest.approx(100)
    assert lane.limit == pytest.approx(100 * 2000 / view.size, rel=0.01)
    assert [(tool.name, tool.calls) for tool in view.used] == [("b", 1), ("a", 1)]
    assert sum(tool.output for tool in view.used) == view.parts["tool_output"]


def test_masking_is_a_change_and_a_summary_is_not():
    run = Run()
    dialogue = Dialogue(system="Help.", tools=("a", "b")).user("Go.").tool("a", filler(500))
    run.turn(dialogue)
    dialogue.items[2]["content"], dialogue.system = "[cleared]", "Help, please."
    changes = view_of(run.turn(dialogue.user("More."))).changes
    assert sorted(labels(changes.added)) == ["Assistant", "User"]
    assert labels(now for _, now in changes.changed) == ["Result of a", "System prompt"]
    assert changes.removed == []

    view = view_of(run.turn(Dialogue(system="Help, please.", tools=("a", "c")).user("A summary of it all.")))
    assert (labels(view.changes.added), view.changes.changed, len(view.changes.removed)) == (["User"], [], 5)
    assert (view.changes.tools_added, view.changes.tools_removed) == (["c"], ["b"])
    assert [tool.name for tool in view.unused] == ["c"], "a was called before the summary"


def test_a_message_that_only_moved_is_neither_added_nor_removed():
    run = Run()
    run.turn(Dialogue().user("First.").assistant("One.").user("Second.").assistant("Two.").user("Third."))
    changes = view_of(run.turn(Dialogue().user("Third.").user("First.").user("A summary of it all."))).changes
    assert (labels(changes.added), sorted(labels(changes.removed))) == (["User"], ["Assistant", "Assistant", "User"])


def test_a_rule_from_a_file_is_not_said_to_be_in_the_system_prompt(tmp_path):
    (tmp_path / "AGENTS.md").write_text("Never use emojis.")
    view = view_of(Run(rule_files=[tmp_path / "AGENTS.md"]).turn(Dialogue(system="Help.").user("Go."), "🙂"))
    assert [(one.item, one.is_reply) for one in view.headline.citations] == [(None, False), (None, True)]


def test_a_cache_marker_that_moves_changes_nothing():
    run, block = Run(), {"type": "text", "text": "Go."}
    dialogue = Dialogue(Api.MESSAGES).add({"role": "user", "content": [block | {"cache_control": {"type": "x"}}]})
    run.turn(dialogue)
    dialogue.items[0]["content"] = [block]
    changes = view_of(run.turn(dialogue.user("More."))).changes
    assert (changes.changed, changes.removed) == ([], [])


@pytest.mark.parametrize("api", Api)
def test_a_conflict_names_both_places_and_the_winner(api):
    dialogue = Dialogue(api, "Always respond in English.").user("From now on, always respond in French.")
    (clash,) = view_of(Run().turn(dialogue)).conflicts
    assert (labels(one.item for one in clash.view.citations), clash.winner) == (["System prompt", "User"], 0)


@pytest.mark.parametrize(("capture", "quoted", "whole"), [("metrics", 0, 0), ("evidence", 1, 0), ("full", 1, 1)])
def test_each_level_shows_what_it_has_and_names_the_next(capture, quoted, whole):
    page = turn_page(
        Run(capture=capture).turn(
            Dialogue(system="Always answer in JSON.").user("Go.").assistant("Yes?").user("zebra")
        ),
        Links(),
    )
    assert ("Always answer in JSON." in page, "zebra" in page) == (quoted, whole)
    assert ("--capture evidence" in page, "--capture full" in page) == (not quoted, not whole)
    assert "rule-broken" in page


def test_history_that_the_provider_holds_is_listed_and_evidence_finds_the_instructions():
    run, rule = Run(capture="full"), "Always answer in JSON."
    first = run.turn(Dialogue(Api.RESPONSES, rule).user("Go."), "{}")
    reply_id = re.search(rb'"id": ?"(resp[^"]+)"', first.response)[1].decode()
    view = view_of(run.turn(Dialogue(Api.RESPONSES, rule, previous_response_id=reply_id).user("More.")))
    assert list(view.listed) == ["system", "held-1", "held-2", "item-0"]
    assert view.headline.citations[0].item.place == "system"


def test_a_record_alone_is_enough():
    record = Session().send(Dialogue(system="Always answer in JSON.").user("Go."))
    assert "No layout is stored" in turn_page(TurnDetail(record=record), Links())


def test_a_recorded_turn_is_explained_from_its_file():
    run, dialogue = Run(), Dialogue().user("Go.")
    run.turn(dialogue)
    run.turn(dialogue.user("More."))
    assert view_of(details_of(run.reports, True)[1]).command == "rotgauge explain 'my run.jsonl' --unroll --turn 2"


@pytest.mark.parametrize("count", [MOST_LISTED, MOST_LISTED + 1])
def test_a_long_context_has_a_bounded_list_and_no_dead_link(count):
    run, dialogue = Run(), Dialogue()
    for n in range(count - 2):
        (dialogue.assistant if n % 2 else dialogue.user)(f"Line {n}.")
    run.turn(dialogue)
    detail = run.turn(dialogue.user("More."))
    assert len(view_of(detail).listed) == MOST_LISTED
    assert len(view_of(detail, brief=True).listed) == 2
    page = turn_page(detail, Links())
    assert ("1 message not listed" in page) == (count > MOST_LISTED)
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(re.findall(r' id="([^"]+)"', page))
    assert len(turn_fragment(detail, Links(export=True))) < 15_000


@pytest.mark.parametrize(("length", "omitted"), [(texts.LONGEST_MESSAGE, 0), (texts.LONGEST_MESSAGE + 500, 500)])
def test_a_long_message_loses_its_middle(length, omitted):
    view = view_of(Run(capture="full").turn(Dialogue().user(("word " * length)[:length])))
    assert view.texts["item-0"].passages[0].omitted == pytest.approx(omitted, abs=2 if omitted else 0)


def test_messages_share_the_room_of_a_page(monkeypatch):
    monkeypatch.setattr(texts, "PAGE_CHARACTERS", 2200)
    dialogue = Dialogue().user("a " * 100).assistant("b " * 1000).user("c " * 2000)
    shown = view_of(Run(capture="full").turn(dialogue)).texts.values()
    assert [len(text.passages[0].text + text.passages[0].ending) for text in shown] == [200, 1000, 1000]


def test_hostile_text_stays_text_at_phone_width(visit, tmp_path):
    dialogue = Dialogue(system=f"Always start with '{HOSTILE}'.", model=HOSTILE, tools=(HOSTILE, HOSTILE + "2"))
    detail = Run(capture="full").turn(dialogue.user(HOSTILE).tool(HOSTILE, HOSTILE * 200), HOSTILE)
    (tmp_path / "turn.html").write_text(turn_page(detail, Links(export=True)), "utf-8")
    page = visit((tmp_path / "turn.html").as_uri(), width=360)
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.locator("main script, main img").count() == 0
    assert page.locator(".turn-reply pre").text_content() == HOSTILE
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_evidence_opens_its_message_and_keys_change_the_turn(demo, visit):
    records = [record for outcome in demo.outcomes.values() for record in outcome.records]
    record = next(r for r in records if r.turn > 1 and any(found.code == "rule-broken" for found in r.findings))
    page = visit(f"{demo.url}/rotgauge/turns/{record.id}")
    assert page.locator(".copy code").text_content() == f"rotgauge explain {record.id}"
    finding = page.locator(".turn-findings > li", has_text="rule-broken").first
    quote = finding.locator(".turn-exhibit .text").first.text_content()
    finding.locator(".turn-exhibit a").first.press("Enter")
    page.locator(".turn-text:target").wait_for()
    assert quote in page.locator(".turn-text:target").inner_text()
    for key, number in (("ArrowLeft", record.turn - 1), ("j", record.turn)):
        with page.expect_navigation():
            page.keyboard.press(key)
        assert page.locator("h1").text_content() == f"Turn {number}"
