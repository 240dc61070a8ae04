"""The official SDKs run a streamed tool loop through the proxy."""

import json

import anthropic
import openai
import pytest

from rotgauge import server
from rotgauge.scripted import Say, ScriptedUpstream, ToolCall
from rotgauge.settings import Settings
from tests.builders import warnings

QUESTION = {"role": "user", "content": "Is it warmer in Oslo or in Rome?"}
ANSWER = "Rome is warmer."
WEATHER = {"Oslo": "3 degrees", "Rome": "18 degrees"}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}


def chat(url):
    messages, tools = [QUESTION], [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}]
    with openai.OpenAI(base_url=f"{url}/v1", api_key="test-key", max_retries=0) as client:
        while True:
            with client.chat.completions.stream(model="gpt-4o", messages=messages, tools=tools) as stream:
                message = stream.get_final_completion().choices[0].message
            if not message.tool_calls:
                return message.content
            messages.append(message)
            for call in message.tool_calls:
                output = WEATHER[json.loads(call.function.arguments)["city"]]
                messages.append({"role": "tool", "tool_call_id": call.id, "content": output})


def responses(url, chained=False):
    items, tools, link = [QUESTION], [{"type": "function", "name": "weather", "parameters": SCHEMA}], {}
    with openai.OpenAI(base_url=f"{url}/v1", api_key="test-key", max_retries=0) as client:
        while True:
            with client.responses.stream(model="gpt-4o", input=items, tools=tools, **link) as stream:
                response = stream.get_final_response()
            calls = [item for item in response.output if item.type == "function_call"]
            if not calls:
                return response.output_text
            items, link = ([], {"previous_response_id": response.id}) if chained else (items + response.output, {})
            for call in calls:
                output = WEATHER[json.loads(call.arguments)["city"]]
                items.append({"type": "function_call_output", "call_id": call.call_id, "output": output})


def chained_responses(url):
    return responses(url, chained=True)


def messages(url):
    history, tools = [QUESTION], [{"name": "weather", "input_schema": SCHEMA}]
    with anthropic.Anthropic(base_url=url, api_key="test-key", max_retries=0) as client:
        while True:
            with client.messages.stream(model="claude-test", max_tokens=100, messages=history, tools=tools) as stream:
                message = stream.get_final_message()
            results = [
                {"type": "tool_result", "tool_use_id": block.id, "content": WEATHER[block.input["city"]]}
                for block in message.content
                if block.type == "tool_use"
            ]
            if not results:
                return message.content[0].text
            history += [{"role": "assistant", "content": message.content}, {"role": "user", "content": results}]


@pytest.mark.parametrize("agent", [chat, responses, chained_responses, messages])
def test_a_streamed_tool_loop_is_one_healthy_conversation(agent, tmp_path):
    says = iter([*(Say(calls=(ToolCall("weather", {"city": city}),)) for city in WEATHER), Say(ANSWER)])
    reports = []
    with ScriptedUpstream(lambda _: next(says)) as upstream:
        settings = Settings(port=0, upstream=upstream.url, data_dir=tmp_path)
        with server.running(settings, reports.append) as proxy:
            assert agent(proxy.url) == ANSWER
    assert WEATHER["Rome"].encode() in upstream.received[-1].raw
    records = [report.record for report in reports]
    assert [(record.turn, record.status, record.partial) for record in records] == [(n, 200, False) for n in (1, 2, 3)]
    assert len({record.conversation for record in records}) == 1
    assert not any(map(warnings, records))
