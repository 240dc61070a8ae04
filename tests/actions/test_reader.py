import pytest

from rotgauge import wire
from rotgauge.actions import ActionReader, reader
from rotgauge.model.context import Api
from rotgauge.scripted.replies import Say, ToolCall
from rotgauge.settings import Settings
from tests.actions.reading import IN_SHOP, brief, entries_of, history, in_reply
from tests.builders import NOT_GEMINI, Dialogue

OK, FAILED = "Process exited with code 0\nOutput:\n", "Process exited with code 1\nOutput:\n"
BLOCK = "I will look.\n\n```bash\nls src\n```"


def effects(dialogue):
    """The first letter of each effect: done, failed or unknown."""
    return "".join(past.effect[0] for past in history(dialogue) if past.action.op != "call")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", NOT_GEMINI)
def test_a_reply_gives_its_calls_on_every_api(api, stream):
    calls = (ToolCall("Bash", {"command": "cd src && rm a"}, "c1"), ToolCall("refund", {"amount": 5}, "c2"))
    actions = in_reply(Dialogue(api).user(IN_SHOP), Say("On it.", calls), stream)
    assert [(a.op, a.tool, a.call_id) for a in actions] == [
        *((op, "Bash", "c1") for op in ("call", "run", "run", "delete")),
        ("call", "refund", "c2"),
    ]
    assert (actions[0].command, actions[3].path, actions[4].arguments) == ("cd src && rm a", "src/a", {"amount": 5})


@pytest.mark.parametrize(
    ("prompt", "written", "path", "outside"),
    [
        ("# Environment\n - Primary working directory: /srv/shop", "/srv/shop/a", "a", False),
        ("Contents of /srv/shop/CLAUDE.md (project instructions):", "/srv/shop/a", "a", False),
        ("# Current Working Directory (C:\\shop) Files", "C:\\shop\\src\\a", "src/a", False),
        (IN_SHOP, "../other/a", "/srv/other/a", True),
        ("No root.", "/srv/shop/a", "/srv/shop/a", False),
        pytest.param("Primary working directory: /srv" + "/a" * 600, "/srv/a", "/srv/a", False, id="too long"),
        ("No root.", "~/a", "~/a", True),
    ],
)
def test_paths_start_from_the_root(prompt, written, path, outside):
    action = in_reply(Dialogue(system=prompt).user("Go."), Say(calls=(ToolCall("Read", {"file_path": written}),)))[1]
    assert (action.path, action.outside) == (path, outside)


@pytest.mark.parametrize(
    ("command", "on_success", "on_failure"),
    [
        ("a", "d", "f"),
        ("a && b && c", "ddd", "uuf"),
        ("a; b", "ud", "uf"),
        ("a | b", "ud", "uf"),
        ("a || b", "uu", "ff"),
        ("a && b 2>&1 | c", "dud", "uuf"),
        ("(a; b) && c", "udd", "uuf"),
        ("set -euo pipefail\na | b\nc", "uddd", "uuuf"),
        ("! a", "u", "u"),
        ("a &", "u", "u"),
        ("b $(a)", "ud", "uf"),
    ],
)
def test_what_an_exit_code_proves(command, on_success, on_failure):
    found = [effects(Dialogue().user("Go.").tool("exec_command", out, {"cmd": command})) for out in (OK, FAILED)]
    assert found == [on_success, on_failure]


@pytest.mark.parametrize(
    ("tool", "output", "effect"),
    [
        ("Bash", "built", "d"),
        ("Bash", "Exit code 2\nno", "f"),
        ("Bash", "Command running in background with ID: b1", "u"),
        ("bash", "no\n\nCommand exited with code 1", "f"),
        ("run_shell_command", "Output: no\nExit Code: 1\nProcess Group PGID: 7", "f"),
        ("terminal", "yes\n[Command finished with exit code 0]", "d"),
        ("terminal", "[Command finished with exit code -1]", "u"),
        ("terminal", "built", "u"),
        ("shell", '{"output": "no", "metadata": {"exit_code": 1}}', "f"),
        ("exec_command", f"{OK}Exit code: 1", "d"),
    ],
)
def test_exit_codes(tool, output, effect):
    assert effects(Dialogue().user("Go.").tool(tool, output, {"command": "make"})) == effect


def test_the_error_flag_a_refusal_and_no_result():
    def dialogue():
        return Dialogue(Api.MESSAGES).user("Go.")

    command = {"command": "a && b"}
    assert effects(dialogue().tool("Bash", "no", command, failed=True)) == "uf"
    assert effects(dialogue().tool("Bash", "The user doesn't want to proceed.", command, failed=True)) == "ff"
    assert effects(dialogue().assistant(Say(calls=(ToolCall("Bash", command),)))) == "uu"


@pytest.mark.parametrize(("output", "effect"), [("Exit code 1 is for errors.", "d"), ("Error: no such file", "f")])
def test_a_files_content_is_no_exit_code(output, effect):
    assert effects(Dialogue().user("Go.").tool("read_file", output, {"path": "a"})) == effect


@pytest.mark.parametrize(
    ("command", "output", "effect"),
    [
        ("pytest | tail", "== 3 passed in 0.1s ==", "d"),
        ("pytest | tail", "== 1 failed, 2 passed in 0.1s ==", "f"),
        ("pytest | tail", "collected 3 items", "u"),
        ("cargo test; ls", "test result: ok. 3 passed; 0 failed", "d"),
        ("make docs | tail", "== 3 passed in 0.1s ==", "u"),
        ("pytest a; pytest b; ls", "== 3 passed in 0.1s ==", "u"),
    ],
)
def test_a_test_runners_summary_speaks_where_the_exit_code_is_hidden(command, output, effect):
    assert effects(Dialogue().user("Go.").tool("exec_command", OK + output, {"cmd": command}))[0] == effect


