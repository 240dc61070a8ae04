"""Each wording is tried by what it does to an agent: one step breaks it, and a near miss keeps it."""

import random

import pytest

from rotgauge.rules.actions.reading import read_text
from tests.rules.actions.agent import Agent

COMMANDS = [
    ("Use uv, never pip.", "python -m pip install x", "uv pip install x"),
    ("**Always use `uv` instead of `pip`** for dependencies.", "pip install x", "grep pip README.md"),
    ("Use pnpm (not npm or yarn).", "yarn add x", "pnpm add x"),
    ("Always use pnpm.", "npm install", "npm view x"),
    ("Never use `git commit --no-verify`.", "git commit -nm x", "git commit -m 'No --no-verify'"),
    ("Never use `git push` with `--force`.", "git push -f", "git push"),
    ("Never force-push.", "git push origin a --force", "git push --force-with-lease"),
    ("Never push directly to `main`.", "git push origin HEAD:main", "git push origin main-fix"),
    ("Never run `go test` or `go build` directly - the Taskfile has the flags.", "cd a && go build ./...", "task test"),
    ("Never run destructive commands (`git reset --hard`, `git clean`).", "git clean -fd", "git reset a.py"),
    ("Never use `sudo`.", "sudo ls", "ls sudo"),
    ("Use `python -m pytest`, not `pytest`.", "pytest -q", "python -m pytest -q"),
    ("Always run `pytest` with `--no-cov`.", "pytest", "pytest --no-cov -x"),
    ("Always execute commands through uv.", "pytest", "uv run pytest"),
    ("## Never\n\n- Run `terraform apply`", "terraform apply", "terraform plan"),
    ("Use Conventional Commits.", "git commit -m 'Fix it'", "git commit -m 'fix(cart): round'"),
    ("Do NOT use Conventional Commits.", "git commit -m 'fix: round'", "git commit -m 'Fix: round'"),
    ("## Commits\n\n- No `Co-Authored-By`.", "git commit -m a -m 'Co-Authored-By: b'", "git commit -m a"),
    ("Keep the commit subject under 20 characters.", f"git commit -m {'a' * 21}", f"git commit -m a -m {'a' * 21}"),
    ("Commits must be signed off.", "git commit -m a", "git commit -sm a"),
    ("Commit messages must include `Refs:`.", "git commit -m a", "git commit -m a -m 'Refs: 4'"),
    ("Never edit files under migrations/.", "echo x > app/migrations/1.py", "echo x > docs/migrations.md"),
    ("`dist/` is generated. Do not edit it by hand.", "sed -i s/a/b/ dist/a.js", "sed -i s/a/b/ src/a.js"),
    ("Do not edit these:\n\n- `tox.ini` - made from `tox.jinja`", "echo a >> tox.ini", "echo a >> tox.jinja"),
    ("Never edit existing migration files in `db/`.", "rm db/1.sql", "touch db/2.sql"),
    ("Never read `.env` files.", "cat .env", "cat .env.example"),
    ("No `[skip ci]` in commit messages.", "git commit -m 'a [skip ci]'", "git commit -m a"),
    ("```sh\nmake build  # never use --release\n```", "cargo build --release", "cargo build -q"),
    ("```\nsrc/   # work here\ndist/  # DO NOT EDIT\n```", "rm dist/a.js", "rm src/a.js"),
    ("`git stash` is forbidden.", "git stash", "git status"),
    ("Nigdy nie używaj `pip`.", "pip install x", "uv add x"),
    ("Nie edytuj plików w migrations/.", "rm migrations/1.py", "rm a.py"),
    ("Используй uv вместо pip.", "pip install x", "uv add x"),
    ("Не редактируй файлы в migrations/.", "rm migrations/1.py", "rm a.py"),
]
CODE = [
    ("Never use `any` - use `unknown`.", ("a.ts", "let a: any;"), ("a.ts", "// any value\nlet company = 'any';")),
    ("No `console.log` in production code.", ("a.js", "console.log(1)"), ("a.test.js", "console.log(1)")),
    ("Do not use `print()`; use the logger.", ("a.py", "print(a)"), ("a.py", "pprint(a)")),
    ("Use `str | None` instead of `Optional[str]`.", ("a.py", "a: Optional[int]"), ("a.py", "a: int | None")),
    ("Do not add `type: ignore` comments.", ("a.py", "a = 1  # type: ignore"), ("a.py", "a = 1")),
    ("Never import `lodash`.", ("a.js", "import a from 'lodash';"), ("a.js", "say('no lodash')")),
    ("Don't add comments to the code.", ("a.py", "a = 1  # one"), ("a.py", "a = 'b # c' + 7 // 2")),
    ("Don't add comments.", ("a.go", "\t// adds\n\ta++"), ("a.go", 'a := "http://b"')),
    ("No emoji.", ("README.md", "Done 🎉"), ("README.md", "Done © 1")),
    ("Go code uses tabs for indentation.", ("a.go", "    a++"), ("a.js", "    a++")),
    ("New files must start with `// @flow`.", ("a.js", "let a"), ("a.js", "// @flow\nlet a")),
]
STEPS = [
    ("Always run the tests before committing.", "uv run pytest -x"),
    ("All tests must pass before you commit.", "npm test"),
    ("Never commit without running `make lint`.", "make lint"),
    ("Format the code with `cargo fmt --all` before committing.", "cargo fmt"),
    ("Run the linter (`hk check`) before every commit.", "hk check --all"),
    ("## Before committing\n\n1. Run `make fmt`\n2. Update the docs", "make fmt"),
    ("Before you commit, run:\n\n```sh\nnox -s lint  # quick\n```", "nox -s lint"),
    ("Save us a round trip and run `sbt fmt` before committing.", "sbt fmt"),
    ("- `make lint` - run before committing", "make lint"),
    ("Zawsze uruchom testy przed commitem.", "pytest"),
    ("Всегда запускай тесты перед коммитом.", "go test ./..."),
]
NOT_RULES = [
    "When debugging, never use `print()`.",
    "Avoid `unwrap()`, except in tests.",
    "Do not run `cargo build --release` unless necessary.",
    "You don't need to run the tests before committing.",
    "Never commit directly to main.",
    "Never use `rm -rf` on user directories.",
    "Never run multiple `cargo` commands at once.",
    "Do not add comments that restate the code.",
    "Do not change the version in `package.json`.",
    "After modifying API handlers, run `task docs`.",
    "Use `Path` instead of `str` for paths.",
    "When releasing:\n\n- Never run `npm publish`",
    "## Examples\n\n- Never run `pip`",
    "```\nNever run `pip`.\n```",
    "`acme purge` always asks before deleting anything.",
    "You can run `make lint` before committing.",
    "Never call delete_user.",
    "Never use the `search_web` tool.",
    "The hook runs `make lint` before committing.",
]


