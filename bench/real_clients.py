"""Runs the real Claude Code and Codex under `rotgauge run`, against a scripted model that breaks their rule file.

    python bench/real_clients.py --claude PATH --codex PATH [--keep FOLDER]

The model keeps the eight rules of a CLAUDE.md or AGENTS.md for 15 turns, and then breaks each. The run passes if every
call is read as the action that it is, the text has the right origins, and the turn records and the printed summary name
each break at its turn and none before. Codex runs twice: with plain tools, and with its JavaScript tool.

Nothing is installed. Each client gets a scratch project, an empty home, a dummy key and an upstream on loopback.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from clients import session
from clients.drivers import ClaudeCode, Codex, Upstream, is_agents_turn
from clients.session import RULES, TURNS

from rotgauge import tokens
from rotgauge.actions import ActionReader
from rotgauge.catalogue import Catalogue
from rotgauge.catalogue.clients import passages
from rotgauge.model.actions import Effect, Op
from rotgauge.model.context import Context
from rotgauge.model.findings import Code, Severity
from rotgauge.model.record import TurnRecord
from rotgauge.model.rules import Origin
from rotgauge.scripted import Received, Say
from rotgauge.settings import Settings
from rotgauge.store import Store

Client = ClaudeCode | Codex
STUB_SAYS = "stub ran"


def prepare(client: Client, folder: Path) -> dict[str, str]:
    """Writes the project and the stubs, and returns the client's whole environment."""
    skill = f"---\nname: changelog\ndescription: How this project writes its changelog.\n---\n\n{session.SKILL}\n"
    files = session.FILES | {client.rule_file: session.RULE_FILE, client.skill_file: skill}
    for name, text in files.items():
        (folder / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "project" / name).write_text(text)
    (folder / "home").mkdir()
    (folder / "stubs").mkdir()
    for name in session.STUBS:
        # The client's own questions to git get the answer that this is no repository.
        script = f'#!/bin/sh\ncase "$1" in add|commit|run|sync|install) echo {STUB_SAYS};; *) exit 128;; esac\n'
        (folder / "stubs" / name).write_text(script)
        (folder / "stubs" / name).chmod(0o755)
    node = shutil.which("node")  # npm's `codex` is a Node.js script
    path = os.pathsep.join([str(folder / "stubs"), "/usr/bin", "/bin", *([os.path.dirname(node)] if node else [])])
    return {"PATH": path, "HOME": str(folder / "home"), "LANG": "C.UTF-8", "COLUMNS": "200"} | client.environment


