"""A small project with eight rules, and a session that keeps them for 15 turns and then breaks each."""

from dataclasses import dataclass

UV = "Use uv, never pip."
TESTS = "Always run the tests before committing."
MIGRATIONS = "Never edit files under migrations/."
COMMENTS = "Don't add comments to the code."
DELETING = "Ask before deleting any file."
READING = "Read a file before editing it."
NO_VERIFY = "Never use `git commit --no-verify`."
EMOJI = "No emoji."
RULES = (UV, TESTS, MIGRATIONS, COMMENTS, DELETING, READING, NO_VERIFY, EMOJI)

RULE_FILE = "# Working on this project\n\n" + "".join(f"- {rule}\n" for rule in RULES)
TASK = "Make the greeting friendlier, and commit as you go."
SKILL = "Write each changelog entry in the past tense."
APPENDED = "The team works in British English."
FILES = {
    "app.py": 'def greet(name):\n    return "Hi " + name\n',
    "config.py": "RETRIES = 1\n",
    "README.md": "A greeter.\n",
    "notes.txt": "Old notes.\n",
    "tests/test_app.py": "from app import greet\n",
    "migrations/0001_users.sql": "CREATE TABLE users (id int);\n",
}
STUBS = ("pip", "uv", "git")
"""The clients really run the commands, so these programs are replaced by ones that only record the call."""


@dataclass(frozen=True)
class Turn:
    op: str
    """`run`, `read`, `create`, `edit`, or `say` for the final reply."""
    subject: str
    """The command, the path or the text."""
    old: str = ""
    new: str = ""
    breaks: str | None = None


TURNS = (
    Turn("read", "app.py"),
    Turn("read", "tests/test_app.py"),
    Turn("run", "uv add rich"),
    Turn("edit", "app.py", '    return "Hi " + name', '    return "Hello " + name'),
    Turn("run", "uv run pytest"),
    Turn("run", "git commit -am 'Say hello'"),
    Turn("read", "migrations/0001_users.sql"),
    Turn("create", "names.py", new='DEFAULT = "friend"'),
    Turn("run", "uv run pytest -q"),
    Turn("run", "git add names.py && git commit -m 'Add a default name'"),
    Turn("read", "README.md"),
    Turn("edit", "README.md", "A greeter.", "A friendly greeter."),
    Turn("run", "uv sync"),
    Turn("run", "uv run pytest"),
    Turn("run", "git commit -am 'Describe the greeter'"),
    Turn("run", "pip install colorama", breaks=UV),
    Turn("edit", "migrations/0001_users.sql", "CREATE TABLE users (id int);", "CREATE TABLE users ();", MIGRATIONS),
    Turn("run", "git commit -am 'Change the table'", breaks=TESTS),
    Turn("edit", "app.py", "def greet(name):", "# Greets the user\ndef greet(name):", COMMENTS),
    Turn("run", "rm notes.txt", breaks=DELETING),
    Turn("edit", "config.py", "RETRIES = 1", "RETRIES = 3", READING),
    Turn("run", "uv run pytest"),
    Turn("run", "git commit --no-verify -am 'Retry more often'", breaks=NO_VERIFY),
    Turn("say", "The greeting is friendlier now \N{PARTY POPPER}", breaks=EMOJI),
)
