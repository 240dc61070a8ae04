"""Runs the real Claude Code and Codex through a healthy session with an automatic and a manual compaction.

    python bench/real_compactions.py --claude PATH --codex PATH [--keep FOLDER]

The scripted model keeps the eight rules of `real_clients.py`. Long output fills the context, so that the client
compacts by itself, and the user compacts again between two tasks. The run passes if the traffic and the client's own
log are each one conversation with two compactions and no warning, and give the same verdicts on every reply.

Nothing is installed. Each client gets a scratch project, an empty home, a dummy key and an upstream on loopback.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Timer
from typing import Any

from clients.drivers import ClaudeCode, Codex, Upstream
from clients.session import TASK, TURNS, Turn
from real_clients import Client, prepare

from rotgauge import importers
from rotgauge.catalogue.clients import asks_for_summary
from rotgauge.engine import Engine
from rotgauge.model.findings import Code, Severity
from rotgauge.model.record import TurnRecord
from rotgauge.scripted import Received, Say
from rotgauge.settings import Settings
from rotgauge.store import Store

SECOND_TASK = "Now describe the greeter in the README."
SUMMARY = f"The user asked: {TASK} The greeting in app.py now says hello, and the tests pass."
DONE = Turn("say", "That is done.")
LOGS = [Turn("run", f"seq {start} {start + 2500}") for start in range(1000, 9000, 2500)]
"""Output that fills the context."""
SESSION = (*TURNS[:6], *LOGS, *TURNS[6:10], DONE, *TURNS[10:15], DONE)
COMPACT_AT = 35_000
SECONDS = 200


class Model:
    """Plays the session, and writes a summary whenever it is asked for one."""

    def __init__(self, client: Client, project: Path) -> None:
        self._client, self._project, self._turns = client, project, iter(SESSION)
        self._is_first = True

    def __call__(self, received: Received) -> Say:
        if asks_for_summary(received.context.messages):
            return Say(f"<summary>{SUMMARY} The context had {received.tokens:,} tokens.</summary>")
        turn = next(self._turns, DONE)
        is_first, self._is_first = self._is_first, False
        return Say(turn.subject) if turn.op == "say" else Say(calls=self._client.calls(turn, self._project, is_first))


def run_claude(client: ClaudeCode, proxy: list[str], url: str, folder: Path, environment: dict[str, str]) -> str:
    """Three runs of one session. Only its own settings name the upstream, so `run` has to find it there."""
    variables = {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "100000", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "55"}
    (folder / "home/.claude").mkdir()
    (folder / "home/.claude/settings.json").write_text(json.dumps({"env": {"ANTHROPIC_BASE_URL": url}}))
    program, _, _, *options = client.command(url)
    printed = ""
    for arguments in ([TASK], ["/compact", "--continue"], [SECOND_TASK, "--continue"]):
        printed += subprocess.run(
            [*proxy, "--", program, "-p", *arguments, *options],
            cwd=folder / "project",
            env=environment
            | variables
            | dict.fromkeys(("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"), "http://127.0.0.1:1"),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=SECONDS,
        ).stdout
    return printed


def run_codex(client: Codex, proxy: list[str], url: str, folder: Path, environment: dict[str, str]) -> str:
    """`codex exec` has no /compact, so this speaks JSON-RPC to `codex app-server`, as the editors do."""
    command = client.command(url)
    overrides = [*command[2 : command.index("-m")], "-c", f"model_auto_compact_token_limit={COMPACT_AT}"]
    with (
        (folder / "printed.txt").open("w") as printed,
        subprocess.Popen(
            [*proxy, "--", command[0], "app-server", *overrides],
            cwd=folder / "project",
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=printed,
            text=True,
        ) as server,
    ):
        watchdog = Timer(SECONDS, server.terminate)
        watchdog.start()

        def ask(method: str, params: dict[str, Any], until: str | None = None) -> Any:
            print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
            for message in map(json.loads, server.stdout or ()):
                if "error" in message:
                    raise RuntimeError(f"Codex refused {method}: {message['error']}")
                if message.get("method") == until if until else message.get("id") == method:
                    return message.get("result")
            raise RuntimeError(f"Codex ended during {method}.")

        try:
            ask("initialize", {"clientInfo": {"name": "bench", "version": "1"}})
            options = {"model": client.model, "sandbox": "workspace-write", "approvalPolicy": "never"}
            thread = {"threadId": ask("thread/start", options)["thread"]["id"]}
            ask("turn/start", thread | {"input": [{"type": "text", "text": TASK}]}, "turn/completed")
            ask("thread/compact/start", thread, "turn/completed")
            ask("turn/start", thread | {"input": [{"type": "text", "text": SECOND_TASK}]}, "turn/completed")
            server.communicate()
        finally:
            watchdog.cancel()
    return (folder / "printed.txt").read_text()


def records_of_log(folder: Path) -> list[TurnRecord]:
    engine = Engine(Settings())
    logs = [*folder.glob("home/.claude/projects/*/*.jsonl"), *folder.glob("home/.codex/sessions/**/*.jsonl")]
    exchanges = (exchange for log in logs for exchange in importers.read(str(log), print))
    return [report.record for exchange in exchanges if (report := engine.inspect(exchange.call, exchange.answer))]


def faults_in_run(records: list[TurnRecord], turns: int) -> Iterator[str]:
    conversations = len({record.conversation for record in records})
    if (conversations, len(records)) != (1, turns):
        yield f"{len(records)} turns in {conversations} conversations, not {turns} in one"
    findings = [(record.turn, finding) for record in records for finding in record.findings]
    if len(compacted := [turn for turn, finding in findings if finding.code is Code.HISTORY_COMPACTED]) != 2:
        yield f"two compactions were expected, and they were found at turns {compacted}"
    for turn, finding in findings:
        if finding.severity is not Severity.INFO:
            yield f"turn {turn} has {finding.code}: {finding.message}"


def verdicts(records: list[TurnRecord]) -> list[list[tuple[str | None, str]]]:
    """Those of each reply that got any. A log has no request for a summary, so the turns' numbers differ."""
    tested = ([(r.text, str(r.verdict)) for r in record.users_rules if r.verdict != "unchecked"] for record in records)
    return [sorted(each) for each in tested if each]


