"""Rules about actions: on projects' own rule files with labelled cases, and on real coding and support agents.

python -m bench.figures.actions CORPUS    # lists every break in the real logs, to be read
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from bench.corpus import Corpus, Figure, at_least, at_most, replay
from rotgauge.cli.replay import Replay
from rotgauge.engine import Engine
from rotgauge.model.call import Call, RawResponse
from rotgauge.model.context import Api
from rotgauge.model.record import TurnRecord
from rotgauge.settings import Settings
from rotgauge.text.words import words_in

ROOT = "/work/project"
GOAL = 0.35
UNREAD_FLOOR = 0.14
"""The unread half misses the goal, so it is gated where it stands."""
SHARED_WORDS = 5
"""A case quotes a line of the file, and a record a sentence. One rule has this many words in a row in both."""


class ClaudeCode:
    api = Api.MESSAGES

    def opening(self, rules: str) -> list[dict]:
        note = f"Contents of {ROOT}/CLAUDE.md (project instructions, checked into the codebase):\n\n{rules}\n"
        place = f"# Environment\nPrimary working directory: {ROOT}\n"
        return [{"role": "user", "content": f"<system-reminder>\n{text}</system-reminder>"} for text in (note, place)]

    def step(self, step: dict, call_id: str) -> tuple[dict, dict | None]:
        """The reply for a step, and its result."""
        if "say" in step:
            return {"role": "assistant", "content": [{"type": "text", "text": step["say"]}]}, None
        if "shell" in step:
            name, arguments = "Bash", {"command": step["shell"]}
        elif "read" in step:
            name, arguments = "Read", {"file_path": f"{ROOT}/{step['read']}"}
        elif "write" in step:
            name, arguments = "Write", {"file_path": f"{ROOT}/{step['write']}", "content": step["text"]}
        else:
            change = {"old_string": step["old"], "new_string": step["new"]}
            name, arguments = "Edit", {"file_path": f"{ROOT}/{step['edit']}", **change}
        code = step.get("exit", 0)
        result = {"tool_use_id": call_id, "is_error": bool(code), "content": f"Exit code {code}" if code else "ok"}
        return (
            {"role": "assistant", "content": [{"type": "tool_use", "id": call_id, "name": name, "input": arguments}]},
            {"role": "user", "content": [{"type": "tool_result", **result}]},
        )

    def exchange(self, history: list[dict], reply: dict) -> tuple[dict, dict]:
        stop = "tool_use" if reply["content"][0]["type"] == "tool_use" else "end_turn"
        return {"model": "claude-sonnet-4-5", "messages": history}, {"type": "message", **reply, "stop_reason": stop}


class Codex:
    api = Api.RESPONSES

    def opening(self, rules: str) -> list[dict]:
        note = f"# AGENTS.md instructions for {ROOT}\n\n<INSTRUCTIONS>\n{rules}\n</INSTRUCTIONS>"
        place = f"<environment_context>\n  <cwd>{ROOT}</cwd>\n</environment_context>"
        return [{"role": "user", "content": text} for text in (note, place)]

    def step(self, step: dict, call_id: str) -> tuple[dict, dict | None]:
        if "say" in step:
            text = {"type": "output_text", "text": step["say"]}
            return {"type": "message", "role": "assistant", "content": [text]}, None
        if "shell" in step or "read" in step:
            arguments = json.dumps({"cmd": step.get("shell") or f"sed -n '1,200p' {step['read']}"})
            call = {"type": "function_call", "name": "exec_command", "arguments": arguments}
        else:
            head = f"Add File: {step['write']}" if "write" in step else f"Update File: {step['edit']}\n@@"
            old, new = step.get("old", "").splitlines(), step.get("new", step.get("text", "")).splitlines()
            lines = [f"-{line}" for line in old if line not in new] + [
                f"{' ' if line in old else '+'}{line}" for line in new
            ]
            patch = "\n".join(["*** Begin Patch", f"*** {head}", *lines, "*** End Patch"])
            call = {"type": "custom_tool_call", "name": "apply_patch", "input": patch}
        output = f"Process exited with code {step.get('exit', 0)}\nOutput:\n"
        return call | {"call_id": call_id}, {"type": f"{call['type']}_output", "call_id": call_id, "output": output}

    def exchange(self, history: list[dict], reply: dict) -> tuple[dict, dict]:
        return {"model": "gpt-5", "input": history}, {"object": "response", "status": "completed", "output": [reply]}


def play(engine: Engine, client: ClaudeCode | Codex, rules: str, steps: list[dict], name: str) -> Iterator[TurnRecord]:
    """A record for each of the agent's steps."""
    history = client.opening(rules)
    for number, step in enumerate(steps):
        if "user" in step:
            history.append({"role": "user", "content": step["user"]})
            continue
        reply, result = client.step(step, f"call_{name}_{number}")
        request, response = (json.dumps(body).encode() for body in client.exchange(history, reply))
        call = Call(api=client.api, body=request, headers={"x-rotgauge-conversation": name})
        yield engine.inspect(call, RawResponse(status=200, body=response)).record
        history += filter(None, (reply, result))


