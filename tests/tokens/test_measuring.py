import base64

import pytest
from msgspec.structs import replace

from rotgauge.catalogue import Catalogue
from rotgauge.model.context import Api, Block, Context, Kind, Message, Role, Tool, Toolbox
from rotgauge.model.size import PARTS
from rotgauge.tokens import count_text, measure, vocabulary
from rotgauge.wire import Reader
from tests.builders import Dialogue, filler, png

profile = Catalogue().profile
TEN = "one two three four five six seven eight nine ten"


def measured(dialogue, reader=None):
    context = (reader or Reader(1 << 24)).request(dialogue.api, dialogue.encode())
    return measure(context, profile(context.model))


def message(role, *blocks, name=None):
    return Message(role, blocks, 0, 0, name)


def tokens_of(model, *messages, api=Api.CHAT, **fields):
    return measure(Context(api=api, model=model, messages=messages, **fields), profile(model)).tokens


def test_each_part_gets_its_own(api):
    dialogue = Dialogue(api, TEN, tools=["search"]).user(f"{TEN} {TEN}").assistant(TEN).user("go")
    dialogue.tool("search", filler(500), images=[png(1, 512, 512)])
    model, tokens = profile(dialogue.model), measured(dialogue).tokens
    assert (tokens.instructions, tokens.user, tokens.assistant) == (10, 21, 10 + count_text("{}", model))
    assert tokens.tool_output == count_text(filler(500), model)
    assert tokens.media == (361 if api is Api.MESSAGES else 255)
    assert tokens.tool_definitions > 20
    assert tokens.estimated == sum(getattr(tokens, part) for part in PARTS)


def test_the_cookbooks_formula():
    said = Block(Kind.TEXT, TEN)
    assert tokens_of("gpt-4o", message(Role.SYSTEM, said), message(Role.USER, said, name="bob")).estimated == 33
    assert tokens_of("gpt-4o").estimated == 3


def test_entries_follow_the_tools_in_the_order_that_the_model_reads():
    preamble, held, new = (message(role, Block(Kind.TEXT, TEN)) for role in (Role.SYSTEM, Role.USER, Role.USER))
    context = Context(
        api=Api.RESPONSES, model="", messages=(new,), preamble=preamble, held=(held,), toolbox=Toolbox((Tool("f"),))
    )
    result = measure(context, profile("gpt-4o"))
    head = result.tokens.tool_definitions
    assert [(e.item, e.message, e.start - head, e.tokens, e.block_tokens) for e in result.entries] == [
        (None, preamble, 0, 14, (10,)),
        (None, held, 14, 14, (10,)),
        (0, new, 28, 14, (10,)),
    ]


def test_output_pasted_into_a_users_message_is_tool_output():
    pasted = message(Role.USER, Block(Kind.TOOL_RESULT, TEN, pasted=True), Block(Kind.TEXT, "why"))
    tokens = tokens_of("gpt-4o", pasted)
    assert (tokens.tool_output, tokens.user, tokens.overhead) == (10, 1, 7)


def test_a_large_image_counts_by_its_dimensions(api):
    picture = base64.b64decode(png(1, 1000, 1000).partition(",")[2]) + bytes(3 << 20)
    url = "data:image/png;base64," + base64.b64encode(picture).decode()
    assert measured(Dialogue(api).user("", [url])).tokens.estimated == 7 + (1296 if api is Api.MESSAGES else 765)


def test_half_a_surrogate_pair_in_a_request(api):
    assert measured(Dialogue(api).user("\ud83c")).tokens.user == 1


@pytest.mark.parametrize(
    ("model", "read"), [("gpt-5", 0), ("claude-sonnet-4-5", 1), ("deepseek-reasoner", 1), ("claude-opus-4-6", 2)]
)
def test_only_reasoning_that_is_read_again_counts(model, read):
    question, thought = message(Role.USER, Block(Kind.TEXT, "go")), Block(Kind.REASONING, TEN)
    history = (
        *(question, message(Role.ASSISTANT, thought, Block(Kind.TEXT, "done"))),
        *(question, message(Role.ASSISTANT, thought, Block(Kind.TOOL_CALL, name="f"))),
        message(Role.USER, Block(Kind.TOOL_RESULT, "ok")),
    )
    assert tokens_of(model, *history).assistant == 1 + 10 * read


