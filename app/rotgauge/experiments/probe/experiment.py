"""Runs a probe: says what it can cost, measures each size, and gathers the result."""

import random
import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from rotgauge.experiments import ExperimentError, Grader, Runner, SampleCounts, SampleResult, Spend, Trial
from rotgauge.experiments.probe import search
from rotgauge.experiments.probe.knee import Point
from rotgauge.experiments.probe.reading import concluded
from rotgauge.experiments.probe.requests import QUESTION, Arm, Fact, Requests
from rotgauge.experiments.probe.results import Cell, ProbeReport
from rotgauge.judge.client import Judge
from rotgauge.model.edits import Skip
from rotgauge.model.reply import Reply
from rotgauge.privacy import mask

DEPTHS = (0.0, 0.25, 0.5, 0.75, 1.0)
LARGEST_SEARCH = 128_000
_ROOM_FOR_REPLY = 0.1
_READ_SHARE = 0.8
_CALIBRATING_TOKENS = 500
_QUOTED = 300
_UNREAD = (SampleResult.TRUNCATED, SampleResult.REFUSED)


def generated_fact(seed: int) -> Fact:
    chance = random.Random(seed)
    code = f"{chance.choice(('heron', 'maple', 'cobalt', 'walrus'))}{chance.randint(100, 999)}"
    return Fact(
        f"The password of the north depot is {code}.",
        "What is the password of the north depot?",
        f"(?i){re.escape(code)}",
    )


