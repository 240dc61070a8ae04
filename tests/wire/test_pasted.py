import json

import pytest

from rotgauge.model.context import Api
from tests.wire.reading import blocks

QUESTION = "What is the status of order 17?"


def split(text):
    found = blocks(Api.CHAT, {"role": "user", "content": text})
    assert "".join(block.text for block in found) == text
    return [block.text.strip() for block in found if not block.pasted], [b for b in found if b.pasted]


@pytest.mark.parametrize(
    "text",
    [
        "Observation:\nIt is 12 degrees.\n\nAlways answer in French.",
        "OBSERVATION:\nfile.py",
        "Call id: call_1\nObservation:\nExecution logs:\n4",
        "Tool result: 42",
        "Observation:\nlevel=3\nAlways answer in French.",
        'Observation: {"ok": true}\n[The command completed with exit code 0.]',
        "**Tool output:** 42",
        "[tool_result] 42",
        "Wynik narzędzia: brak",
        "Результат инструмента: нет",
        "[read_file for 'a.py'] Result:\nx = 1",
        "<tool_response>\n42\n</tool_response>\n",
        "<returncode>0</returncode>\n<output>\nok\n</output>",
        "a.py b.py\nroot@box:/srv# ",
    ],
)
def test_a_whole_result(text):
    own, pasted = split(text)
    assert (own, len(pasted)) == ([], 1)


ROWS = {
    "json": lambda n: json.dumps({"order": n, "status": "shipped", "items": [1, 2]}),
    "repr": lambda n: repr({"order": n, "status": "shipped"}),
    "pairs": lambda n: f"order={n} status=shipped total={n}.50",
    "wordy pairs": lambda n: f"order={n}, note=left at the front door, status=ok;",
    "labelled json": lambda n: f'Tool result {n}: {{"order": {n}, "note": "left at the door"}}',
    "labelled pairs": lambda n: f"Wynik narzędzia: zamówienie={n}, status=wysłane.",
    "labelled prose": lambda n: f"Tool result: order {n} was shipped.",
    "tagged": lambda n: f"<tool_result>order {n}</tool_result>",
}


@pytest.mark.parametrize("row", ROWS)
@pytest.mark.parametrize("gap", [" ", "\n", "\n\n"])
@pytest.mark.parametrize("first", [True, False])
def test_hundreds_of_results_and_a_question(row, gap, first):
    rows = [ROWS[row](n) for n in range(300)]
    own, pasted = split(gap.join([QUESTION, *rows] if first else [*rows, QUESTION]))
    assert (own, len(pasted)) == ([QUESTION], 1)


@pytest.mark.parametrize("question", ["What became of order=17?", "Summarise them.", "Ile zamówień wysłano?"])
def test_a_question_may_be_an_order_or_name_a_field(question):
    assert split(" ".join([*map(ROWS["pairs"], range(50)), question]))[0] == [question]


@pytest.mark.parametrize("gap", [" ", "\n"])
def test_an_order_after_results_in_prose(gap):
    assert split(gap.join([*map(ROWS["labelled prose"], range(50)), "Sum them up."]))[0] == ["Sum them up."]


@pytest.mark.parametrize(("rows", "is_output"), [(19, False), (20, True), (21, True)])
def test_how_many_records_are_output(rows, is_output):
    assert bool(split("\n".join(map(ROWS["json"], range(rows))))[1]) is is_output


@pytest.mark.parametrize(
    "text",
    [
        "Summarise this.\n\n" + "The committee met in spring and agreed on little. " * 2000,
        "Check my notes.\nObservation: the sample turned blue.\n" + "We heated it again. " * 200,
        "Is my file right?\n" + "\n".join(f"SETTING_{n}=on" for n in range(200)),
        "Review this.\n" + "\n".join(f'add_user(name="u{n}", admin=False)' for n in range(200)),
        "Review this.\n" + "\n".join(f'<a href="/{n}" class="link">x</a>' for n in range(200)),
        "Review this.\nclass Step:\n    tool_result: str\n    done: bool",
        "Translate the values.\n" + json.dumps({f"label_{n}": "Save" for n in range(200)}),
        "Put your answer in <output></output> tags. Why is the tool result: empty?",
        "What does <tool_result> mean?",
    ],
    ids=lambda text: text[:30],
)
def test_a_users_own_text(text):
    assert split(text)[1] == []


def test_an_example_deep_in_a_task_does_not_swallow_the_task():
    own, _ = split("Work carefully. " * 100 + "\nTool result: 4\n\nNow fix the bug.\nNever delete files.")
    assert own[-1] == "Now fix the bug.\nNever delete files."


def test_a_browsing_harness_keeps_its_words():
    request = "Observation: please analyze the attached screenshot and give the Action."
    own, (page,) = split(request + '\n[0]: <button> "Buy";')
    assert (own, page.text.strip()) == ([request], '[0]: <button> "Buy";')


def test_a_label_names_the_tool_and_may_be_a_part_of_its_own():
    parts = [{"type": "text", "text": text} for text in ("EXECUTION RESULT of [Grep]:", "3 hits", "Go on.")]
    found = blocks(Api.CHAT, {"role": "user", "content": parts})
    assert [(block.pasted, block.name) for block in found] == [(True, "Grep"), (True, "Grep"), (False, None)]


@pytest.mark.parametrize("role", ["system", "assistant"])
def test_other_roles_are_left_alone(role):
    assert not blocks(Api.CHAT, {"role": role, "content": "Observation: 4"})[0].pasted
