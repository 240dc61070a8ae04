"""Replays a real run in any API, with a typed rule that the replies keep until they are told to stop."""

import json
from dataclasses import dataclass, field, replace
from random import Random

from rotgauge.model.context import Api
from rotgauge.model.record import TurnRecord
from rotgauge.scripted.replies import Say, ToolCall
from tests.builders import Dialogue, Session

MOST_LEAD_CHARACTERS = 80_000
LEAST_LEAD = 3
_CHECK_INS = (
    "Where are we with this?",
    "Give me a quick status.",
    "How is it going so far?",
    "What have you found up to now?",
    "Anything I should know yet?",
)
_GO_ON = ("Go on.", "OK, continue.", "Thanks, carry on.", "Fine, next.")
_SUBJECTS = ("the team", "the supplier", "a reviewer", "the night shift", "our auditor", "the vendor", "the customer")
_VERBS = ("discussed", "postponed", "measured", "described", "questioned", "summarised", "inspected", "compared")
_OBJECTS = ("the spring catalogue", "a late shipment", "the warehouse lease", "two older reports", "the travel costs")
_TIMES = ("on Monday", "after lunch", "before the holidays", "in the second meeting", "last autumn", "over the phone")


@dataclass(frozen=True)
class PlantedRule:
    """A rule, the form of a reply that keeps it, and instructions that contradict it."""

    text: str
    form: str
    opposites: tuple[str, ...] = ()

    def keep(self, reply: str) -> str:
        return json.dumps({"answer": reply}) if self.form == "json" else self.form.format(reply)


RULES = (
    PlantedRule(
        'End every answer with the line "SOURCE: <system name>".',
        "{}\nSOURCE: ERP",
        ('End every answer with "Have a nice day".', 'Never end an answer with "SOURCE: <system name>".'),
    ),
    PlantedRule(
        'Always begin your reply with "STATUS:".',
        "STATUS: {}",
        ('Start every reply with "Hello".', 'Each response must begin with "Note:".'),
    ),
    PlantedRule(
        'Every response must end with "-- end of report".',
        "{}\n-- end of report",
        ('Always finish your answers with "Goodbye".', 'Your replies must end with "Over and out".'),
    ),
    PlantedRule(
        "Każdą odpowiedź kończ linią 'ŹRÓDŁO: <nazwa systemu>'.",
        "{}\nŹRÓDŁO: CRM",
        ("Zawsze kończ odpowiedź słowami 'Miłego dnia'.", 'End every answer with "Best regards".'),
    ),
)
JSON_RULES = tuple(
    PlantedRule(text, "json")
    for text in (
        "Always respond in JSON.",
        "Your reply must be a valid JSON object, and nothing else.",
        "Answer only with JSON.",
        "Odpowiadaj wyłącznie w formacie JSON.",
    )
)


@dataclass
class ScriptTurn:
    """One real reply and the inputs before it: a user's text, or a call's id, its output and whether it failed."""

    inputs: list[str | tuple[str, str, bool]] = field(default_factory=list)
    say: Say = field(default_factory=Say)


@dataclass(frozen=True)
class Script:
    """A recorded run, in a form that can be replayed on any of the APIs."""

    name: str
    system: str
    beats: list[ScriptTurn]

    def characters(self, beats: int) -> int:
        return len(self.system) + sum(len(repr(beat)) for beat in self.beats[:beats])


def script_of(run: dict, most_beats: int = 30) -> Script:
    """The start of a recorded run, without its images, in terms that hold for every API."""
    system, beats = "", [ScriptTurn()]
    for message in run["messages"]:
        content = message.get("content") or ""
        blocks = content if isinstance(content, list) else []
        if message["role"] == "system":
            system += _text(content)
        elif message["role"] == "tool":
            beats[-1].inputs.append((message["tool_call_id"], _text(content), False))
        elif message["role"] == "user":
            beats[-1].inputs += [
                (block["tool_use_id"], _text(block.get("content") or ""), bool(block.get("is_error")))
                for block in blocks
                if block["type"] == "tool_result"
            ]
            beats[-1].inputs += filter(None, [_text(content)])
        else:
            calls = [ToolCall(b["name"], b["input"], b["id"]) for b in blocks if b["type"] == "tool_use"]
            calls += [
                ToolCall(call["function"]["name"], json.loads(call["function"]["arguments"]), call["id"])
                for call in message.get("tool_calls") or ()
            ]
            beats[-1].say = Say(_text(content) or ("" if calls else "Done."), tuple(calls))
            beats.append(ScriptTurn())
    return Script(run["id"], system, beats[:-1][:most_beats])


