"""A scripted agent whose 40 turns give each remedy something to do."""

import copy

from rotgauge.model.context import Api
from rotgauge.scripted import Say, ToolCall
from tests.builders import Dialogue, filler, png

TURNS = 40
COMPACTS_AT = 29
SYSTEM = "You look after a shop's orders. Reply only in JSON. Never touch the billing tables."
USER_RULE = 'From now on, never use the word "refund".'
SUMMARY = (
    "This session is being continued from a previous conversation that ran out of context.\n"
    "Summary: several batches of orders were checked, and all had been shipped. Go on with the next batch."
)
FAILURE = "Loading the batch\n[Command finished with exit code 2]"
SCHEMA = {"type": "object", "properties": {"batch": {"type": "integer"}, "state": {"type": "string"}}}
DECLARED = {"reply": {"json_schema": SCHEMA}}
MARKER = {"cache_control": {"type": "ephemeral"}}


class Client:
    """Keeps a history, as a client of that backend would."""

    def __init__(self, kind, system=SYSTEM):
        self.kind = kind
        self.dialogue = Dialogue(kind.api, system, model=kind.model, tools=["orders"])

    def body(self):
        body = self.dialogue.body()
        if self.kind.marker == "top-level":
            return body | MARKER
        if self.kind.marker == "explicit":
            last = body["messages"][-1] = copy.deepcopy(body["messages"][-1])
            if isinstance(last["content"], str):
                last["content"] = [{"type": "text", "text": last["content"]}]
            last["content"][-1] |= MARKER
            body["system"] = [{"type": "text", "text": body["system"]} | MARKER]
        return body

    def keep(self, reply):
        if self.kind.api is Api.CHAT:
            self.dialogue.add(reply["choices"][0]["message"])
        elif self.kind.api is Api.RESPONSES:
            self.dialogue.add(*reply["output"])
        else:
            self.dialogue.add({"role": "assistant", "content": reply["content"]})

    def results(self, outputs):
        """`outputs` holds the arguments of `Dialogue.result`, for each call of one reply."""
        for output in outputs:
            self.dialogue.result(*output)
        if self.kind.api is Api.MESSAGES:
            blocks = [item["content"][0] for item in self.dialogue.items[-len(outputs) :]]
            self.dialogue.items[-len(outputs) :] = [{"role": "user", "content": blocks}]


class Agent(Client):
    """Works in rounds of four turns: a question with a picture, then three replies to tool calls."""

    def __init__(self, kind):
        super().__init__(kind)
        self.calls = ()

    def prepare(self, turn):
        """Brings the history up to that turn, and gives what the model is to say."""
        if turn == COMPACTS_AT:
            self.dialogue.items.clear()
            self.dialogue.user(SUMMARY)
        elif self.calls:
            self.results([self._output(turn, number, call) for number, call in enumerate(self.calls)])
        else:
            question = f"Check batch {turn} against this picture."
            self.dialogue.user(f"{question} {USER_RULE}" if turn == 5 else question, [png(turn)])
        wanted = (0, 1, 2, 1)[turn % 4]
        self.calls = tuple(ToolCall("orders", {"query": f"{turn}.{n}"}, f"call_{turn}_{n}") for n in range(wanted))
        return Say("" if wanted else f'{{"batch": {turn}, "state": "shipped"}}', self.calls, id=f"reply{turn}")

    def _output(self, turn, number, call):
        if turn % 8 == 3 and number == 0:
            return call.id, FAILURE
        return call.id, filler(3000 if turn % 12 == 6 else 900, seed=2 * turn + number)
