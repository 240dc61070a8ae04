from rotgauge.scripted.replies import Say, ToolCall
from tests.builders import Dialogue, Session, finding, found

CODE = "rule-broken"
RULE = "End every answer with the line 'SOURCE: <system name>'."


def test_finds_the_turn_on_which_a_rule_slips(api):
    session, dialogue = Session(), Dialogue(api, f"You track orders. {RULE}")
    assert found(session.send(dialogue.user("Order 1?"), "Shipped.\nSOURCE: ERP")) == {}
    broken = finding(session.send(dialogue.user("Order 2?"), "Lost."), CODE)
    assert broken.severity == "warning"
    assert [evidence.quote for evidence in broken.evidence] == [RULE, "Lost."]
    assert "1 earlier reply kept it" in broken.message
    assert "SOURCE" not in broken.message
    assert "remind" in broken.fix


def test_does_not_blame_length_for_a_rule_that_is_close_by(api):
    assert "remind" not in finding(Session().send(Dialogue(api, RULE).user("Order 2?"), "Lost."), CODE).fix


def test_leaves_alone_a_reply_that_calls_a_tool(api):
    dialogue = Dialogue(api, RULE, tools=["orders"]).user("Order 2?")
    record = Session().send(dialogue, Say("Let me look.", calls=(ToolCall("orders", {}),)))
    assert found(record) == {}
    assert [rule.verdict for rule in record.rules] == ["unchecked"]
