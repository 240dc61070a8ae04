import pytest

from rotgauge.engine.layouts import LONGEST_NAME, MOST_CALLED
from rotgauge.model.context import Api
from rotgauge.model.layout import unpack
from rotgauge.model.record import MOST_IMAGE_IDS
from rotgauge.scripted.replies import Say, ToolCall
from tests.builders import Dialogue, Session, png


def packed(dialogue, reply="OK", **fields):
    session = Session(capture="full")
    session.send(dialogue, reply, **fields)
    return session.report.layout


@pytest.mark.parametrize("api", Api)
def test_a_layout_has_names_and_no_words(api):
    dialogue = Dialogue(api, "zebra", tools=("search",)).user("zebra").tool("search", "zebra", {"query": "zebra"})
    layout = packed(dialogue, "zebra")
    assert b"zebra" not in layout
    assert b"Runs" not in layout
    assert [tool.name for tool in unpack(layout).tools] == ["search"]
    assert [shape.pieces[0].kind for shape in unpack(layout).messages] == ["text", "text", "tool_call", "tool_result"]


@pytest.mark.parametrize("key", ["own-7f3a9c1d2b", "sk-" + "a1B2" * 8])
def test_a_key_in_the_name_of_a_tool_is_masked(key):
    dialogue = Dialogue(tools=(key,)).user("Go.").tool(key, "done")
    layout = packed(dialogue, headers={"authorization": "Bearer own-7f3a9c1d2b"})
    assert key.encode() not in layout
    assert unpack(layout).tools[0].name == "[masked]"


def test_a_name_that_no_api_allows_is_left_out():
    names = ("n" * LONGEST_NAME, "n" * (LONGEST_NAME + 1))
    assert [tool.name for tool in unpack(packed(Dialogue(tools=names).user("Go."))).tools] == [names[0], "[long name]"]


@pytest.mark.parametrize("count", [MOST_CALLED, MOST_CALLED + 1])
def test_the_tools_called_are_bounded(count):
    reply = Say(calls=tuple(ToolCall(f"tool{n}", {}) for n in range(count)))
    assert len(unpack(packed(Dialogue(tools=("tool0",)).user("Go."), reply)).called) == MOST_CALLED


def test_a_record_names_its_last_images_in_order():
    session = Session()
    dialogue = Dialogue().user("Look.", [png(n) for n in range(MOST_IMAGE_IDS)])
    first = session.send(dialogue).image_ids
    second = session.send(dialogue.user("And this.", [png(0)])).image_ids
    assert len(set(first)) == MOST_IMAGE_IDS
    assert second == (*first[1:], first[0])


def test_the_first_release_s_layout_stays_readable():
    stored = bytes.fromhex(
        "9ba466756c6cc0cd021fc3009194a161ce7f9627afc2c2912f91ce0f4b270f9493cebf323489a673797374656d9195a47465"
        "78740000c0c293ce07ef8970a4757365729195a4746578740200c0c293cebeaa1727a9617373697374616e749195a9746f6f"
        "6c5f63616c6c03ce32d36e01a161c293ceb2e6fba7a4757365729195ab746f6f6c5f726573756c7404ce32d36e01c0c39405"
        "052119949101910191029101"
    )
    layout = unpack(stored)
    assert (layout.capture, layout.preamble, layout.tools[0].name) == ("full", True, "a")
    assert [shape.role for shape in layout.messages] == ["system", "user", "assistant", "user"]
    assert layout.messages[2].pieces[0].name == "a"
    assert layout.messages[3].pieces[0].failed
    assert unpack(stored[:-1]) is None
