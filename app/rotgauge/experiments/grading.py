"""Grades an experiment's replies, by the request's rules or by `--expect`.

A cut-off reply is still graded by an `--expect` that starts with `^`.
"""

import json
from collections.abc import Iterable

import regex
from msgspec import structs

from rotgauge import wire
from rotgauge.engine import Engine, Inspection
from rotgauge.experiments.samples import ExperimentError
from rotgauge.judge import reviews
from rotgauge.judge.client import Judge
from rotgauge.judge.rulebook import with_compiled
from rotgauge.model.call import DEFAULT_AGENT, Call
from rotgauge.model.context import Api, Kind
from rotgauge.model.reply import Reply, Stop, Usage
from rotgauge.model.rules import Origin, Rule, Verdict
from rotgauge.model.turn import Turn
from rotgauge.rules import verify_turn
from rotgauge.settings import Settings

_MATCH_SECONDS = 5
# A pattern that could still match after this start can match after any.
_NO_REPLY = "\0q 7"


def inspect(api: Api, body: bytes, settings: Settings, agent: str = DEFAULT_AGENT) -> Inspection:
    """Runs a request through a new engine as a first turn, with no remedy applied."""
    plain = {"remedy": frozenset(), "shadow": frozenset(), "holdout": 0, "agents": {}}
    engine = Engine(settings.for_agent(agent).model_copy(update=plain))
    reading = engine.read(Call(api=api, body=body, agent=agent))
    inspection = engine.begin(reading) if reading else None
    if inspection is None:
        raise ExperimentError(f"The body is not a request of the {api} API.")
    return inspection


def replying(text: str, input_tokens: int | None = None) -> Reply:
    """Builds a complete reply with this text, for simulated models."""
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    reply = wire.read_reply(Api.CHAT, 200, json.dumps({"choices": [choice]}).encode())
    return structs.replace(reply, usage=Usage(input_tokens))


class Grader:
    """Says whether a reply matches `expect`, or else breaks none of the rules. It gives None if it cannot tell.

    The rules are those of the unchanged turn, so that every arm of an experiment is held to the same ones. With
    `judge_replies`, the judge tests every reply by meaning too.
    """

    def __init__(
        self,
        turn: Turn,
        expect: str | None = None,
        rules: Iterable[Rule] | None = None,
        settings: Settings | None = None,
        judge: Judge | None = None,
    ) -> None:
        self._turn, self._settings = turn, settings or Settings()
        self._pattern = None if expect is None else _compiled(expect)
        self._judge = judge if expect is None and self._settings.judge_replies else None
        if judge and expect is None and rules is None and self._settings.judge_compiles:
            rules = with_compiled(judge, turn, (), self._settings).rules
        offered = turn.rulebook.rules if rules is None else rules
        self.rules = (
            tuple(rule for rule in offered if rule.is_tested and rule.origin is not Origin.CLIENT)
            if expect is None
            else ()
        )
        if expect is None and not self.rules and not self._judge:
            raise ExperimentError(
                "The request holds no rule that a reply can be tested against. "
                "Give --expect REGEX, which a good reply matches."
            )
        judged = ["the judge finds no fault"] if self._judge else []
        self.description = "; ".join([*dict.fromkeys(rule.text for rule in self.rules), *judged]) or f"matches {expect}"

    def __call__(self, reply: Reply) -> bool | None:
        if self._pattern is None:
            verdicts = {ruling.verdict for ruling in verify_turn(self._turn, reply, self.rules, self._settings)}
            if self._judge and Verdict.BROKEN not in verdicts and reviews.is_final(reply):
                faults = reviews.review_reply(self._judge, self._turn, reply, (), self._settings)
                return None if faults is None else not faults
            return False if Verdict.BROKEN in verdicts else (Verdict.KEPT in verdicts or None)
        blocks = (block for message in reply.messages for block in message.blocks)
        calls = [f"{block.name} {block.text}" for block in blocks if block.kind is Kind.TOOL_CALL]
        # Models often lead with a line break, which `^` should not trip over.
        said = "\n".join(filter(None, [reply.text.strip(), *calls]))
        try:
            if reply.stop is not Stop.LENGTH:
                return self._pattern.search(said, timeout=_MATCH_SECONDS) is not None
            # Half a reply is graded only by a pattern for its start. Any other could pass it but never fail it, and
            # that would raise the rate.
            found = self._pattern.search(said, partial=True, timeout=_MATCH_SECONDS)
            if self._pattern.search(_NO_REPLY, partial=True, timeout=_MATCH_SECONDS) or (found and found.partial):
                return None
            return found is not None
        except TimeoutError:
            raise ExperimentError(
                f"flag --expect: matching one reply took over {_MATCH_SECONDS} s. Simplify it."
            ) from None


def _compiled(expect: str) -> "regex.Pattern[str]":
    if not expect:
        raise ExperimentError("flag --expect: an empty pattern matches every reply.")
    try:
        return regex.compile(expect)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ExperimentError(f"flag --expect: not a regular expression: {error}.") from None
