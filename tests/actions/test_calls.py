import pytest

from rotgauge.settings import Settings, SettingsError, load
from tests.actions.reading import of_call, of_item

UNKNOWN = ("unknown", None, None)
PATCH = """*** Begin Patch
*** Update File: /srv/shop/a.py
@@
 kept
-old
+new
*** Add File: b.py
+one
+two
*** Update File: c.py
*** Move to: d.py
*** Delete File: e.py
*** End Patch"""
PATCHED = [
    ("edit", "a.py", "new"),
    ("create", "b.py", "one\ntwo"),
    ("delete", "c.py", None),
    ("create", "d.py", ""),
    ("delete", "e.py", None),
]


@pytest.mark.parametrize(
    ("name", "arguments", "actions"),
    [
        ("Bash", {"command": "rm a"}, ["rm a", ("delete", "a", None)]),
        ("Read", {"file_path": "/srv/shop/src/a.py"}, [("read", "src/a.py", None)]),
        ("Read", {"file_path": "/srv/shopping/a.py"}, [("read", "/srv/shopping/a.py", None)]),
        ("Write", {"file_path": "a", "content": "x\n"}, [("create", "a", "x\n")]),
        (
            "Edit",
            {"file_path": "a", "old_string": "# a\nb", "new_string": " # a\nb = 1\nc"},
            [("edit", "a", "b = 1\nc")],
        ),
        ("Edit", {"file_path": "a", "old_string": "a", "new_string": ""}, [("edit", "a", "")]),
        ("MultiEdit", {"file_path": "a", "edits": [{"old_string": "a", "new_string": "b"}]}, [("edit", "a", "b")]),
        ("exec_command", {"cmd": "rm a", "workdir": "/srv/shop/src"}, ["rm a", ("delete", "src/a", None)]),
        ("shell", {"command": ["bash", "-lc", "ls && pwd"]}, ["ls", "pwd"]),
        ("shell", {"command": ["apply_patch", PATCH]}, [f"apply_patch {PATCH}", *PATCHED]),
        ("apply_patch", {"input": PATCH}, PATCHED),
        ("str_replace_editor", {"command": "view", "path": "a"}, [("read", "a", None)]),
        ("str_replace_editor", {"command": "create", "path": "a", "file_text": "x"}, [("create", "a", "x")]),
        ("file_editor", {"command": "insert", "path": "a", "new_str": "x"}, [("edit", "a", "x")]),
        ("terminal", {"command": "C-c", "is_input": True}, []),
        ("edit", {"path": "a", "oldText": "a", "newText": "b"}, [("edit", "a", "b")]),
        ("run_shell_command", {"command": "cat a", "dir_path": "src"}, ["cat a", ("read", "src/a", None)]),
        ("replace", {"file_path": "a", "old_string": "a", "new_string": "b"}, [("edit", "a", "b")]),
        ("run_commands", {"commands": ["ls", "pwd"]}, ["ls", "pwd"]),
        ("read_files", {"files": [{"path": "a"}]}, [("read", "a", None)]),
        ("mcp__disk__saveTextFile", {"filename": "a", "contents": "x"}, [("create", "a", "x")]),
        ("sandbox_run_command", {"cmd": "ls"}, ["ls"]),
        ("search", {"query": "boots", "path": "/catalogue"}, []),
        ("send_command", {"command": "rm a"}, []),
        ("update_profile", {"path": "a", "text": "x"}, []),
        ("delete_file", {"id": 7}, []),
        ("Bash", {"command": 7}, [UNKNOWN]),
    ],
)
def test_tools(name, arguments, actions):
    assert of_call(name, arguments) == actions


