import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rotgauge.actions import parse_command


def runs(script):
    return [" ".join(action.words) for action in parse_command(script) if action.op == "run"]


def files(script):
    return [(a.op, a.path, a.text) for a in parse_command(script) if a.op != "run"]


@pytest.mark.parametrize(
    ("script", "commands"),
    [
        ("a 1 && b || c; d | e &\nf", ["a 1", "b", "c", "d", "e", "f"]),
        ("(a; { b; }) && echo $(c) `d` <(e)", ["a", "b", "c", "d", "e", "echo $(c) `d` <(e)"]),
        ("if a; then b; else c; fi; while d; do e; done; ! f", ["a", "b", "c", "d", "e", "f"]),
        ("for n in 1 2; do a $n; done", ["a 1", "a 2"]),
        ("bash -lc 'a && sh -ec \"b\"'", ["a", "b"]),
        ("bash <<EOF\na\nEOF", ["a"]),
        ("bash setup.sh", ["bash setup.sh"]),
        ("eval 'a 1'", ["a 1"]),
        ("echo 'pip install x' # pip install y", ["echo pip install x"]),
        ("cat <<'EOF'\npip install x\nEOF", ["cat"]),
        ("uv run pytest; npx jest; python -m pip list", ["uv run pytest", "npx jest", "python -m pip list"]),
        ("command -v pip; env; sudo", ["command -v pip", "env", "sudo"]),
        ("find . -exec chmod +x {} \\;", ["find . -exec chmod +x {} ;", "chmod +x {}"]),
        ("tool=pip; $tool install x", ["pip install x"]),
        ("$HOME/bin/tool x", ["$HOME/bin/tool x"]),
        ("git push >log --force", ["git push --force"]),
        ("a \\\n  b", ["a b"]),
        ("python - <<EOF 2>&1 | tail -3\nprint(1)\nEOF", ["python -", "tail -3"]),
        ("cat <<EOF; ls\nx\nEOF\necho $((1<<2))", ["cat", "ls", "echo $((1<<2))"]),
        ("", []),
    ],
)
def test_each_simple_command_is_run(script, commands):
    assert runs(script) == commands


def test_words_lose_their_quotes():
    (run,) = parse_command(r"""echo 'a b' "c \"d\" $E f" g\ h --i="ż" $'j\n' """)
    assert run.words == ("echo", "a b", 'c "d" $E f', "g h", "--i=ż", "j\n")


def test_wrappers_and_variables_are_set_apart():
    run = parse_command("export A=1; B=2 sudo -u root env C=3 timeout -k 5 60 nohup sh -c 'pip install x'")[-1]
    assert run.words == ("pip", "install", "x")
    assert (run.wrappers, run.variables) == (("sudo", "env", "timeout", "nohup"), ("A=1", "B=2", "C=3"))


def test_a_command_keeps_its_text_as_written():
    written = "cat > 'a b' <<'EOF'\nx\nEOF"
    assert [action.command for action in parse_command(f"ls && {written}")] == ["ls", written, written]


