import json

import pytest

from rotgauge.model.context import Api
from rotgauge.remedies.cap_images import NOTE
from tests.builders import Dialogue, Session, png

every_api = pytest.mark.parametrize("api", list(Api))
NUMBERS = range(20)


def capped(dialogue, limit, **settings):
    session = Session(remedy=["cap-images"], max_images=limit, **settings)
    record = session.send(dialogue, keep=False)
    return session.forwarded, next(iter(record.remedies), None)


def kept(body):
    text = json.dumps(body)
    return [n for n in NUMBERS if png(n).split(",")[1] in text]


def slides(api, count, **extra):
    dialogue = Dialogue(api, "Translate.", **extra)
    for n in range(count):
        (dialogue.assistant("Done.") if n else dialogue).user(f"Slide {n}", [png(n, 64, 64)])
    return dialogue


@every_api
@pytest.mark.parametrize(("count", "left"), [(2, [0, 1]), (3, [0, 1, 2]), (4, [1, 2, 3]), (6, [3, 4, 5])])
def test_the_newest_survive(api, count, left):
    body, record = capped(slides(api, count), 3)
    assert kept(body) == left
    assert json.dumps(body).count(NOTE) == count - len(left)
    assert len(record.edits if record else ()) == count - len(left)


@every_api
def test_images_in_tool_results_and_several_in_a_message(api):
    dialogue = Dialogue(api).user("Look", [png(0)]).tool("shot", "Two", images=[png(1), png(2)])
    body, _ = capped(dialogue.tool("shot", "", images=[png(3)]), 2)
    assert kept(body) == [2, 3]
    assert "Two" in json.dumps(body)


@pytest.mark.parametrize(
    ("batch", "first"),
    [(1, [0, 1, 2, 3, 4, 5]), (3, [0, 3, 3, 3, 6, 6]), (4, [0, 4, 4, 4, 4, 8]), (9, [0, 4, 4, 4, 4, 8])],
)
def test_a_batch_moves_the_cut_rarely(batch, first):
    for count, start in zip(range(4, 10), first, strict=True):
        assert kept(capped(slides(Api.CHAT, count), 4, image_batch=batch)[0]) == list(range(start, count))


def test_a_batch_never_takes_an_unseen_image():
    dialogue = slides(Api.CHAT, 2).assistant("Done.").user("These", [png(2), png(3), png(4)])
    assert kept(capped(dialogue, 4, image_batch=4)[0]) == [2, 3, 4]


def test_a_note_keeps_the_cache_marker_and_reaches_into_documents():
    dialogue = slides(Api.MESSAGES, 3)
    marker = {"type": "ephemeral"}
    dialogue.items[0]["content"][1]["cache_control"] = marker
    dialogue.items[2]["content"] = [{"type": "document", "source": {"type": "content", **dialogue.items[2]}}]
    body, _ = capped(dialogue, 1)
    assert kept(body) == [2]
    assert body["messages"][0]["content"][1] == {"type": "text", "text": NOTE, "cache_control": marker}


def test_images_as_files_and_beside_a_reply():
    dialogue = Dialogue().add(
        {"role": "user", "content": [{"type": "file", "file": {"file_data": png(0)}}]},
        {"role": "assistant", "content": "Drawn.", "images": [{"type": "image_url", "image_url": {"url": png(1)}}]},
    )
    body, _ = capped(dialogue.user("And?", [png(2)]), 1)
    assert kept(body) == [2]
    assert [part["text"] for part in body["messages"][1]["content"]] == ["Drawn.", NOTE]


def test_a_generated_image_stays_and_the_next_oldest_goes():
    made = {"type": "image_generation_call", "id": "ig_1", "result": png(0).split(",")[1]}
    dialogue = Dialogue(Api.RESPONSES).user("Draw").add(made).user("Compare", [png(1), png(2)])
    assert kept(capped(dialogue, 2)[0]) == [0, 2]
    body, record = capped(dialogue, 1)
    assert (kept(body), record.outcome) == ([0, 1, 2], "skipped")


def clicking(steps, **extra):
    dialogue = Dialogue(Api.RESPONSES, **extra).user("Click")
    for n in range(steps):
        shot = {"type": "computer_screenshot", "image_url": png(n)}
        text = [{"type": "output_text", "text": f"Step {n}"}]
        dialogue.add(
            {"type": "reasoning", "id": f"rs_{n}", "summary": []},
            {"type": "message", "id": f"msg_{n}", "role": "assistant", "content": text},
            {"type": "computer_call", "id": f"cu_{n}", "call_id": f"c{n}", "action": {"type": "click", "x": n}},
            {"type": "computer_call_output", "call_id": f"c{n}", "output": shot},
        )
    return dialogue


def test_an_old_computer_screenshot_becomes_a_function_call_with_a_note():
    dialogue = clicking(3)
    body, record = capped(dialogue, 2)
    _, message, call, output, *rest = body["input"]
    assert message == {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Step 0"}]}
    assert (call["type"], call["call_id"], "id" in call) == ("function_call", "c0", False)
    assert json.loads(call["arguments"]) == {"type": "click", "x": 0}
    assert output == {"type": "function_call_output", "call_id": "c0", "output": NOTE}
    assert (rest, record.outcome) == (dialogue.items[5:], "applied")


def test_a_dropped_screenshot_looks_the_same_on_later_turns():
    (earlier, _), (later, _) = capped(clicking(3), 2), capped(clicking(4), 2)
    assert later["input"][:4] == earlier["input"][:4]
    assert sum(item.get("type") == "computer_call_output" for item in later["input"]) == 2


def test_a_screenshot_stays_if_the_provider_holds_its_call():
    dialogue = clicking(2, previous_response_id="resp_1")
    del dialogue.items[:4]
    body, record = capped(dialogue, 1)
    assert body == dialogue.body()
    assert "provider holds" in record.reason