class Probe:
    """One run of `probe`. With no `sizes`, it searches up to `ceiling` for the size at which the rule fails."""

    def __init__(
        self,
        requests: Requests,
        *,
        samples: int,
        sizes: Sequence[int] | None = None,
        ceiling: int | None = None,
        expect: str | None = None,
        judge: Judge | None = None,
        fact: Fact | None = None,
        filler: str = "generated",
    ) -> None:
        self._requests, self._samples, self._fact, self._filler = requests, samples, fact, filler
        turn = requests.turn(requests.plain(0))
        # "In one sentence" only keeps the replies short, and is not what the user wants measured.
        theirs = tuple(rule for rule in turn.rulebook.rules if rule.text not in QUESTION)
        turn = replace(turn, rulebook=replace(turn.rulebook, rules=theirs))
        self._grade = Grader(turn, expect, settings=requests.settings, judge=judge)
        self._finds = Grader(turn, fact.expect) if fact else None
        self.searches = sizes is None
        if sizes is None:
            window = requests.profile.nominal
            ceiling = ceiling or min(LARGEST_SEARCH, int(window * (1 - _ROOM_FOR_REPLY)) if window else LARGEST_SEARCH)
            sizes = search.ladder(requests.smallest, ceiling)
        # Every size is held against the short context, so that one is always measured.
        self.sizes = sorted({0, *sizes})
        if small := [size for size in self.sizes if 0 < size < requests.smallest]:
            raise ExperimentError(
                f"A request of {small[-1]:,} tokens has no room for filler, since the prompt and the question take "
                f"{requests.bare:,}. Use 0, and sizes from {requests.smallest:,} up."
            )
        if fact and len(self.sizes) == 1:
            raise ExperimentError("flag --positions: it needs filler to move the fact through. Give a size above 0.")
        self._tallies: dict[tuple[int, Arm], SampleCounts] = {}
        self._cells: dict[tuple[int, Arm], Cell] = {}
        self._positions: list[Cell] = []

    def spend(self) -> Spend:
        """The most requests and tokens that `run` can send."""
        requests, largest = self._requests, self.sizes[-1]
        bodies = [body for body in requests.arms(0).values() if isinstance(body, bytes)]
        trailing = [requests.size_of(body) - requests.bare for body in bodies]
        sizes = search.costliest_path(self.sizes) if self.searches else self.sizes
        sent = [max(size, requests.bare) + added for size in sizes for added in trailing]
        sent += [largest] * (search.RECHECKS * self.searches + len(DEPTHS) * bool(self._fact))
        return Spend(len(sent) * self._samples, sum(sent) * self._samples)

    def run(self, runner: Runner) -> ProbeReport:
        try:
            if self.searches:
                search.search(
                    self.sizes, lambda size, again: self._measure(runner, size, again), self._requests.smallest
                )
            else:
                for size in self.sizes:
                    self._measure(runner, size, again=False)
            self._move_fact(runner)
        except KeyboardInterrupt:  # between two requests, where the runner cannot catch it
            runner.stopped, runner.interrupted = "Interrupted.", True
        cells = sorted(self._cells.values(), key=lambda cell: (cell.tokens, list(Arm).index(cell.arm)))
        is_blind = any(cell.tokens and cell.samples and not cell.reported_tokens for cell in cells)
        result = ProbeReport(
            verdict=None,
            usable_tokens=None,
            cells=cells,
            positions=self._positions,
            partial=runner.stopped is not None,
            model=self._requests.layout.model,
            api=self._requests.layout.api,
            rule=_quoted(self._grade.description),
            question=_quoted(self._requests.question),
            filler=self._filler,
            notes=["The upstream reports no usage, so a prompt that it cut would go unseen."] if is_blind else [],
        )
        result = concluded(result)
        return replace(result, command=self._requests.command(result.usable_tokens or 0))

    def _measure(self, runner: Runner, size: int, again: bool) -> Point | None:
        if runner.stopped:
            return None
        arms = {Arm.PLAIN: self._requests.plain(size)} if again else self._requests.arms(size)
        for arm, body in arms.items():
            plain = self._cells.get((size, Arm.PLAIN))
            if plain and plain.status in _UNREAD:  # and the other arms are longer still
                self._cells[size, arm] = Cell(tokens=size, arm=arm, status=plain.status)
            elif isinstance(body, Skip):
                detail = f"The remedy adds no text, since {body.reason}."
                self._cells[size, arm] = Cell(tokens=size, arm=arm, status=SampleResult.NOT_RUN, detail=detail)
            elif not runner.stopped:
                tally = self._sample(runner, body, self._grade, f"{size:,} tokens, {arm}")
                tally = self._tallies[size, arm] = self._tallies.get((size, arm), SampleCounts()) + tally
                if tally.all:
                    self._cells[size, arm] = replace(self._cell(size, body, tally), arm=arm)
        plain = self._cells.get((size, Arm.PLAIN))
        return plain.point if plain else None

    def _move_fact(self, runner: Runner) -> None:
        """Runs `--positions`, at the largest size that the upstream read whole."""
        size = max((cell.tokens for cell in self._cells.values() if cell.point), default=0)
        if self._fact is None or self._finds is None or not size:
            return
        for depth in DEPTHS:
            body = self._requests.with_fact(size, self._fact, depth)
            tally = self._sample(runner, body, self._finds, f"{size:,} tokens, fact at {depth:.0%}")
            if tally.all:
                self._positions.append(replace(self._cell(size, body, tally), depth=depth))

    def _sample(self, runner: Runner, body: bytes, grade: Callable[[Reply], bool | None], label: str) -> SampleCounts:
        return runner.one(Trial(self._requests.layout.api, body, grade, label), self._samples)

    def _cell(self, size: int, body: bytes, tally: SampleCounts) -> Cell:
        sent = self._requests.size_of(body)
        usages = (sample.reply.usage for sample in tally.all)
        # Some gateways report the cached tokens beside the prompt's, not among them.
        read = max((u.input + u.cached * (u.cached > u.input) for u in usages if u.input), default=None)
        cell = Cell(tokens=size, context_tokens=sent, reported_tokens=read, ungraded=len(tally.all) - tally.samples)
        if not tally.samples:
            return replace(cell, status=tally.outcome, detail=tally.detail or None)
        if read and read < _READ_SHARE * (due := self._due(sent)):
            detail = f"By the smaller sizes the upstream should have read about {due:,} tokens, but it read {read:,}."
            return replace(cell, status=SampleResult.TRUNCATED, detail=detail, ungraded=len(tally.all))
        low, high = tally.interval
        return replace(
            cell,
            passed=tally.passed,
            samples=tally.samples,
            interval=(round(low, 4), round(high, 4)),
            detail=tally.detail or None,
            example=next((_quoted(sample.reply.text) for sample in tally.all if sample.passed is False), None),
        )

    def _due(self, sent: int) -> int:
        """The tokens that the upstream should report for `sent` tokens, going by the smaller sizes.

        This reveals a cut that is too small to see in one request.
        """
        rates = [
            cell.reported_tokens / cell.context_tokens
            for cell in self._cells.values()
            if cell.point and cell.reported_tokens and cell.context_tokens
            if _CALIBRATING_TOKENS <= cell.context_tokens < sent
        ]
        return round(sent * min(1.0, max(rates, default=0.0)))


def _quoted(text: str) -> str:
    plain = " ".join(mask(text, ()).split())
    return plain if len(plain) <= _QUOTED else f"{plain[:_QUOTED]}…"