@pytest.mark.parametrize(
    ("script", "actions"),
    [
        ("make > a 2>&1 2>/dev/null >&2", [("create", "a", None)]),
        ("echo one two >> a; printf 'x\\n' > b", [("edit", "a", "one two"), ("create", "b", "x\n")]),
        ("echo $X > a; echo x 2> b; > c", [("create", "a", None), ("create", "b", None), ("create", "c", "")]),
        ("cat > a <<'EOF'\n# $x\nEOF", [("create", "a", "# $x")]),
        ("cat <<-EOF | sudo tee -a a > /dev/null\n\tx\n\tEOF", [("edit", "a", "x")]),
        ("cat > a <<A\n1\nA\ncat > b <<B\n2\nB", [("create", "a", "1"), ("create", "b", "2")]),
        ("tee a <<< x; sort < b", [("create", "a", "x"), ("read", "b", None)]),
        ("sed -i.bak 's/a/b/' a; sed -i '' -e s/a/b/ b", [("edit", "a", None), ("edit", "b", None)]),
        ("perl -pi -e 's/a/b/' a; perl run.pl b", [("edit", "a", None)]),
        ("sed -n '1,5p' a | head -n 3; nl -ba b", [("read", "a", None), ("read", "b", None)]),
        ("rm -rf -- -a b/; git rm --cached c", [("delete", "-a", None), ("delete", "b", None)]),
        ("git -C sub rm a", [("delete", "sub/a", None)]),
        ("mv a b; cp c/d e/", [("delete", "a", None), ("create", "b", None), ("create", "e/d", None)]),
        ("touch -r a b", [("create", "b", "")]),
        ("ls | xargs rm; find . -delete; rm $X/a", [("delete", None, None)] * 3),
        ("cd a && rm b; (cd c; rm ../d); rm e", [("delete", f"a/{name}", None) for name in "bde"]),
        ("cd $X && rm a /b", [("delete", None, None), ("delete", "/b", None)]),
        ('d=src; rm "$d/a" ${d}/b', [("delete", "src/a", None), ("delete", "src/b", None)]),
        ("apply_patch <<'E'\n*** Begin Patch\n*** Add File: a\n+x\n*** End Patch\nE", [("create", "a", "x")]),
        ("git apply <<E\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-x\n+y\nE", [("edit", "a", "y")]),
        ("git apply fix.diff", [("edit", None, None)]),
        ("grep -r x . && [ a > b ] && ls a", []),
    ],
)
def test_files(script, actions):
    assert files(script) == actions


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("git commit -m Title --message=Body", "Title\n\nBody"),
        ("git -c a=b commit -am'fix: x'", "fix: x"),
        ("git commit -F - <<EOF\nTitle\n\nBody\nEOF", "Title\n\nBody"),
        ('git commit -m "$(cat <<\'EOF\'\nIt\'s "done" :)\n\nBody\nEOF\n)"', 'It\'s "done" :)\n\nBody'),
        ("echo Title > m && git commit -F m", "Title"),
        ('git commit -m "Title\n\n  Body"', "Title\n\n  Body"),
        ("gh pr create --body Body -t Title", "Title\n\nBody"),
        ("git commit --amend --no-edit", None),
        ("git commit -F notes", None),
        ('git commit -m "Release $VERSION"', None),
        ('git commit --message="$(date)"', None),
        ("gh pr create --fill", None),
        ("gh pr edit 1 --body Body", None),
        ("git log -m", None),
    ],
)
def test_messages(script, message):
    assert parse_command(script)[-1].text == message


@pytest.mark.parametrize(
    "script",
    [
        "echo 'open",
        "if a; then",
        "cat <<EOF\nnever closed",
        "$PIP install x",
        'sh -c "$SCRIPT"',
        "echo " + "x" * 300_000,
        "a && " * 5000 + "b",
        "( " * 5000 + "a" + " )" * 5000,
        "a|" * 90_000,
        "sudo " * 5000 + "a",
        "echo " + "$(" * 5000 + "a" + ")" * 5000,
        "a=xxxxxxxx; " + "a=$a$a; " * 60,
        "for a in 1 2 3 4 5 6 7 8 9; do " * 12 + "b" + "; done" * 12,
        "cat <<A " * 3000 + "\nA\n",
    ],
    ids=lambda script: script[:20],
)
def test_what_cannot_be_read_is_unknown(script):
    assert [action.op for action in parse_command(script)] == ["unknown"]


PIECES = [
    *"'\"`(){}<>|&;\n\\ =$#-",
    "<<E",
    "\nE\n",
    "$(",
    "rm",
    "a",
    "sh -c ",
    "git commit -m",
    "cd",
    "mv",
    "ż",
    "\ud800",
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_gives_actions_in_plain_strings(script):
    for action in parse_command(script):
        assert bool(action.words) == (action.op == "run")
        assert all(type(text) is str for text in (*action.words, action.path or "", action.text or ""))


def test_threads_do_not_share_a_parser():
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(runs, [f"echo {n} {'x' * 2000} | wc" for n in range(40)]))
    assert found == [[f"echo {n} {'x' * 2000}", "wc"] for n in range(40)]


def test_tree_sitter_is_not_imported_until_it_is_needed():
    code = "import sys, rotgauge.actions; sys.exit('tree_sitter' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
