import base64
import json
import re
import subprocess
import sys
from pathlib import Path

import anthropic
import httpx
import pytest

from rotgauge.testing import Say, ScriptedProxy, ToolCall
from rotgauge.testing.images import SentImage, difference, images_in

EXAMPLE = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/testing.md").read_text(), re.S)[0]
HELLO = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello"}]}


def test_the_documented_example_passes_for_the_right_slice_and_fails_for_the_wrong_ones(tmp_path):
    wrong = {"oldest": ("images[-limit:]", "images[:limit]"), "unsorted": ("sorted(shots)", "shots")}
    (tmp_path / "test_right.py").write_text(EXAMPLE)
    for name, change in wrong.items():
        (tmp_path / f"test_{name}.py").write_text(EXAMPLE.replace(*change))
    command = [sys.executable, "-m", "pytest", "-p", "rotgauge.testing", "-v", "-W", "error"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.findall(r"test_(\w+)\.py::test_the_newest_(\w+?)_\w+ (PASSED|FAILED)", output) == [
        ("oldest", "three", "FAILED"),
        ("oldest", "two", "FAILED"),
        ("right", "three", "PASSED"),
        ("right", "two", "PASSED"),
        ("unsorted", "three", "PASSED"),
        ("unsorted", "two", "FAILED"),
    ], output
    assert "The agent keeps its oldest 3. Keep the newest: images[-3:], not images[:3]." in output
    assert re.search(r"missing: #4 \(.*\), #5 \(", output)
    assert "ERROR" not in output


def test_replies_come_in_order_and_a_finding_fails_the_assertion():
    with ScriptedProxy() as proxy:
        for assertion in (proxy.assert_no_findings, lambda: proxy.assert_images([])):
            with pytest.raises(AssertionError, match="No request reached the model"):
                assertion()
        proxy.reply(Say(calls=(ToolCall("search"),)), Say("Half an", cut_off=True))
        proxy.script(lambda request: request.body["model"])
        with anthropic.Anthropic(base_url=proxy.url, api_key="unused") as client:
            assert client.messages.create(max_tokens=99, **HELLO).content[0].name == "search"
            proxy.assert_no_findings()
            texts = [client.messages.create(max_tokens=99, **HELLO).content[0].text for _ in range(2)]
        assert texts == ["Half an", "gpt-4o"]
        with pytest.raises(AssertionError, match=r"(?s)reply-truncated.*Fix: "):
            proxy.assert_no_findings()
        proxy.assert_no_findings(ignore=["reply-truncated"])
        assert "reply-truncated" in [finding["code"] for finding in proxy.findings]
        assert len(proxy.requests) == len(json.loads(json.dumps(proxy.records))) == 3
        with pytest.raises(ValueError, match="Did you mean reply-truncated"):
            proxy.assert_no_findings(ignore=["reply-truncate"])
        with pytest.raises(RuntimeError, match="already running"):
            proxy.configure(max_images=3)


def test_an_agents_own_upstream_is_replaced_and_a_fault_in_the_script_is_raised():
    with ScriptedProxy(agents={"a": {"upstream": "http://127.0.0.1:1"}}) as proxy:
        proxy.reply(lambda _: 1 / 0)
        assert httpx.post(f"{proxy.url}/agents/a/v1/chat/completions", json=HELLO).status_code == 400
        with pytest.raises(ZeroDivisionError):
            proxy.assert_no_findings()
        httpx.post(f"{proxy.base_url}/chat/completions", json=HELLO, headers={"x-rotgauge-bypass": "1"})
        with pytest.raises(AssertionError, match="Only 1 of 2 requests were inspected"):
            proxy.assert_no_findings(ignore=["request-failed"])


DATA = base64.b64encode(b"\xff\xfe picture").decode()
LINK = "https://example.com/a.png"
ANTHROPIC = [{"type": "image", "source": {"data": DATA}}, {"type": "image", "source": {"url": LINK}}]
URLS = (f"data:image/png;base64,{DATA}", LINK)


@pytest.mark.parametrize(
    "body",
    [
        {"messages": [{"content": [{"type": "image_url", "image_url": {"url": url}}]} for url in URLS]},
        {"input": [{"output": [{"type": "input_image", "image_url": url} for url in URLS]}]},
        {"messages": [{"content": [{"type": "tool_result", "content": ANTHROPIC}]}]},
    ],
)
def test_an_image_equals_each_form_of_itself(body, tmp_path):
    path = tmp_path / "a.png"
    path.write_bytes(b"\xff\xfe picture")
    for form in (path.read_bytes(), path, str(path), DATA, URLS[0]):
        assert images_in(body) == [form, LINK]
        assert images_in(body) != [LINK, form]
    assert images_in(body) != [b"another", LINK]


@pytest.mark.parametrize(
    ("sent", "said"), [([b"b", b"a"], "wrong order"), ([b"a", b"b", b"b"], "as often"), ([], "got: none")]
)
def test_a_difference_is_explained(sent, said):
    assert said in difference([SentImage(data) for data in sent], [b"a", b"b"], [])
