import gzip
import json
from pathlib import Path

import pytest

from rotgauge.scripted import ScriptedUpstream
from tests.builders import Dialogue
from tests.judge.helpers import PASSAGES, pair
from tests.proxy.harness import refusing_url

PROMPT = "[Role]\n\nAlways answer in Polish.\n\nNo Markdown.\n"
CLASH = "Always answer in Polish. Always answer in French."


def books(result):
    return json.loads(result.stdout)["conversations"]


@pytest.mark.parametrize(
    "data",
    [
        PROMPT.encode(),
        PROMPT.encode("utf-8-sig"),
        PROMPT.replace("\n", "\r\n").encode("utf-16"),
        gzip.compress(PROMPT.encode()),
        Dialogue(system=PROMPT).user("Hi.").encode(),
    ],
    ids=["plain", "marked", "windows", "gzip", "request"],
)
def test_a_prompt_is_listed_however_it_comes(rotgauge, data):
    result = rotgauge("rules", "-", "--format", "json", input=data)
    assert result.exit_code == 0
    assert [
        (rule["layer"], rule["kind"], rule["constraint"], rule["tested"]) for rule in books(result)[0]["rules"]
    ] == [
        ("system", "language", "must be in language pl", True),
        ("system", "format", "must not be markdown", True),
    ]


def test_a_conflict_is_shown_and_fails(rotgauge):
    result = rotgauge("rules", "-", input=CLASH)
    assert result.exit_code == 1
    assert "2 instructions, 1 tested, 1 conflict." in result.stdout
    assert "loses  system, item 0: Always answer in Polish." in result.stdout
    assert rotgauge("rules", "-", "--fail-on", "never", input=CLASH).exit_code == 0


def test_an_instruction_of_no_kind_is_listed_as_untested(rotgauge):
    (book,) = books(rotgauge("rules", "-", "--format", "json", input="It is Monday. You must think of the customer."))
    assert [(rule["text"], rule["tested"]) for rule in book["rules"]] == [("You must think of the customer.", False)]


def test_a_log_gives_the_last_turn_of_each_conversation(rotgauge):
    dialogue = Dialogue(system="No Markdown.").user("Tell me about the weather in Gdynia.")
    first = dialogue.encode()
    last = dialogue.assistant("It is raining there.").user("From now on, answer in Polish.").encode()
    other = Dialogue(system="Respond only in JSON.").user("Hi.").encode()
    listed = books(rotgauge("rules", "-", "--format", "json", input=b"\n".join([first, other, last])))
    assert [(book["source"], [rule["layer"] for rule in book["rules"]]) for book in listed] == [
        ("<stdin>:3", ["system", "user"]),
        ("<stdin>:2", ["system"]),
    ]


def test_keys_and_control_codes_are_not_printed(rotgauge):
    result = rotgauge("rules", "-", input='End every answer with "AKIAA1B2C3D4E5F6G7H8 \x1b[2J".')
    assert "[masked]" in result.stdout
    assert "a1b2" not in result.stdout.lower()
    assert "\x1b" not in result.stdout


@pytest.mark.parametrize(
    ("name", "data", "fault"),
    [
        ("a.md", b" \n", "a.md: it is empty."),
        ("a.txt", "Hello.\nZażółć.".encode("cp1250"), "a.txt:2: the text is not UTF-8"),
        ("a.md", b"Hello.\n\0", "a.md:2: it holds a NUL"),
        ("a.json", b"Answer in Polish.", "a.json:1: not valid JSON"),
        ("a", b'{"messages": [', "a:1: not valid JSON"),
    ],
)
def test_bad_input_is_named(rotgauge, name, data, fault):
    Path(name).write_bytes(data)
    result = rotgauge("rules", name)
    assert result.exit_code == 2
    assert fault in result.stderr


def test_an_agent_s_declared_rules_are_listed_and_a_schema_is_found_beside_the_settings(rotgauge):
    Path("etc").mkdir()
    Path("etc/order.json").write_text('{"type": "object"}')
    Path("etc/r.toml").write_text('[agents.desk.rules.order]\njson_schema = "order.json"\n')
    result = rotgauge("rules", "-", "--config", "etc/r.toml", "--agent", "desk", input=PROMPT)
    assert "declared\n  json-schema  order: must be JSON that fits the schema" in result.stdout


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (
            "port = 1\n[rules.ticket]\nregx = 'a'\n",
            "rotgauge.toml:2: rules.ticket: unknown key regx. Did you mean regex?",
        ),
        ("[[rules]]\nregex = 'a'\n", "as [rules.NAME]"),
        ('[rules.a]\nregex = "\\d"\n', "A regular expression goes in single quotes."),
        ('judge_url = "http://127.0.0.1:1"\n', "rotgauge.toml:1: judge_url: the judge needs a model"),
    ],
)
def test_bad_settings_stop_it(rotgauge, text, fault):
    Path("rotgauge.toml").write_text(text)
    result = rotgauge("rules", "-", input=PROMPT)
    assert result.exit_code == 2
    assert fault in result.stderr


@pytest.mark.parametrize("command", ["rules", "check"])
def test_commands_wait_for_the_judge_and_do_without_it(rotgauge, command):
    body = Dialogue(system=PASSAGES[0].text).user("Hi.").encode()
    with ScriptedUpstream(lambda _: pair()) as judge:
        result = rotgauge(command, "-", "--judge-url", judge.url, "--judge-model", "judge", input=body)
    assert result.exit_code == 1
    assert "Customers can undo a refund." in result.stdout
    with refusing_url() as url:
        result = rotgauge(command, "-", "--judge-url", url, "--judge-model", "judge", input=body)
    assert (result.exit_code, result.stdout) == (0, rotgauge(command, "-", input=body).stdout)
    assert result.stderr.count("is unreachable") == 1


def test_a_sentence_is_listed_once_for_each_kind(rotgauge):
    (book,) = books(rotgauge("rules", "-", "--format", "json", input="Never log or print passwords."))
    (rule,) = book["rules"]
    assert (rule["kind"], rule["constraint"], rule["tested"]) == ("stance", "must not take this action", False)