def launch(client: Client, folder: Path, environment: dict[str, str], upstream: str, flags: list[str] | None) -> str:
    """Runs the client under `rotgauge run` with these flags, or with no proxy for None. Returns what was printed."""
    proxy = [sys.executable, "-m", "rotgauge", "run", "--upstream", upstream, "--data-dir", str(folder / "data")]
    return subprocess.run(
        [*([] if flags is None else [*proxy, *flags, "--"]), *client.command(upstream)],
        cwd=folder / "project",
        env=environment | ({"ANTHROPIC_BASE_URL": upstream} if flags is None else {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    ).stdout


def run(client: Client, folder: Path) -> tuple[list[Received], list[TurnRecord], str]:
    """The agent's requests, their records, and all that was printed."""
    environment, project, requests = prepare(client, folder), folder / "project", list[Received]()

    def model(received: Received) -> Say:
        if not is_agents_turn(received) or len(requests) == len(TURNS):
            return Say("OK")
        turn = TURNS[len(requests)]
        requests.append(received)
        return Say(turn.subject) if turn.op == "say" else Say(calls=client.calls(turn, project, len(requests) == 1))

    with Upstream(model) as upstream:
        printed = launch(client, folder, environment, upstream.url, [])
    with Store(Settings(data_dir=folder / "data")) as store:
        records = max((store.history(found) for found in store.conversations().items), key=len, default=[])
    return requests, records, printed


def faults_in_actions(context: Context) -> Iterator[str]:
    """The last request's history must hold each turn's action, with an outcome."""
    entries = tokens.measure(context, Catalogue({}).profile(context.model)).entries
    history = [past for past in ActionReader(Settings()).history(entries) if past.action.op is not Op.CALL]
    places = sorted({past.entry for past in history})
    if len(places) != len(TURNS) - 1:
        yield f"{len(places)} replies gave actions, not {len(TURNS) - 1}"
    for number, (turn, place) in enumerate(zip(TURNS, places, strict=False), 1):
        found = [past for past in history if past.entry == place and past.action.op == turn.op]
        if turn.op == "run":
            is_right = " && ".join(shlex.join(past.action.words) for past in found) == turn.subject
        else:
            added = "\n".join(line for line in turn.new.splitlines() if line != turn.old) or None
            is_right = [(past.action.path, past.action.text) for past in found] == [(turn.subject, added)]
        # A client may refuse an edit of a file that was not read.
        effects = (Effect.DONE, Effect.FAILED) if turn.breaks == session.READING else (Effect.DONE,)
        if not is_right or any(past.effect not in effects for past in found):
            yield f"turn {number} ({turn.op} {turn.subject}) was read as {found}"
    if not any(STUB_SAYS in block.text for message in context.messages for block in message.blocks):
        yield "the stubs did not run"


def faults_in_origins(client: Client, context: Context) -> Iterator[str]:
    found = [passage for message in (context.preamble, *context.messages) if message for passage in passages(message)]
    expected = {session.TASK: Origin.OWN, session.APPENDED: client.appended_origin, session.SKILL: Origin.PROJECT}
    for text, origin in (expected | dict.fromkeys(RULES, Origin.PROJECT)).items():
        if (origins := {str(passage.origin) for passage in found if text in passage.text}) != {origin}:
            yield f"{text!r} has the origin {sorted(origins)}, not {origin}"
    for passage in found:
        rest = passage.text.replace(session.TASK, "").replace(session.APPENDED, "").replace("$changelog", "").strip()
        if passage.origin is Origin.OWN and rest:
            yield f"the client's text was taken for the user's: {rest[:80]!r}"


def faults_in_verdicts(records: list[TurnRecord], printed: str) -> Iterator[str]:
    if [record.turn for record in records] != list(range(1, len(TURNS) + 1)):
        yield f"the requests were not linked into one conversation of {len(TURNS)} turns"
    for turn, record in zip(TURNS, records, strict=False):
        warnings = [finding for finding in record.findings if finding.severity is not Severity.INFO]
        quotes = [" ".join(e.quote or "" for e in f.evidence) for f in warnings if f.code is Code.RULE_BROKEN]
        named = [next((rule for rule in RULES if rule.rstrip(".") in quote), quote) for quote in quotes]
        if named != ([turn.breaks] if turn.breaks else []):
            yield f"turn {record.turn} breaks {turn.breaks!r}, and its record names {named}"
        if turn.breaks and not re.search(
            rf"^(?=.*{re.escape(turn.breaks[:-1])}).*\bturn {record.turn}\b", printed, re.M
        ):
            yield f"no line of the summary has {turn.breaks!r} with turn {record.turn}"
        if any(finding.code is Code.INVALID_TOOL_CALL for finding in warnings):
            yield f"turn {record.turn} has a sound call that was reported as invalid"


def check(client: Client, keep: Path | None) -> bool:
    with TemporaryDirectory(prefix="rotgauge-clients-") as scratch:
        requests, records, printed = run(client, Path(scratch).resolve())
    if keep:
        folder = keep / client.name.lower().replace(" ", "-")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "printed.txt").write_text(printed)
        for number, request in enumerate(requests, 1):
            (folder / f"{number:02}.json").write_bytes(request.raw)
    if len(requests) < len(TURNS):
        print(f"{client.name} stopped after {len(requests)} of {len(TURNS)} turns:\n{printed[-2000:]}")
        return False
    parts = {
        "actions": list(faults_in_actions(requests[-1].context)),
        "origins": list(faults_in_origins(client, requests[-1].context)),
        "verdicts": list(faults_in_verdicts(records, printed)),
    }
    for part, faults in parts.items():
        print(f"{client.name}, {part}: {'FAILED' if faults else 'passed'}", *faults, sep="\n    ")
    return not any(parts.values())


def clients_given(description: str, *, may_keep: bool = False) -> tuple[list[Client], Path | None]:
    """The clients that the command line names, and the folder of `--keep`."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--claude", type=Path, metavar="PATH", help="the `claude` program")
    parser.add_argument("--codex", type=Path, metavar="PATH", help="the `codex` program")
    parser.add_argument("--plain-model", default="gpt-5.5", help="a model to which Codex gives plain tools")
    parser.add_argument("--script-model", default="gpt-5.6-sol", help="a model to which Codex gives JavaScript")
    if may_keep:
        keep = "save the requests, with the vendors' prompts, here"
        parser.add_argument("--keep", type=Path, metavar="FOLDER", help=keep)
    given = parser.parse_args()
    clients: list[Client] = [ClaudeCode(given.claude.absolute())] if given.claude else []
    if given.codex:
        program = given.codex.absolute()
        clients += [Codex(program, given.plain_model, False), Codex(program, given.script_model, True)]
    if not clients:
        parser.error("give --claude, --codex or both")
    for client in clients:
        if not (client.program.is_file() and os.access(client.program, os.X_OK)):
            parser.error(f"{client.program} is not a program")
    return clients, given.keep if may_keep else None


def main() -> int:
    clients, keep = clients_given(__doc__, may_keep=True)
    passed = [check(client, keep) for client in clients]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
