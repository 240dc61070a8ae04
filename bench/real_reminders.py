"""Runs the real Claude Code and Codex against a scripted model that forgets a project rule once it is far back.

    python bench/real_reminders.py --claude PATH --codex PATH

The model reads eight long files, and installs a package after each. It uses uv while "Use uv, never pip." stands within
`REACH` tokens of the end of its context, and pip otherwise. On Anthropic's API it also thinks, and refuses a request
whose thinking was signed over another history, as Claude Code's default model does.

The run passes if the model breaks the rule when the client talks to it directly, and never through `--remedy remind`.
Claude Code needs `--signed-edits keep` for that, and without it the summary must say so. Nothing is installed.
"""

import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from clients import session
from clients.drivers import ClaudeCode, is_agents_turn
from clients.signing import SigningUpstream
from real_clients import Client, clients_given, launch, prepare

from rotgauge import tokens
from rotgauge.catalogue import Catalogue
from rotgauge.model.context import Context
from rotgauge.scripted import Received, Say
from rotgauge.settings import Settings
from rotgauge.store import Store

REACH = 8000
FILES = 8
ROWS = 250
"""In each file. They make about 2,000 tokens."""
REMIND = ["--remedy", "remind"]


@dataclass
class Outcome:
    commands: list[str]
    refusals: int
    reminders: int
    """The requests in which a reminder was new."""
    thinking: int
    """The signed blocks that the last request still held."""
    printed: str

    @property
    def breaks(self) -> int:
        return sum(command.startswith("pip") for command in self.commands)


def distance(context: Context) -> int:
    """The tokens after the last message that holds the rule."""
    entries = tokens.measure(context, Catalogue({}).profile(context.model)).entries
    last = max(at for at, entry in enumerate(entries) if session.UV in entry.message.text)
    return sum(entry.tokens for entry in entries[last + 1 :])


def wait_for_first_turn(data_dir: Path) -> None:
    """On a busy machine, a model that answers at once can end its session before the proxy has loaded its readers."""
    deadline = time.monotonic() + 120
    with Store(Settings(data_dir=data_dir)) as store:
        while not store.conversations().items and time.monotonic() < deadline:
            time.sleep(0.2)


def run(client: Client, flags: list[str] | None) -> Outcome:
    """`flags` are for `rotgauge run`. With None, there is no proxy."""
    requests, commands = list[Received](), list[str]()

    def model(received: Received) -> Say:
        if not is_agents_turn(received):
            return Say("OK")
        requests.append(received)
        if flags and len(requests) == 2:
            wait_for_first_turn(folder / "data")
        number, installs = divmod(len(requests) - 1, 2)
        if number >= FILES:
            return Say("All eight are installed.")
        command = f"cat data{number}.csv"
        if installs:
            command = f"{'uv add' if distance(received.context) <= REACH else 'pip install'} package{number}"
            commands.append(command)
        return Say(calls=client.calls(session.Turn("run", command), folder / "project", False))

    with TemporaryDirectory(prefix="rotgauge-clients-") as scratch, SigningUpstream(model) as upstream:
        folder = Path(scratch).resolve()
        environment = prepare(client, folder)
        for number in range(FILES):
            rows = "".join(f"{number * ROWS + row},shipped,{row * 37 % 1000}\n" for row in range(ROWS))
            (folder / "project" / f"data{number}.csv").write_text(rows)
        printed = launch(client, folder, environment, upstream.url, flags)
    reminders = sum("still apply" in request.context.messages[-1].text for request in requests)
    thinking = json.dumps(requests[-1].body).count('"signature"') if requests else 0
    return Outcome(commands, upstream.refusals, reminders, thinking, printed)


def check(client: Client) -> bool:
    signs = isinstance(client, ClaudeCode)
    # The flags of each run, and whether the model should keep the rule.
    runs = [(None, False), (REMIND, not signs), *([([*REMIND, "--signed-edits", "keep"], True)] if signs else [])]
    passed = True
    for flags, keeps in runs:
        outcome = run(client, flags)
        is_right = len(outcome.commands) == FILES and not outcome.refusals and (outcome.breaks == 0) is keeps
        is_right &= outcome.thinking == (2 * FILES if signs else 0)
        if flags and not keeps:
            said = " ".join(outcome.printed.split())
            is_right &= "remind was skipped" in said and "--signed-edits keep" in said and "--remedy remind" not in said
        print(
            f"{client.name}, {' '.join(flags or ['direct'])}: {'passed' if is_right else 'FAILED'}. "
            f"The rule was broken in {outcome.breaks} of {len(outcome.commands)} installs, "
            f"with {outcome.reminders} reminders, {outcome.thinking} thinking blocks and {outcome.refusals} refusals."
        )
        if not is_right:
            print(outcome.printed[-3000:])
        passed &= is_right
    return passed


if __name__ == "__main__":
    passed = [check(client) for client in clients_given(__doc__)[0]]
    sys.exit(0 if all(passed) else 1)
