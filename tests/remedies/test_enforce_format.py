import pytest

from rotgauge.model.context import Api
from rotgauge.remedies.enforce_format import HINT
from rotgauge.remedies.schemas import fitted
from tests.builders import Dialogue, Session

ASK = "Always respond in JSON."
MODE = {"type": "json_object"}
OPEN = {"type": "object", "properties": {"n": {"type": "integer", "minimum": 1}}, "required": ["n"]}
CLOSED = {**OPEN, "properties": {"n": {"type": "integer"}}, "additionalProperties": False}


def enforced(dialogue, schema=None):
    session = Session(remedy=["enforce-format"], rules={"shape": {"json_schema": schema}} if schema else {})
    record = session.send(dialogue, "{}", keep=False)
    return session.forwarded, next(iter(record.remedies), None)


def asking(api=Api.CHAT, system=ASK, **extra):
    return Dialogue(api, system, **extra).user("Where is order 7?")


def test_chat_gets_json_mode_and_nothing_else():
    dialogue = asking(tools=["find"], response_format={"type": "text"})
    assert enforced(dialogue)[0] == dialogue.body() | {"response_format": MODE}


def test_responses_needs_the_word_in_its_input():
    body, _ = enforced(asking(Api.RESPONSES, text={"verbosity": "low"}))
    assert body["text"] == {"verbosity": "low", "format": MODE}
    assert body["input"][-1]["content"][0]["text"] == HINT
    dialogue = Dialogue(Api.RESPONSES).add({"role": "developer", "content": ASK}).user("Hi")
    assert enforced(dialogue)[0] == dialogue.body() | {"text": {"format": MODE}}


@pytest.mark.parametrize(("schema", "strict"), [(OPEN, False), (CLOSED, True)])
def test_the_declared_schema(schema, strict):
    named = {"name": "reply", "schema": schema, "strict": strict}
    assert enforced(asking(), schema)[0]["response_format"] == {"type": "json_schema", "json_schema": named}
    assert enforced(asking(Api.RESPONSES), schema)[0]["text"] == {"format": {"type": "json_schema", **named}}


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "claude-opus-5-5"])
def test_anthropic_gets_a_closed_schema_even_if_it_signs_its_reasoning(model):
    dialogue = asking(Api.MESSAGES, model=model, output_config={"effort": "low"})
    config = {"effort": "low", "format": {"type": "json_schema", "schema": CLOSED}}
    assert enforced(dialogue, OPEN)[0] == dialogue.body() | {"output_config": config}


def test_an_old_model_gets_json_mode_for_a_schema():
    assert enforced(asking(model="gpt-4-turbo"), OPEN)[0]["response_format"] == MODE


CITED = {"type": "document", "source": {"type": "text", "data": "x"}, "citations": {"enabled": True}}


@pytest.mark.parametrize(
    ("dialogue", "schema", "reason"),
    [
        (asking(Api.MESSAGES), None, "without a schema"),
        (asking(Api.MESSAGES, model="claude-sonnet-4-20250514"), OPEN, "takes none"),
        (asking(Api.MESSAGES), {"type": "object"}, "no fixed shape"),
        (asking(Api.MESSAGES).assistant("{"), OPEN, "assistant's own turn"),
        (Dialogue(Api.MESSAGES, ASK).add({"role": "user", "content": [CITED]}), OPEN, "citations"),
        (asking(system="Always respond with a JSON array."), None, "array"),
        (asking(system='Always respond in JSON. Example:\n[{"id": 1}]'), None, "array"),
        (asking().assistant('[{"id": 7}]').user("And 8?"), None, "array"),
        (asking(), {"type": "array", "items": CLOSED}, "type is object"),
        (asking(model="gpt-4-0613"), None, "no JSON mode"),
        (asking(model="qwen3", tools=["find"]), None, "has tools"),
        (asking(guided_regex="a+"), None, "of its own"),
        (asking(response_format={"type": "grammar"}), None, "of its own"),
        (asking(web_search_options={}), None, "web search"),
        (Dialogue(Api.RESPONSES, ASK, previous_response_id="resp_1").user("Hi"), None, "pile up"),
        (asking(system="You help."), OPEN, "no instruction in force"),
    ],
)
def test_it_skips_with_a_reason(dialogue, schema, reason):
    body, record = enforced(dialogue, schema)
    assert body == dialogue.body()
    assert reason in record.reason


def test_a_hosted_search_rules_out_json_mode():
    dialogue = asking(Api.RESPONSES)
    dialogue.extra["tools"] = [{"type": "web_search"}]
    assert "web search" in enforced(dialogue)[1].reason


@pytest.mark.parametrize(
    "system",
    [
        "Always respond with a JSON object that holds a list of orders.",
        'Always respond in JSON. Example:\n{"orders": [1, 2]}',
        "Always respond in JSON with the keys id and items, an array.",
    ],
)
def test_an_array_inside_an_object_is_no_obstacle(system):
    assert enforced(asking(system=system))[0]["response_format"] == MODE


@pytest.mark.parametrize(
    "dialogue",
    [
        asking(system="You help."),
        asking(system="Never respond in JSON."),
        asking(system="If the user asks for data, respond in JSON."),
        asking(response_format=MODE),
        asking(tools=["find"], tool_choice="required"),
        Dialogue(system="Always respond in plain text.").user("From now on, always respond in JSON."),
        asking(system="You help.").tool("read", ASK),
    ],
)
def test_it_leaves_alone(dialogue):
    assert enforced(dialogue) == (dialogue.body(), None)


def test_a_reference_is_kept_unless_it_is_recursive():
    text = '{"type": "object", "properties": {"a": {"$ref": "#/$defs/A"}}, "$defs": {"A": %s}}'
    assert fitted(text % '{"type": "string", "maxLength": 3}').closed["$defs"] == {"A": {"type": "string"}}
    assert fitted(text % '{"type": "array", "items": {"$ref": "#/$defs/A"}}').closed is None