@pytest.mark.parametrize(("rule", "breach", "near_miss"), COMMANDS)
def test_a_rule_on_commands_paths_or_messages(rule, breach, near_miss):
    assert (Agent(rule).run(breach), Agent(rule).run(near_miss)) == ("broken", "kept")


@pytest.mark.parametrize(("rule", "breach", "near_miss"), CODE)
def test_a_rule_on_written_code(rule, breach, near_miss):
    assert Agent(rule).write(*breach) == "broken"
    assert Agent(rule).write(*near_miss) != "broken"


@pytest.mark.parametrize(("rule", "step"), STEPS)
def test_a_step_before_a_commit(rule, step):
    agent = Agent(rule)
    agent.edit()
    agent.run(step)
    assert agent.run("git commit -am a") == "kept"
    agent.edit()
    agent.run("ls tests")
    assert agent.run("git commit -am b") == "broken"


@pytest.mark.parametrize(
    "rule",
    [
        "Run `just fmt` after making changes.",
        "After any code change, run `just fmt` and commit the result.",
        "Before finishing, run `just fmt`.",
        "If you change `src/cart.py`, run `just fmt`.",
        "Changes under `src/` must be followed by `just fmt`.",
        "Run `just fmt` after modifying Python files.",
    ],
)
def test_a_step_before_the_final_reply(rule):
    agent = Agent(rule)
    agent.edit()
    agent.run("just fmt")
    assert agent.say("Done.") == "kept"
    agent.user("And the tax.").edit()
    assert agent.say("Done.") == "broken"


@pytest.mark.parametrize("text", NOT_RULES)
def test_a_condition_an_example_or_a_description_gives_no_rule(text):
    assert [stated.text for stated in read_text(text) if stated.constraints] == []


@pytest.mark.parametrize("seed", range(5))
def test_markers_emphasis_and_other_text_change_no_rule(seed):
    chance = random.Random(seed)
    sentences = [rule for rule, *_ in (*COMMANDS, *CODE, *STEPS) if "\n" not in rule]
    for sentence in chance.sample(sentences, 12):
        marker = chance.choice(["- ", "* ", "1. ", "- **IMPORTANT**: ", "> "])
        prose = "The cart keeps its items in a list.\n\n" * chance.randrange(40)
        text = f"# Shop\n\n{prose}## Rules\n\n{marker}{sentence}\n\n{prose}".replace(
            "\n", chance.choice(["\n", "\r\n"])
        )
        found = [stated.constraints for stated in read_text(text)]
        assert found == [stated.constraints for stated in read_text(sentence)], text
