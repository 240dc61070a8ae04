import json

import pytest

from rotgauge.model.context import Api, Kind
from rotgauge.model.edits import Skip
from rotgauge.model.originals import FAILURE_LEAD, HANDLE, UNKEPT
from rotgauge.remedies import mark_failures, trim
from rotgauge.settings import Settings
from rotgauge.wire import Reader, apply_edits
from tests.builders import NOT_GEMINI, Dialogue, Session, filler, png

LOG = "".join(f"step {n} of the build went well\n" for n in range(900))
MARKER = {"cache_control": {"type": "ephemeral"}}
each_api = pytest.mark.parametrize("api", Api)


class Shelf:
    def __init__(self):
        self.texts, self.takes_more = {}, True

    def handle(self, text):
        return f"rg_{len(text):032x}"

    def keep(self, conversation, texts):
        self.texts |= texts if self.takes_more else {}
        return self.texts.keys()


def turn_of(dialogue):
    engine = Session().engine
    return engine.begin(engine.read(dialogue.call())).turn


def treated(dialogue, originals=UNKEPT, **settings):
    turn, chosen = turn_of(dialogue), Settings(**settings)
    plans = [mark_failures.plan(turn, (), chosen), trim.plan(turn, (), chosen, originals)]
    return apply_edits(turn, dialogue.encode(), [edit for plan in plans if plan for edit in plan.edits])


def items(body):
    fields = json.loads(body)
    return fields.get("messages") or fields.get("contents") or fields["input"]


def results(api, body):
    messages = Reader(1 << 20).request(api, body).messages
    return [block.text for message in messages for block in message.blocks if block.kind is Kind.TOOL_RESULT]


@each_api
def test_a_large_result_keeps_its_start_end_errors_and_image(api):
    output = LOG.replace("step 450 of the build went well", "linker error: no symbol main")
    dialogue, shelf = Dialogue(api).user("Build it.").tool("sh", output, images=[png(1)]), Shelf()
    body = treated(dialogue, shelf)
    (text,) = results(api, body)
    assert text.startswith("step 0 ")
    assert text.endswith("step 899 of the build went well\n")
    assert "-450 left out" in text.partition("\nlinker error: no symbol main\n[… lines 452-")[0]
    assert "step 300 " not in text
    assert shelf.texts == {HANDLE.search(text)[0]: output}
    assert items(body)[:-1] == dialogue.items[:-1]
    assert png(1).split(",")[1].encode() in body


@pytest.mark.parametrize(("over", "is_trimmed"), [(-1, False), (0, False), (1, True)])
def test_the_limit(over, is_trimmed):
    dialogue = Dialogue().user("Go.").tool("sh", LOG)
    size = turn_of(dialogue).entries[-1].block_tokens[0]
    assert (results(Api.CHAT, treated(dialogue, trim_tokens=size - over)) != [LOG]) is is_trimmed


@each_api
def test_a_later_question_leaves_an_earlier_excerpt_as_it_was(api):
    dialogue = Dialogue(api).user("Where is order 100150?").tool("orders", filler(6000))
    first = treated(dialogue)
    assert {"order": 100150, "status": "shipped", "total": 550} in json.loads(results(api, first)[0])
    later = treated(dialogue.assistant("Shipped.").user("And 100200?").tool("orders", filler(6000)))
    assert items(later)[:3] == items(first)
    assert ["100200" in text for text in results(api, later)] == [False, True]


@pytest.mark.parametrize("api", NOT_GEMINI)
def test_pasted_output_keeps_the_question_and_its_row(api):
    question = "\n\nWhat is the total of order 100150?"
    (item,) = items(treated(Dialogue(api).user(f"Tool result: {filler(6000)}{question}")))
    assert item["content"].startswith("Tool result: [")
    assert item["content"].endswith(question)
    rows = json.loads(item["content"].removeprefix("Tool result: ").removesuffix(question))
    assert {"order": 100150, "status": "shipped", "total": 550} in rows
    assert len(rows) < 60


