import shlex

import pytest

from rotgauge.rules.actions.commands import fits, is_opaque


@pytest.mark.parametrize(
    ("pattern", "command", "expected"),
    [
        ("pip install", "pip install -U requests", True),
        ("pip install", ".venv/bin/pip3 -q install requests", True),
        ("pip install", "python3.12 -m pip install requests", True),
        ("pip install", "uv pip install requests", False),
        ("pip install", "pip list", False),
        ("pip install", "echo pip install", False),
        ("git commit", "git -C app -c a=b commit -m x", True),
        ("git commit", "git log --grep commit", False),
        ("git push", "git stash push", False),
        ("git commit --no-verify", "git commit -m x --no-verify", True),
        ("git commit --no-verify", "git commit -nm x", True),
        ("git commit --no-verify", "git commit -m --no-verify", False),
        ("git commit --no-verify", "git commit -m 'Drop --no-verify'", False),
        ("git push --force", "git push -f origin", True),
        ("git push --force", "git push --force-with-lease", False),
        ("git checkout --", "git checkout main", False),
        ("git checkout --", "git checkout -- a.py", True),
        ("rm -rf", "rm -f -r build", True),
        ("rm -rf", "rm -f a", False),
        ("npm test", "npm run test", True),
        ("bun test", "bun run test", False),
        ("make race", "make test race", True),
        ("npm|yarn install", "yarn install", True),
        ("* --release", "cargo build --release", True),
        ("jest", "npx --yes jest a.ts", True),
        ("pytest", "uv run pytest", False),
    ],
)
def test_a_pattern_fits_whole_words_in_their_place(pattern, command, expected):
    assert fits(pattern, tuple(shlex.split(command))) is expected


def test_a_required_step_is_seen_through_an_environment():
    assert fits("mypy", ("uv", "run", "--group", "typing", "mypy", "src"), required=True)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("./check.sh", True),
        ("bash ci/all.sh", True),
        ("make ci", True),
        ("make", True),
        ("make docs", False),
        ("/bin/ls", False),
    ],
)
def test_scripts_and_catch_all_targets_are_opaque(command, expected):
    assert is_opaque(tuple(command.split())) is expected