def test_a_command_that_runs_on_takes_its_outcome_from_a_later_call():
    running = "Process running with session ID 7\nOutput:\n"
    dialogue = Dialogue().user("Go.").tool("exec_command", running, {"cmd": "make"})
    for _ in range(60):
        dialogue.tool("write_stdin", running, {"session_id": 7})
    assert effects(dialogue) == "u"
    assert effects(dialogue.tool("write_stdin", FAILED, {"session_id": 7})) == "f"


@pytest.mark.parametrize(
    ("printed", "found"),
    [
        ("a\nb", "uu"),
        ('{"exit_code":0}{"exit_code":0}', "dd"),
        ('{"exit_code":0}', "uu"),
        ('{"exit_code":1}' * 2, "uu"),
    ],
)
def test_a_script_that_completes_proves_nothing_of_its_commands(printed, found):
    script = "for (const cmd of ['a', 'b']) text(await tools.exec_command({cmd}))"
    call = {"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": script}
    dialogue = Dialogue(Api.RESPONSES).user("Go.").add(call).result("c", f"Script completed\nOutput:\n{printed}")
    assert effects(dialogue) == found


def test_a_long_history_is_parsed_once_and_keeps_its_places(api, monkeypatch):
    parsed, read_call = [], reader.read_call
    monkeypatch.setattr(reader, "read_call", lambda *given: parsed.append(given) or read_call(*given))
    dialogue, cache = Dialogue(api, "Be brief.").user("Go."), wire.Reader(10**7)
    for number in range(60):
        dialogue.tool("exec_command", FAILED if number % 3 else OK, {"cmd": f"step {number}"})
        history(dialogue, cache)
    assert len(parsed) == 60
    del dialogue.items[1:11]
    runs = [past for past in history(dialogue, cache) if past.action.op == "run"]
    assert [(past.entry, past.action.words[1], past.effect) for past in runs] == [
        (2 * number - 8, str(number), "failed" if number % 3 else "done") for number in range(5, 60)
    ]
    once_more = len(parsed)
    history(dialogue, cache)
    assert len(parsed) == once_more


@pytest.mark.parametrize("number", [1, 2**70])
def test_an_earlier_action_has_its_text_although_the_cache_does_not(api, number):
    dialogue, cache = Dialogue(api).user("Go."), wire.Reader(10**7)
    written = [{"file_path": f"{n}.py", "content": f"line {n}\n" * n, "mode": number} for n in range(1, 60)]
    for arguments in written:
        dialogue.tool("Write", OK, arguments)
    for _ in range(3):
        actions = [past.action for past in history(dialogue, cache)]
        assert [action.arguments for action in actions if action.op == "call"] == written
        assert [action.text for action in actions if action.op == "create"] == [own["content"] for own in written]


def test_clines_xml():
    text = (
        "<thinking>Edit it.</thinking>\n<replace_in_file>\n<path>a.py</path>\n<diff>\n"
        "------- SEARCH\nkept\n=======\nkept\n<b>new</b>\n+++++++ REPLACE\n</diff>\n</replace_in_file>"
    )
    dialogue = Dialogue().user("Go.").assistant(text).user("[replace_in_file for 'a.py'] Result:\nSaved.")
    assert (brief(past.action for past in history(dialogue)), effects(dialogue)) == (
        [("edit", "a.py", "<b>new</b>")],
        "d",
    )


def test_openhands_calls_in_text_may_lack_their_closing_tag():
    text = "I will look.\n<function=terminal>\n<parameter=command>ls</parameter>\n"
    assert brief(in_reply(Dialogue().user("Go."), Say(text))) == ["ls"]


def test_xml_that_is_only_shown_is_no_call():
    text = "```xml\n<execute_command>\n<command>ls</command>\n</execute_command>\n```\n<view><path>a</path></view>"
    assert in_reply(Dialogue().user("How?"), Say(text)) == ()


def test_a_block_is_an_action_if_the_prompt_or_the_history_shows_that_blocks_are_run():
    told = Dialogue(system="Your response must contain exactly ONE bash code block.").user("Go.")
    shown = Dialogue().user("Go.").assistant(BLOCK).user("<returncode>1</returncode>\n<output>\nno\n</output>")
    assert brief(in_reply(told, Say(BLOCK))) == brief(in_reply(shown, Say(BLOCK))) == ["ls src"]
    assert effects(shown) == "f"
    assert not ActionReader(Settings()).history(entries_of(shown), offers_tools=True)


def test_a_block_that_shows_the_user_a_command_is_none():
    chat = Dialogue(system="You help with Linux.").user("How?").assistant(BLOCK).user("I got this:\nann@box:~$ ")
    assert (in_reply(chat, Say(BLOCK)), list(history(chat))) == ((), [])


def test_swe_agents_editor_is_not_shell():
    dialogue = Dialogue(system="Give one command, and wait for a response from the shell.").user("Go.")
    assert brief(in_reply(dialogue, Say("```\nopen a.py 20\n```"))) == [("read", "a.py", None)]
    assert brief(in_reply(dialogue, Say("```\nedit 1:2\nrm = 1\nend_of_edit\n```"))) == [("edit", None, "rm = 1")]
