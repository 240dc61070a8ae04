import re
from pathlib import Path

import httpx
import openai
import pytest

from rotgauge.testing import Say, ScriptedProxy, ToolCall
from tests.builders import PATHS, Dialogue

SYSTEM = {"role": "system", "content": "You keep the minutes."}


def chat(proxy, window):
    history = []
    proxy.script(lambda request: f"Noted, as item {len(proxy.requests)} of the minutes.")
    with openai.OpenAI(base_url=proxy.base_url, api_key="unused") as client:
        for point in ("budget", "hiring", "the roof", "parking", "the party"):
            question = {"role": "user", "content": f"We spoke about {point}."}
            reply = client.chat.completions.create(model="gpt-4o", messages=[SYSTEM, *window(history), question])
            history += [question, {"role": "assistant", "content": reply.choices[0].message.content}]
    return history[:-1]


def test_the_right_window_passes_with_or_without_the_system_prompt():
    with ScriptedProxy() as proxy:
        said = chat(proxy, lambda history: history[-4:])
        proxy.assert_messages(said[-5:], among=said)
        proxy.assert_messages([SYSTEM, *said[-5:]])
        proxy.assert_messages(["We spoke about budget."], request=0)
        proxy.assert_no_findings()
        with pytest.raises(AssertionError, match="missing: assistant 'We spoke"):
            proxy.assert_messages([said[0] | {"role": "assistant"}], request=0)
        with pytest.raises(AssertionError, match="missing: system 'Be brief"):
            proxy.assert_messages([SYSTEM | {"content": "Be brief."}, *said[-5:]])
        with pytest.raises(TypeError, match="as a list"):
            proxy.assert_messages("We spoke about budget.")
        with pytest.raises(TypeError, match="not int"):
            proxy.assert_messages([1])


@pytest.mark.parametrize(
    ("window", "words", "code"),
    [
        (lambda history: history[:4], r"(?s)missing: #5 user .*messages\[-4:\], not", "newest-message-dropped"),
        (lambda history: history[-4:][::-1], "right messages in the wrong order", "history-order"),
        (lambda history: history[-4:] * 2, "not each as often", "history-duplicated"),
    ],
)
def test_a_wrong_window_fails_both_assertions(window, words, code):
    with ScriptedProxy() as proxy:
        said = chat(proxy, window)
        with pytest.raises(AssertionError, match=words):
            proxy.assert_messages(said[-5:], among=said)
        with pytest.raises(AssertionError, match=code):
            proxy.assert_no_findings()


def test_messages_read_alike_on_every_api(api):
    call = ToolCall("find", {"room": 4})
    dialogue = Dialogue(api, "Be brief.").user("Who is in?").assistant(Say(calls=(call,))).result(call.id, "Ada")
    with ScriptedProxy() as proxy:
        httpx.post(proxy.url + PATHS[api], json=dialogue.body())
        assert proxy.messages() == ["Be brief.", "Who is in?", 'find({"room":4})', "Ada"]
        proxy.assert_messages(dialogue.items)


def test_the_documented_example_passes_for_the_right_slice_and_fails_for_the_wrong_one():
    example = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/testing.md").read_text(), re.S)[1]
    clients = []

    def run(source):
        names = {}
        exec(source, names)
        names["OpenAI"] = lambda **options: clients.append(openai.OpenAI(**options)) or clients[-1]
        with ScriptedProxy() as proxy:
            names["test_the_newest_four_messages_are_sent"](proxy)

    run(example)
    with pytest.raises(AssertionError, match=re.escape("Keep the newest: messages[-4:], not messages[:4]")):
        run(example.replace("history[-4:]", "history[:4]"))
    # An open client's socket would be collected, with a warning, during some later test.
    assert [client.is_closed() for client in clients] == [True, True]
