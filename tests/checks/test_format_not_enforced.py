import pytest

from rotgauge.model.context import Api
from tests.builders import Dialogue, Session, found

CODE = "format-not-enforced"
RULE = "Always reply in JSON."
SCHEMA = {"type": "json_schema", "name": "answer", "schema": {"type": "object"}}


@pytest.mark.parametrize("rule", [RULE, "Odpowiadaj wyłącznie w formacie JSON.", "Отвечай только в формате JSON."])
def test_a_notice_until_a_reply_breaks_it(api, rule):
    session, dialogue = Session(), Dialogue(api, rule)
    records = [session.send(dialogue.user("Next."), reply) for reply in ('{"a": 1}', "Sure, it is 1.", '{"a": 2}')]
    assert [found(record)[CODE] for record in records] == ["info", "warning", "warning"]


@pytest.mark.parametrize(
    ("api", "extra"),
    [
        (Api.CHAT, {"response_format": {"type": "json_object"}}),
        (Api.CHAT, {"tool_choice": "required"}),
        (Api.RESPONSES, {"text": {"format": SCHEMA}}),
        (Api.RESPONSES, {"tool_choice": {"type": "function", "name": "answer"}}),
        (Api.MESSAGES, {"output_config": {"format": SCHEMA}}),
        (Api.MESSAGES, {"tool_choice": {"type": "tool", "name": "answer"}}),
    ],
)
def test_enforced(api, extra):
    assert CODE not in found(Session().send(Dialogue(api, RULE, tools=["answer"], **extra).user("Go."), "{}"))


@pytest.mark.parametrize(
    "prompt",
    ["Never reply in JSON.", "If the user asks for data, reply in JSON.", "The tools return JSON.", "Reply in YAML."],
)
def test_json_is_not_demanded(api, prompt):
    assert CODE not in found(Session().send(Dialogue(api, prompt).user("Go.")))