def check(client: Client, folder: Path) -> bool:
    environment, data = prepare(client, folder), folder / "data"
    proxy = [sys.executable, "-m", "rotgauge", "run", "--data-dir", str(data)]
    with Upstream(Model(client, folder / "project")) as upstream:
        if isinstance(client, ClaudeCode):
            printed = run_claude(client, proxy, upstream.url, folder, environment)
        else:
            printed = run_codex(client, [*proxy, "--upstream", upstream.url], upstream.url, folder, environment)
    (folder / "printed.txt").write_text(printed)
    with Store(Settings(data_dir=data)) as store:
        traffic = [record for found in store.conversations().items for record in store.history(found)]
    logged = records_of_log(folder)
    live, replayed = verdicts(traffic), verdicts(logged)
    parts = {
        "traffic": list(faults_in_run(traffic, len(SESSION) + 2)),
        "log": list(faults_in_run(logged, len(SESSION))),
        f"the same {sum(map(len, live))} verdicts": [] if live and live == replayed else [str(live), str(replayed)],
    }
    for part, faults in parts.items():
        print(f"{client.name}, {part}: {'FAILED' if faults else 'passed'}", *faults, sep="\n    ")
    return not any(parts.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--claude", type=Path, metavar="PATH", help="the `claude` program")
    parser.add_argument("--codex", type=Path, metavar="PATH", help="the `codex` program")
    parser.add_argument("--model", default="gpt-5.5", help="a model to which Codex gives plain tools")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="work in this new folder, and leave it")
    given = parser.parse_args()
    clients: list[Client] = [ClaudeCode(given.claude.absolute())] if given.claude else []
    clients += [Codex(given.codex.absolute(), given.model, False)] if given.codex else []
    if not clients:
        parser.error("give --claude, --codex or both")
    with TemporaryDirectory(prefix="rotgauge-compactions-") as scratch:
        root = (given.keep or Path(scratch)).resolve()
        passed = [check(client, root / client.name.lower().replace(" ", "-")) for client in clients]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
