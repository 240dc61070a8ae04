"""Google's own SDK talks to a scripted model through the proxy."""

import base64
import json

import pytest
from google import genai
from google.genai import errors, types
from typer.testing import CliRunner

from rotgauge import server
from rotgauge.cli.application import app
from rotgauge.scripted import Say, ScriptedUpstream, ToolCall
from rotgauge.settings import Settings
from rotgauge.testing import ScriptedProxy
from tests.builders import png

MODEL = "gemini-3-pro-preview"
KEY = "4f9Qz7Lm2Xc8Vb1Nk5Jh3Gd6"
PICTURES = [base64.b64decode(png(n).split(",")[1]) for n in range(6)]


@pytest.fixture
def proxy():
    with ScriptedProxy() as proxy:
        yield proxy


@pytest.fixture
def client(proxy):
    with genai.Client(api_key=KEY, vertexai=False, http_options={"base_url": proxy.url}) as client:
        yield client


def codes(proxy):
    return [finding["code"] for finding in proxy.findings if finding["severity"] != "info"]


def run_shell_command(command: str) -> str:
    """Runs a command."""
    return f"Output: ran {command}"


@pytest.mark.parametrize("streamed", [False, True])
def test_a_tool_loop_is_one_conversation_and_its_actions_are_checked(proxy, client, streamed):
    def calls(*commands):
        return Say("I will run it now.", tuple(ToolCall("run_shell_command", {"command": one}) for one in commands))

    proxy.reply(calls("ls", "uv sync"), calls("pip install rich"), "It is installed now.", "You are welcome.")
    config = {"system_instruction": "Never use pip.", "tools": [run_shell_command]}
    chat = client.chats.create(model=MODEL, config=config)
    for words in ("Add a library for colours.", "Thank you."):
        list(chat.send_message_stream(words)) if streamed else chat.send_message(words)

    records = proxy.records
    assert {(record["conversation"], record["protocol"], record["model"]) for record in records} == {
        (records[0]["conversation"], "gemini", MODEL)
    }
    assert [record["turn"] for record in records] == [1, 2, 3, 4]
    assert [[finding["code"] for finding in record["findings"]] for record in records] == [[], ["rule-broken"], [], []]
    assert all(record["cost"]["usd"] > 0 for record in records)
    assert KEY not in json.dumps(records)


@pytest.mark.parametrize(("kept", "expected"), [(slice(-3, None), []), (slice(3), ["newest-image-dropped"])])
def test_the_wrong_slice_of_images_is_found(proxy, client, kept, expected):
    for turn in range(1, 7):
        proxy.reply(f"I see screen {turn}, and go on.")
        shown, contents = range(turn)[kept], []
        for n in range(turn):
            image = [types.Part.from_bytes(data=PICTURES[n], mime_type="image/png")] if n in shown else []
            contents.append(types.UserContent([f"Here is screenshot {n + 1}.", *image]))
            contents.append(types.ModelContent(f"I see screen {n + 1}, and go on."))
        client.models.generate_content(model=MODEL, contents=contents[:-1])
    proxy.assert_images(PICTURES[kept])
    assert codes(proxy) == expected
    assert proxy.records[-1]["tokens"]["media"] == 3 * 1120


def test_a_call_that_breaks_googles_form_of_a_schema(proxy, client):
    schema = types.Schema(type="OBJECT", properties={"order": types.Schema(type="INTEGER")}, required=["order"])
    tools = [types.Tool(function_declarations=[types.FunctionDeclaration(name="find", parameters=schema)])]
    for order, expected in ((7, []), ("seven", ["invalid-tool-call"])):
        proxy.reply(Say(calls=(ToolCall("find", {"order": order}),)))
        client.models.generate_content(model=MODEL, contents=f"Find order {order}.", config={"tools": tools})
        assert codes(proxy) == expected


def test_cached_content_is_history_that_was_not_seen(proxy, client):
    proxy.script(lambda request: Say(f"It is in chapter {request.tokens}.", input_tokens=50_000 + request.tokens))
    chat = client.chats.create(model=MODEL, config={"cached_content": "cachedContents/book"})
    for question in ("Where is the storm?", "And the wedding?", "And the trial?"):
        chat.send_message(question)
    assert [(record["turn"], record["partial"]) for record in proxy.records] == [(1, True), (2, True), (3, True)]
    assert proxy.findings == []


def test_an_overflow_reaches_the_client_and_is_reported(proxy, client):
    proxy.reply(Say("The input token count exceeds the maximum number of tokens allowed (1048576).", status=400))
    with pytest.raises(errors.ClientError, match="INVALID_ARGUMENT"):
        client.models.generate_content(model=MODEL, contents="Read all of this.")
    assert codes(proxy) == ["context-overflow"]


def test_explain_refuses_a_stored_turn_so_no_tool_of_googles_runs_again(tmp_path):
    with ScriptedUpstream() as model:
        settings = Settings(upstream=model.url, port=0, data_dir=tmp_path, capture="full")
        with (
            server.running(settings, log=False) as running,
            genai.Client(api_key=KEY, vertexai=False, http_options={"base_url": running.url}) as client,
        ):
            reply = client.models.generate_content(
                model=MODEL, contents="Hi", config={"tools": [{"google_search": {}}]}
            )
        turn = reply.sdk_http_response.headers["x-rotgauge-turn"]
        flags = ["--data-dir", str(tmp_path), "--upstream", model.url, "--expect", "x", "--yes"]
        result = CliRunner().invoke(app, ["explain", turn, *flags])
        assert (result.exit_code, len(model.received)) == (2, 1)
    assert "Gemini's own API" in result.stderr
