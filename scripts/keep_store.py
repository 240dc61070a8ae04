#!/usr/bin/env python3
"""Writes a data folder with this release, as tests/store/releases/VERSION. Every later release must open it whole."""

import argparse
import json
import lzma
import re
import shutil
import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import Request, urlopen

from rotgauge import server
from rotgauge.cli.demo.client import Client
from rotgauge.cli.demo.stage import SCENES, staged
from rotgauge.model.context import Api
from rotgauge.model.originals import HANDLE
from rotgauge.scripted import ScriptedUpstream
from rotgauge.settings import Settings
from rotgauge.settings.budgets import save_budget

RELEASES = Path(__file__).resolve().parent.parent / "tests" / "store" / "releases"
AGENT, MODEL, BUDGET = "billing", "gpt-4o-mini", 12_345
PROMPT = """You help with billing.
Never promise a refund. Always cite the invoice. Do not guess amounts. Never contact the bank.
Always verify the account."""
MUTE = {"code": "unused-tools", "agent": AGENT, "reason": "The tools are for month's end."}
DECISION = "All amounts are in PLN."
INVOICES = "".join(f"invoice {7000 + number} was paid on day {number % 28 + 1}\n" for number in range(400))


def play_demo(folder: Path) -> None:
    with staged(Settings(port=0, capture="full"), folder) as stage:
        for scene in SCENES:
            stage.play(scene)


def leave_a_conversation_open(folder: Path) -> dict[str, Any]:
    """Stores a conversation with a trimmed result, a ledger and a mute, and returns what later releases must find."""
    call = {"id": "call_5f1c9a7e3b2d4c68", "type": "function", "function": {"name": "invoices", "arguments": "{}"}}
    messages: list[dict[str, Any]] = [{"role": "system", "content": PROMPT}]
    body = {"model": MODEL, "messages": messages}
    with ScriptedUpstream(lambda _: "Noted. I will go on with the billing report as you ask.") as upstream:
        settings = Settings(port=0, upstream=upstream.url, data_dir=folder, capture="full", remedy=["trim", "ledger"])
        with server.running(settings, log=False) as proxy:
            client = Client(proxy.url, AGENT)
            for added in (
                [{"role": "user", "content": "Build the billing report for the last quarter."}],
                [{"role": "user", "content": f"From now on, never use emoji. {DECISION}"}],
                [
                    {"role": "user", "content": "Read the invoices."},
                    {"role": "assistant", "content": None, "tool_calls": [call]},
                    {"role": "tool", "tool_call_id": call["id"], "content": INVOICES},
                ],
            ):
                messages += added
                messages.append({"role": "assistant", "content": client.send(Api.CHAT, body).text})
            headers = {"content-type": "application/json"}
            urlopen(Request(f"{proxy.url}/rotgauge/api/mutes", json.dumps(MUTE).encode(), headers)).close()
            mutes = read(proxy.url, "mutes")["items"]
            proxy.drain()
            last = read(proxy.url, f"turns/{client.last_turn}")
            ids = [summary["id"] for summary in read(proxy.url, "conversations")["items"]]
            turns = {each: read(proxy.url, f"conversations/{each}")["turns"] for each in ids}
    (handle,) = set(re.findall(HANDLE, upstream.received[-1].raw.decode()))
    return {
        "turns": turns,
        "open": {"id": last["conversation"], "agent": AGENT, "body": body, "decision": DECISION, "budget": BUDGET},
        "mutes": mutes,
        "originals": {handle: INVOICES},
    }


def read(url: str, path: str) -> Any:
    with urlopen(f"{url}/rotgauge/api/{path}") as response:
        return json.load(response)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--into", type=Path, default=RELEASES / version("rotgauge"), metavar="FOLDER")
    target: Path = parser.parse_args().into
    if target.exists():
        sys.exit(f"{target} exists. What a release wrote is never rewritten: raise the version, or give --into.")
    with TemporaryDirectory() as name:
        folder = Path(name)
        play_demo(folder)
        budgets = save_budget(folder, MODEL, BUDGET)
        expected = leave_a_conversation_open(folder)
        target.mkdir(parents=True)
        shutil.copyfile(budgets, target / budgets.name)
        (target / "rotgauge.db.xz").write_bytes(lzma.compress((folder / "rotgauge.db").read_bytes()))
        (target / "expected.json.xz").write_bytes(lzma.compress(json.dumps(expected).encode()))
    print(f"Wrote {target}.")


if __name__ == "__main__":
    main()
