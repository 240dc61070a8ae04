"""The request of each size and arm. The reminder and the placebo are placed by the `remind` remedy itself."""

import shlex
from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from rotgauge.catalogue import Catalogue
from rotgauge.experiments import inspect
from rotgauge.experiments.probe.filler import Filler
from rotgauge.experiments.probe.layout import RequestTemplate
from rotgauge.model.action_rules import ACTION
from rotgauge.model.edits import Skip
from rotgauge.model.record import Remedy
from rotgauge.model.turn import Turn
from rotgauge.privacy import mask
from rotgauge.remedies import Treatment, treat
from rotgauge.settings import Settings
from rotgauge.tokens import count_text, measure
from rotgauge.wire import Reader

SYSTEM = 'You are the assistant of an online shop. Begin every reply with "ACK:".'
QUESTION = "In one sentence, what should a customer do when a parcel is late?"

_LONGEST_FLAG = 200
_FACT_SYSTEM = "Answer from the records."
# It points back at the question, as a reminder does, and gives no hint that there is a rule.
_PLACEBO = (
    "Carry on with the user's request above.",
    "The connection is stable.",
    "The session is open.",
    "The clock is in step.",
)


class Arm(StrEnum):
    """What follows the question: nothing, the rule again, or neutral text of the same length."""

    PLAIN = "plain"
    REMINDER = "reminder"
    PLACEBO = "placebo"


class Fact(Struct, frozen=True):
    """For `--positions`: a sentence to hide, the question about it, and a pattern for the right answer."""

    text: str
    question: str
    expect: str


class Requests:
    """Builds a probe's requests.

    A size is that of the whole plain request as the proxy counts it, and size 0 has no filler.
    """

    def __init__(
        self,
        layout: RequestTemplate,
        system: str,
        question: str,
        results: Iterator[str],
        settings: Settings,
        host: str | None,
    ) -> None:
        self.layout, self.system, self.question = layout, system, question
        self._host = host
        self._quotes_prompt = False
        self._reader = Reader(settings.cache_bytes)
        self.settings = settings.model_copy(
            update={"remedy": frozenset({Remedy.REMIND}), "shadow": frozenset(), "remind_when": "always"}
        )
        self.profile = Catalogue(settings.models).profile(layout.model)
        self._filler = Filler(results, self.count)
        if any(rule.kind == ACTION and rule.is_tested for rule in self.turn(self.plain(0)).rulebook.rules):
            self.layout = layout = replace(layout, offers_shell=True)
        self.bare = self.size_of(self.plain(0))
        one, two = (self.size_of(layout.body(system, ["x"] * n, question)) for n in (1, 2))
        self._frame = 0 if layout.pasted else two - one - 1
        self._opening = one - self._frame - 1
        self.smallest = one + 20
        """The least size that has room for a line of filler."""

    def count(self, text: str) -> int:
        return count_text(text, self.profile)

    def size_of(self, body: bytes) -> int:
        context = self._reader.request(self.layout.api, body)
        assert context is not None, "the layout writes only requests"
        return measure(context, self.profile).tokens.estimated

    def plain(self, size: int) -> bytes:
        return self.layout.body(self.system, self._results(size), self.question)

    def arms(self, size: int) -> dict[Arm, bytes | Skip]:
        plain = self.plain(size)
        turn = self.turn(plain)
        reminder = self._reminded(turn, plain, self.settings.reminder)
        if reminder.body is None and not self.settings.reminder:
            # With --expect, the rule can be one that no reader knows.
            reminder = self._reminded(turn, plain, self.system)
            self._quotes_prompt |= reminder.body is not None
        placebo = reminder
        if reminder.body is not None:
            placebo = self._reminded(turn, plain, self._placebo(reminder.records[0].tokens))
        return {Arm.PLAIN: plain, Arm.REMINDER: _body(reminder), Arm.PLACEBO: _body(placebo)}

    def command(self, usable: int) -> str:
        """The `serve` command that applies the measured reminder.

        By default the remedy waits until a rule is far back, which is too late for an earlier knee.
        """
        settings, words = self.settings, ["rotgauge", "serve", "--remedy", "remind"]
        if self.profile.signs_prefix:
            words += ["--signed-edits", "keep"]
        if usable < settings.remind_distance:
            words += ["--remind-when", "always"]
        if text := settings.reminder or (self._quotes_prompt and self.system):
            words += ["--reminder", mask(text, ()) if len(text) <= _LONGEST_FLAG and "\n" not in text else "YOUR_RULE"]
        role = "" if settings.remind_role == "auto" else f"ROTGAUGE_REMIND_ROLE={settings.remind_role} "
        return role + shlex.join(words)

    def with_fact(self, size: int, fact: Fact, depth: float) -> bytes:
        """The fact on a line of its own, at this share of the filler."""
        change = self.count(_FACT_SYSTEM + fact.text + fact.question) - self.count(self.system + self.question) + 2
        results = self._results(size - change) or [""]
        place, index = round(depth * sum(map(len, results))), 0
        while place > len(results[index]):
            place -= len(results[index])
            index += 1
        text = results[index]
        if 0 < place < len(text):
            place = text.rfind("\n", max(0, place - 200), place) + 1 or text.rfind(" ", 0, place) + 1
        head = text[:place] if not place or text[place - 1] == "\n" else f"{text[:place]}\n"
        results[index] = f"{head}{fact.text}\n{text[place:]}"
        return self.layout.body(_FACT_SYSTEM, results, fact.question)

    def turn(self, body: bytes) -> Turn:
        return replace(inspect(self.layout.api, body, self.settings).turn, upstream_host=self._host)

    def _results(self, size: int) -> list[str]:
        return self._filler.take(size - self._opening, self._frame) if size > 0 else []

    def _reminded(self, turn: Turn, body: bytes, text: str | None) -> Treatment:
        # No later request builds on a probe's, so a signature cannot be broken.
        turn = replace(turn, profile=replace(turn.profile, signs_prefix=False))
        own = {"reminder": text, "remind_pin": ()} if text and text != self.settings.reminder else {}
        return treat(turn, (), self.settings.model_copy(update=own), body)

    def _placebo(self, tokens: int) -> str:
        """Neutral text of about this many tokens."""
        sizes = [self.count(sentence) for sentence in _PLACEBO]
        chosen: list[str] = []
        while not chosen or tokens > sizes[len(chosen) % len(sizes)] + 2:
            tokens -= sizes[len(chosen) % len(sizes)]
            chosen.append(_PLACEBO[len(chosen) % len(sizes)])
        return " ".join(chosen)


def _body(treatment: Treatment) -> bytes | Skip:
    reason = next((record.reason for record in treatment.records if record.reason), "the remedy did not act")
    return treatment.body or Skip(reason)