@pytest.mark.parametrize(("model", "extra"), [("claude-sonnet-4-5", 92), ("claude-opus-4-7", 129), ("gpt-4o", 0)])
def test_forcing_a_call_changes_claudes_tool_prompt(model, extra):
    toolbox = Toolbox((Tool("f"),))
    forced, free = (tokens_of(model, toolbox=toolbox, forces_tool=force).estimated for force in (True, False))
    assert forced - free == extra


def test_a_hosted_tool_is_not_counted_and_a_deferred_one_once_it_is_called():
    plain = Toolbox((Tool("f"),))
    more = Toolbox((Tool("f"), Tool("web_search", hosted=True), Tool("late", TEN, deferred=True)))
    call = message(Role.ASSISTANT, Block(Kind.TOOL_CALL, name="late"))
    base = tokens_of("gpt-4o", toolbox=plain).tool_definitions
    assert tokens_of("gpt-4o", toolbox=more).tool_definitions == base
    assert tokens_of("gpt-4o", call, call, toolbox=more).tool_definitions == base + 19


def test_claudes_own_bash_tool_has_a_definition_that_the_request_does_not_show():
    assert tokens_of("claude-sonnet-4-5", toolbox=Toolbox((Tool("bash"),))).tool_definitions == 496 + 245


def test_tools_added_within_the_history_are_not_instructions():
    item = {"type": "additional_tools", "role": "developer", "tools": [{"name": "f", "description": TEN}]}
    tokens = measured(Dialogue(Api.RESPONSES).add(item)).tokens
    assert tokens.instructions == 0
    assert tokens.tool_definitions > 10


@pytest.mark.parametrize("words", [10, 20_000])
def test_an_output_schema_is_an_instruction(words):
    tokens = tokens_of("gpt-4o", output_schema={"description": "word" + " word" * (words - 1)})
    assert tokens.instructions == words + 12


def test_claude_spends_more_on_code_than_on_prose_and_more_again_from_4_7():
    def ratio(text, model):
        return count_text(text, profile(model)) / count_text(text, profile("gpt-4o"))

    assert ratio(TEN * 10, "claude-opus-4-6") == 1
    assert 1.1 < ratio("if (a[i] > b) {\n  return f(a);\n}\n" * 10, "claude-opus-4-6") < 1.3
    assert ratio(TEN * 10, "claude-opus-4-7") == 1.35
    assert ratio("-" * 6400, "claude-opus-4-6") == 1.6


def test_a_resent_history_is_not_counted_again(api, monkeypatch):
    dialogue, reader = Dialogue(api, "Be brief.", tools=["search"]).user("go"), Reader(1 << 24)
    for number in range(100):
        dialogue.tool("search", filler(40, number))
    before = measured(dialogue, reader).tokens
    counted = []
    monkeypatch.setattr(vocabulary, "count", lambda text, _: counted.append(text) or 1)
    assert measured(dialogue.user("next"), reader).tokens.user == before.user + 1
    assert counted == ["next"]


def test_one_message_keeps_a_count_for_each_tokenizer_and_not_for_each_name():
    said = message(Role.USER, Block(Kind.TEXT, "お誕生日おめでとう"))
    context = Context(api=Api.CHAT, model="", messages=(said,))
    assert [measure(context, profile(model)).tokens.user for model in ("gpt-4o", "gpt-4", "gpt-4o")] == [8, 9, 8]
    for number in range(50):
        measure(context, replace(profile("gpt-4o"), name=f"invented-{number}"))
    assert len(said.facts) == 2


@pytest.mark.parametrize(("model", "read"), [("gpt-4o", True), ("claude-sonnet-4-5", True), ("qwen3-32b", False)])
def test_inline_thoughts_count_unless_the_template_strips_them(model, read):
    def said(text):
        return measured(Dialogue(Api.CHAT, model=model).user("Well?").assistant(text).user("Go on.")).tokens.assistant

    thought = f"<think>{TEN}</think>"
    assert said(f"{thought}Yes.") - said("Yes.") == (count_text(thought, profile(model)) if read else 0)