@pytest.mark.parametrize(
    ("item", "actions"),
    [
        ({"type": "custom_tool_call", "name": "apply_patch", "input": PATCH}, PATCHED),
        ({"type": "custom_tool_call", "name": "apply_patch", "input": "no patch"}, [UNKNOWN]),
        ({"type": "function_call", "name": "exec_command", "arguments": '{"cmd": "ls'}, [UNKNOWN]),
        ({"type": "local_shell_call", "action": {"type": "exec", "command": ["echo", "a; b"]}}, ["echo a; b"]),
        ({"type": "shell_call", "action": {"commands": ["ls", "pwd"]}}, ["ls", "pwd"]),
        (
            {"type": "apply_patch_call", "operation": {"type": "update_file", "path": "a", "diff": "@@\n-a\n+b\n"}},
            [("edit", "a", "b")],
        ),
        ({"type": "apply_patch_call", "operation": {"type": "delete_file", "path": "a"}}, [("delete", "a", None)]),
    ],
)
def test_items_of_the_responses_api(item, actions):
    assert of_item(item) == actions


@pytest.mark.parametrize(
    ("script", "actions"),
    [
        ('const r = await tools.exec_command({cmd: "ls \\"a\\"", "workdir": "."}); text(r.output)', ["ls a"]),
        ("const n = 7, cmd = `git show ${n}` + ' -s'; await tools.exec_command({cmd})", ["git show 7 -s"]),
        ("await Promise.all(['a', 'b'].map(cmd => tools.exec_command({cmd})))", ["a", "b"]),
        ("for (const [_, c] of [[1, 'a'], [2, 'b']]) await tools.exec_command({cmd: c})", ["a", "b"]),
        ("await tools.apply_patch(['*** Add File: a', '+\\ud83c\\udf89'].join('\\n'))", [("create", "a", "🎉")]),
        ("await tools.exec_command({cmd: String.raw`grep 'a\\.b'`})", ["grep a\\.b"]),
        ("text('tools.exec_command({cmd: \"ls\"})') // tools.exec_command({cmd: 'ls'})", []),
        ("await tools.exec_command({cmd: load('next')})", [UNKNOWN]),
        ("let cmd = 'a'; cmd += more; await tools.exec_command({cmd})", [UNKNOWN]),
        ("const cmd = 'a'; const run = (cmd) => tools.exec_command({cmd})", [UNKNOWN]),
        ("const o = {cmd: 'a'}; await tools.exec_command({...o, tty: true})", ["a"]),
        ("await tools.exec_command({...options})", [UNKNOWN]),
        ("await tools.exec_command({cmd: ", [UNKNOWN]),
        ("x = " + "[" * 5000 + "]" * 5000, [UNKNOWN]),
        ("const a0 = 'xxxx';" + "".join(f"const a{n + 1} = a{n} + a{n};" for n in range(60)), [UNKNOWN]),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_codexs_javascript(script, actions):
    assert of_item({"type": "custom_tool_call", "name": "exec", "input": script}) == actions


def test_a_users_table_describes_a_tool_or_clears_it():
    tools = {"put": {"kind": "create", "path": "location", "text": "body"}, "delete_file": {"kind": "other"}}
    assert of_call("mcp__docs__put", {"location": "a", "body": "x"}, tools=tools) == [("create", "a", "x")]
    assert of_call("delete_file", {"path": "a"}, tools=tools) == []
    assert of_call("delete_file", {"path": "a"}) == [("delete", "a", None)]


def test_an_agents_tools_are_added_to_the_top_levels():
    settings = Settings(tools={"a": {"kind": "read"}}, agents={"coder": {"tools": {"b": {"kind": "shell"}}}})
    assert set(settings.for_agent("coder").tools) == {"a", "b"}


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('kind = "shel"', "tools.box.kind"),
        ('command = "x"', "tools.box.kind"),
        ('kind = "shell"\ncomand = "x"', "Did you mean tools.box.command"),
        ('kind = "read"\ncommand = "x"', "a tool of kind 'read' has no 'command'"),
    ],
)
def test_a_bad_table_stops_start_up(tmp_path, table, cause):
    (tmp_path / "bad.toml").write_text(f"[tools.box]\n{table}\n")
    with pytest.raises(SettingsError, match=cause):
        load(config=tmp_path / "bad.toml")
