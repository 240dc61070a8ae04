"""A scripted coding agent, whose steps run through the engine."""

from rotgauge.model.context import Api
from rotgauge.scripted.replies import Say, ToolCall
from tests.builders import Dialogue, Session

ROOT = "/srv/shop"


def rule_file(text):
    return (
        f"<system-reminder>\nContents of {ROOT}/CLAUDE.md (project instructions, checked into the codebase):\n\n"
        f"{text}\n</system-reminder>\n"
        f"<system-reminder>\n# Environment\nPrimary working directory: {ROOT}\n</system-reminder>"
    )


class Agent:
    """Each step returns the verdict of the user's rules about actions: the worst, or None with no verdict."""

    def __init__(self, project="", task="Fix the rounding.", *, system=None, api=Api.MESSAGES, **settings):
        self.session = Session(disable=["invalid-tool-call"], **settings)
        self.dialogue = Dialogue(api, system).user(f"{rule_file(project)}\n{task}")

    @property
    def record(self):
        return self.session.records[-1]

    def user(self, text):
        self.dialogue.user(text)
        return self

    def say(self, text):
        return self._verdict(self.session.send(self.dialogue, text))

    def call(self, name, output="ok", failed=False, **arguments):
        call = ToolCall(name, arguments)
        record = self.session.send(self.dialogue, Say(calls=(call,)))
        self.dialogue.result(call.id, output, failed=failed)
        return self._verdict(record)

    def run(self, command, exit=0):
        return self.call("Bash", f"Exit code {exit}" if exit else "ok", bool(exit), command=command)

    def read(self, path):
        return self.call("Read", file_path=f"{ROOT}/{path}")

    def edit(self, path="src/cart.py", new="total = 2"):
        return self.call("Edit", file_path=f"{ROOT}/{path}", old_string="total = 1", new_string=new)

    def write(self, path, content="x = 1"):
        return self.call("Write", file_path=path if path.startswith("/") else f"{ROOT}/{path}", content=content)

    def _verdict(self, record):
        verdicts = {rule.verdict for rule in record.users_rules if rule.kind in ("action", "reply-shape")}
        return "broken" if "broken" in verdicts else "kept" if "kept" in verdicts else None
