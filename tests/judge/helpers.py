"""A scripted judge, as an endpoint or as a real program."""

import json
import shlex
import sys
from contextlib import contextmanager

from rotgauge.engine import Engine
from rotgauge.judge.client import Judge
from rotgauge.judge.prompts import instructions_for
from rotgauge.model.ports import InstructionText
from rotgauge.model.rules import Layer
from rotgauge.scripted import ScriptedUpstream
from rotgauge.settings import Settings
from tests.builders import Session

FIRST, SECOND = "Refunds are **final** once issued.", "Customers can undo a refund."
PASSAGES = [InstructionText(Layer.SYSTEM, f"You work at a shop. {FIRST}\n{SECOND}")]
TASKS = ("rules", "conflicts", "reply", "summary")

GENERATED = "The schema in gen/ comes out of a generator."
GENERATED_RULE = {
    "quote": GENERATED,
    "check": {"never": {"op": ["create", "edit"], "path": "gen/**"}},
    "breaks": [{"edit": "gen/a.go", "text": "x"}],
    "keeps": [{"edit": "api/a.proto", "text": "x"}],
}


def pair(first=FIRST, second=SECOND):
    return json.dumps({"conflicts": [{"first": first, "second": second}]})


def task_of(received):
    system = received.body.get("system") or received.body["messages"][0]["content"]
    return next(task for task in TASKS if system == instructions_for(task))


def answering(**items):
    """A script that lists these items for each task, and nothing for the others."""
    return lambda received: json.dumps(items.get(task_of(received), []))


class Judged(Session):
    """An engine with a judge that it waits for, and a clock that the test sets."""

    def __init__(self, url=None, answers=None, **settings):
        super().__init__()
        self.now, self.faults, self.calls = 0, [], []
        self.settings = Settings(**({"judge_url": url, "judge_model": "judge"} if url else {}), **settings)
        self.judge = Judge(
            self.settings,
            lambda *fault: self.faults.append(fault),
            wait=True,
            store=answers,
            on_call=lambda *call: self.calls.append(call),
            clock=lambda: self.now,
        )
        self.engine = Engine(self.settings, judge=self.judge)

    def findings(self, dialogue, **call):
        return self.engine.inspect(dialogue.call(**call)).record.findings

    def rulebook(self, dialogue):
        return self.engine.begin(self.engine.read(dialogue.call())).turn.rulebook

    def asked(self, task):
        """The material of each prompt for this task that reached the model."""
        return [own.body["messages"][-1]["content"] for own in self.model.received if task_of(own) == task]


@contextmanager
def judged(script, **settings):
    with ScriptedUpstream(script) as model:
        driver = Judged(model.url, **settings)
        driver.model = model
        yield driver


def program(folder, source):
    """The command line of a judge that is written in Python. Its source has `prompt`, `json`, `os` and `sys`."""
    path = folder / "judge.py"
    path.write_text(f"import json, os, sys\nprompt = sys.stdin.buffer.read().decode()\n{source}\n")
    return shlex.join([sys.executable, "-IS", str(path)])