def test_output_pasted_twice_is_marked_and_trimmed_twice():
    pasted = f"<tool_result>\n{LOG}exit code 2\n</tool_result>"
    (item,) = items(treated(Dialogue().user(f"{pasted}\nThen I ran it again.\n{pasted}\nWhy?")))
    first, second = item["content"].removesuffix("\nWhy?").split("\nThen I ran it again.\n")
    assert first == second
    assert first.startswith(FAILURE_LEAD)
    assert len(HANDLE.findall(first)) == first.count(FAILURE_LEAD) == 1


@each_api
@pytest.mark.parametrize("output", [f"{LOG}exit code 2", "3 tests ran\nexit code 2"], ids=["large", "small"])
def test_a_failure_opens_with_its_mark(api, output):
    (text,) = results(api, treated(Dialogue(api).user("Go.").tool("sh", output, images=[png(1)])))
    line, _, rest = text.partition("\n")
    assert line.startswith(f"{FAILURE_LEAD}it failed with exit code 2.")
    assert rest.startswith(output[:11])
    assert (rest == output) is (len(output) < 100)


@pytest.mark.parametrize("output", ["Error: no such file", "done\nexit code 0", '{"ok": true}'])
def test_a_success_or_a_plain_failure_gets_no_mark(output):
    assert mark_failures.plan(turn_of(Dialogue().user("Go.").tool("sh", output)), (), Settings()) is None


def test_cache_markers_and_siblings_stay():
    small = {"type": "tool_result", "tool_use_id": "a", "content": "fine"}
    parts = [{"type": "text", "text": LOG} | MARKER, {"type": "text", "text": "the end"}]
    large = {"type": "tool_result", "tool_use_id": "b", "is_error": True, "content": parts} | MARKER
    words = {"type": "text", "text": "Go on."}
    (item,) = items(treated(Dialogue(Api.MESSAGES).add({"role": "user", "content": [small, large, words]})))
    (part,) = item["content"][1]["content"]
    assert item["content"] == [small, large | {"content": [{"type": "text", "text": part["text"]} | MARKER]}, words]
    assert HANDLE.search(part["text"])
    assert part["text"].endswith("the end")


def test_a_shell_output_keeps_its_form():
    run = {"stdout": LOG, "stderr": "warning: old", "outcome": {"type": "exit", "exit_code": 2}}
    dialogue = Dialogue(Api.RESPONSES).add({"type": "shell_call_output", "call_id": "a", "output": [run]})
    (edited,) = items(treated(dialogue))[0]["output"]
    assert edited | {"stdout": ""} == run | {"stdout": "", "stderr": ""}
    assert edited["stdout"].startswith(FAILURE_LEAD)
    assert "warning: old" in edited["stdout"]
    assert HANDLE.search(edited["stdout"])


@each_api
def test_a_fetched_result_is_not_trimmed_again(api):
    command = f"rotgauge fetch {UNKEPT.handle('')}"
    dialogue = Dialogue(api).user("Go.").tool("sh", LOG).tool("sh", LOG, {"command": command}).tool("sh", LOG)
    dialogue.assistant(f"Action: {command}").user(f"Observation: {LOG}")
    assert [text.endswith(LOG) for text in results(api, treated(dialogue))] == [False, True, False, True]


def test_only_what_is_stored_is_trimmed():
    dialogue, shelf = Dialogue().user("Go.").tool("sh", LOG), Shelf()
    (before,) = results(Api.CHAT, treated(dialogue, shelf))
    shelf.takes_more = False
    assert results(Api.CHAT, treated(dialogue.tool("sh", LOG * 2), shelf)) == [before, LOG * 2]
    shelf.texts.clear()
    assert trim.plan(turn_of(dialogue), (), Settings(), shelf) == Skip("the original could not be stored")