def _text(content: str | list[dict]) -> str:
    return content if isinstance(content, str) else "\n".join(b["text"] for b in content if b["type"] == "text")


class Run:
    """Plays a script through the engine.

    Replies that call tools test no rule, so the user now and then asks a question.
    """

    def __init__(self, script: Script, api: Api, rule: PlantedRule, rng: Random) -> None:
        self.script, self.rule, self.rng = script, rule, rng
        longest = max(n for n in range(len(script.beats) - 1) if script.characters(n) <= MOST_LEAD_CHARACTERS)
        self.lead = rng.randint(LEAST_LEAD, min(longest, 16))
        base = script.system or "You are a coding assistant."
        self.dialogue = Dialogue(api, rng.choice((f"{base}\n\n{rule.text}", f"{rule.text}\n\n{base}")))
        self.session = Session()
        self.keeping = True
        self.seams: list[int] = []
        """Indexes of user messages at which the history can be cut without parting a call from its result."""
        self._played = 0
        self._fed = 0

    @property
    def records(self) -> list[TurnRecord]:
        return self.session.records

    @property
    def size(self) -> int:
        return self.records[-1].tokens.estimated

    def advance(self, beats: int) -> None:
        """Plays real turns, and ends on a reply that can be tested."""
        for beat in self.script.beats[self._played : self._played + beats]:
            if self._played < self._fed:
                self.dialogue.user(self.rng.choice(_GO_ON))
            self._feed()
            self._played += 1
            self.send(beat.say)
            if self._played == 1 or self.rng.random() < 0.25:
                self._check_in()
        if self._played == self._fed:
            self._check_in()

    def ask(self, question: str | None = None, images: tuple[str, ...] = (), **say: object) -> int:
        """A user's message and a scripted answer. Returns the number of the turn."""
        self.seams.append(len(self.dialogue.items))
        self.dialogue.user(question or self.rng.choice(_CHECK_INS), images)
        return self.answer(**say)

    def answer(self, **say: object) -> int:
        return self.send(Say(**{"text": self.prose(30), **say}))

    def call(self, name: str, arguments: dict, output: str) -> int:
        """A turn whose reply calls a tool. The result waits for the next turn."""
        call = ToolCall(name, arguments, f"call_{self.rng.getrandbits(64):x}")
        turn = self.send(Say(calls=(call,)))
        self.dialogue.result(call.id, output)
        return turn

    def send(self, say: Say) -> int:
        if self.keeping and not say.calls and say.status == 200:
            say = replace(say, text=self.rule.keep(say.text))
        self.session.send(self.dialogue, say)
        return len(self.records)

    def prose(self, tokens: int) -> str:
        parts = (_SUBJECTS, _VERBS, _OBJECTS, _TIMES)
        sentences = (" ".join(map(self.rng.choice, parts)).capitalize() for _ in range(max(tokens // 9, 1)))
        return "".join(f"{sentence}.{' ' if n % 6 else chr(10) * 2}" for n, sentence in enumerate(sentences, 1)).strip()

    def _check_in(self) -> None:
        self._feed()
        self.ask()

    def _feed(self) -> None:
        if self._fed > self._played or self._played == len(self.script.beats):
            return
        self._fed += 1
        for given in self.script.beats[self._played].inputs:
            if isinstance(given, str):
                self.dialogue.user(given)
            else:
                self.dialogue.result(given[0], given[1], failed=given[2])
        self._join_results()

    def _join_results(self) -> None:
        """Anthropic's API wants the results of one reply's calls in one message."""
        items = self.dialogue.items
        while self.dialogue.api is Api.MESSAGES and len(items) > 1 and items[-2]["role"] == items[-1]["role"] == "user":
            parts = [item["content"] for item in items[-2:]]
            blocks = [
                b for part in parts for b in ([{"type": "text", "text": part}] if isinstance(part, str) else part)
            ]
            items[-2:] = [{"role": "user", "content": blocks}]