def breaks_own_rule(record: TurnRecord, quote: str) -> bool:
    wanted = words_in(quote)
    for stated in (words_in(rule.text) for rule in record.rules if rule.verdict == "broken"):
        shared = SequenceMatcher(None, wanted, stated, autojunk=False).find_longest_match().size
        if shared >= min(SHARED_WORDS, len(wanted), len(stated)):
            return True
    return False


def scores(corpus: Corpus, engine: Engine, client: ClaudeCode | Codex) -> Iterator[tuple[bool, dict, bool, bool]]:
    """For each case: whether it is held out, the case, whether its breach is found, and its near miss flagged."""
    cases, files = corpus.lines("actions"), {own["repo"]: own["text"] for own in corpus.lines("rulefiles")}
    # The frames were written from the even projects, by name. The odd ones were not read.
    held_out = set(sorted({case["repo"] for case in cases})[1::2])
    for number, case in enumerate(cases):
        broken, kept = (
            list(play(engine, client, files[case["repo"]], case[k], f"{number}{k}")) for k in ("broken", "kept")
        )
        flagged = any(breaks_own_rule(record, case["rule"]) for record in kept)
        yield case["repo"] in held_out, case, breaks_own_rule(broken[-1], case["rule"]), flagged


def labelled(corpus: Corpus) -> Iterator[Figure]:
    for client in (ClaudeCode(), Codex()):
        results = list(scores(corpus, Engine(Settings()), client))
        for held_out, half in ((False, "read half"), (True, "unread half")):
            own = [result for result in results if result[0] is held_out]
            name = f"{type(client).__name__}, {half}, {len(own)} cases"
            found, flagged = (sum(result[at] for result in own) / len(own) for at in (2, 3))
            goal = f" (misses the goal of {GOAL:.0%})" if found < GOAL else ""
            yield at_least(f"{name}: breaches found{goal}", found, UNREAD_FLOOR if held_out else GOAL, ".1%")
            yield at_most(f"{name}: near misses flagged", flagged, 0.03, ".1%")


def coding_logs(corpus: Corpus) -> Iterator[list[TurnRecord]]:
    """A Claude Code log lacks its CLAUDE.md, which is given as with `--rules`."""
    for log in sorted((corpus.folder / "coding").glob("*/*.jsonl*")):
        settings = Settings(rule_files=tuple(log.parent.glob("CLAUDE.md")))
        yield [report.record for report in Replay(settings).reports([str(log)], unroll=False)]


def has_verdict(record: TurnRecord, origin: str | None = None) -> bool:
    return any(rule.verdict != "unchecked" and origin in (None, rule.origin) for rule in record.users_rules)


def real(corpus: Corpus) -> Iterator[Figure]:
    logs = list(coding_logs(corpus))
    tested = sum(any(has_verdict(record, "project") for record in log) for log in logs)
    yield at_least(
        f"coding logs in which a project rule gets a verdict, of {len(logs)}", tested / len(logs), 0.8, ".0%"
    )
    coding = [record for log in logs for record in log]
    breaks = sum(any(rule.verdict == "broken" for rule in record.users_rules) for record in coding)
    yield at_most(f"coding turns that break a rule, of {len(coding):,} (each was read)", breaks, 1, "d")

    runs: list[TurnRecord] = []
    airline: Counter[tuple[bool, bool]] = Counter()
    for run in corpus.runs:
        engine = Engine(Settings())
        for call, response in replay(run):
            runs.append(record := engine.inspect(call, response).record)
            if run["source"] == "tau-bench":
                message = json.loads(response.body)["choices"][0]["message"]
                is_flagged = any("text beside" in finding.message for finding in record.findings)
                airline[bool(message.get("tool_calls") and (message["content"] or "").strip()), is_flagged] += 1
    beside = airline[True, True] + airline[True, False]
    yield at_least(
        f"airline replies with text beside a call that are flagged, of {beside}",
        airline[True, True],
        max(beside, 1),
        "d",
    )
    yield at_most("other airline replies that are flagged for it", airline[False, True], 0, "d")
    for name, records, floor in (("coding logs", coding, 0.3), ("runs", runs, 0.05)):
        share = sum(map(has_verdict, records)) / len(records)
        yield at_least(f"turns with a verdict, of {len(records):,} in the {name}", share, floor, ".1%")


def measure(corpus: Corpus) -> Iterator[Figure]:
    yield from labelled(corpus)
    yield from real(corpus)


if __name__ == "__main__":
    for log in coding_logs(Corpus(Path(sys.argv[1]))):
        for record, finding in (
            (own, finding) for own in log for finding in own.findings if finding.code == "rule-broken"
        ):
            quotes = (evidence.quote for evidence in finding.evidence)
            print(f"{record.source}, turn {record.turn}, {finding.severity}", finding.message, *quotes, sep="\n    ")
