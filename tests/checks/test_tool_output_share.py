import pytest

from tests.builders import Dialogue, Session, filler, finding, found

CODE = "tool-output-share"


def orders(api, system=None):
    return Dialogue(api, system).user("Find my order.").tool("stock", filler(400)).tool("orders", filler(2000, 1))


def test_it_names_the_largest_tools_and_results(api):
    dialogue = orders(api)
    share = finding(Session().send(dialogue), CODE)
    assert share.severity == "info"
    assert 0 < share.message.index("orders (") < share.message.index("stock (")
    assert [evidence.item for evidence in share.evidence] == [4, 2]


def test_a_tool_that_returned_next_to_nothing_is_not_blamed(api):
    message = finding(Session().send(orders(api).tool("ping", "ok")), CODE).message
    assert "stock (" in message
    assert "ping" not in message


def test_the_share_and_the_size_are_limits(api):
    tokens = Session().send(orders(api)).tokens

    def speaks(**checks):
        return CODE in found(Session(checks=checks).send(orders(api)))

    shares = [(tokens.tool_output + step) / tokens.estimated for step in (-1, 1e-6, 1)]
    assert [speaks(tool_output_share=share) for share in shares] == [True, False, False]
    assert [speaks(tool_output_min_tokens=tokens.estimated + step) for step in (-1, 0, 1)] == [True, True, False]


def test_results_on_one_line_with_the_question(api):
    text = " ".join(f'Tool result: {{"order": {n}, "status": "shipped"}}' for n in range(200)) + " Where is order 7?"
    assert "pasted into user messages" in finding(Session().send(Dialogue(api).user(text)), CODE).message


def test_a_pasted_document_is_left_alone(api):
    text = "Summarise this.\n\n" + "The tenant shall keep the garden in good order. " * 300
    assert found(Session().send(Dialogue(api).user(text))) == {}


@pytest.mark.parametrize(("reply", "level"), [('{"order": 7}', "info"), ("It has been shipped to you.", "warning")])
def test_it_warns_once_a_rule_is_broken(api, reply, level):
    assert found(Session().send(orders(api, "Always respond in JSON."), reply))[CODE] == level
