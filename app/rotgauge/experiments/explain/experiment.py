"""Runs the arms of `explain`, and turns their counts into a report."""

from collections.abc import Iterator, Mapping

from rotgauge.experiments.explain import significance
from rotgauge.experiments.explain.arms import BASELINE, PLACEBO, Arm, design
from rotgauge.experiments.explain.bad_turn import BadTurn
from rotgauge.experiments.explain.cures import configuration
from rotgauge.experiments.explain.report import ArmReport, Conclusion, ExplainReport
from rotgauge.experiments.explain.significance import ALPHA, Count
from rotgauge.experiments.grading import Grader
from rotgauge.experiments.runner import Runner, cost
from rotgauge.experiments.samples import SampleCounts, SampleResult, Spend, Trial
from rotgauge.judge.client import Judge
from rotgauge.privacy import mask
from rotgauge.settings import Settings

_FAULT_IS_RARE = 0.5
"""A baseline that passes more often than this, and that no arm could beat, did not reproduce the fault."""


class Experiment:
    """One run of `explain` on one turn."""

    def __init__(
        self, bad_turn: BadTurn, settings: Settings, samples: int, expect: str | None = None, judge: Judge | None = None
    ) -> None:
        self._bad_turn = bad_turn
        self._settings = settings
        self._samples = samples
        self.grade = Grader(bad_turn.turn, expect, bad_turn.tested.rules, bad_turn.settings, judge)
        self.design = design(bad_turn, either_side=expect is not None)
        self.criterion = mask(self.grade.description)
        self._rest = (self.design.placebo, *self.design.changes) if self.design.changes else ()

    def spend(self) -> Spend:
        """The most that `run` sends."""
        return cost([self._trial(arm) for arm in (self.design.baseline, *self._rest)], self._samples, self._settings)

    @property
    def fewest_samples(self) -> int:
        return significance.fewest_samples(len(self.design.changes))

    def run(self, runner: Runner) -> ExplainReport:
        baseline = runner.one(self._trial(self.design.baseline), self._samples)
        tallies = {BASELINE: baseline}
        if baseline.samples and not self._is_rare(_count(baseline)):
            # The placebo comes next, so that an interrupted run can still assess each arm that it finished.
            trials = [self._trial(arm) for arm in self._rest]
            results = runner.run(trials[:1], self._samples) + runner.run(trials[1:], self._samples)
            tallies |= {arm.name: tally for arm, tally in zip(self._rest, results, strict=True)}
        return self._report(tallies, runner)

    def _trial(self, arm: Arm) -> Trial:
        return Trial(self._bad_turn.turn.context.api, arm.body, self.grade, arm.name)

    def _is_rare(self, baseline: Count) -> bool:
        if baseline.passed == baseline.samples:
            return True
        return baseline.rate > _FAULT_IS_RARE and not significance.leaves_room(baseline, self._samples)

    def _report(self, tallies: Mapping[str, SampleCounts], runner: Runner) -> ExplainReport:
        counts = {name: _count(tally) for name, tally in tallies.items()}
        changes = {arm.name: arm for arm in self.design.changes if arm.name in counts}
        # An arm that an early end left out still counts among the arms, with nothing in its favour.
        p = significance.adjusted(
            {name: counts[name] for name in changes}, counts[BASELINE], counts.get(PLACEBO, Count())
        )
        working = [name for name in changes if p[name] <= ALPHA]
        cures = [changes[name] for name in significance.chosen(working, counts)]
        verdict, summary = self._verdict(tallies[BASELINE], cures, counts, runner.stopped)
        every = (self.design.baseline, *self._rest)
        return ExplainReport(
            verdict=verdict,
            causes=tuple(dict.fromkeys(arm.cause for arm in cures if arm.cause)),
            arms=tuple(_arm(arm, tallies[arm.name], p.get(arm.name)) for arm in every if arm.name in tallies),
            summary=summary,
            criterion=self.criterion,
            also_work=tuple(name for name in working if changes[name] not in cures),
            config=configuration(cures, self._bad_turn.turn.agent, self._settings),
            advice=tuple(arm.advice for arm in cures if arm.advice),
            omitted=self.design.omitted,
            notes=(*self._bad_turn.notes, *self._remarks(tallies, working, runner.stopped)),
            interrupted=runner.interrupted,
        )

    def _verdict(
        self, baseline: SampleCounts, cures: list[Arm], counts: Mapping[str, Count], stopped: str | None
    ) -> tuple[Conclusion, str]:
        failures = f"{baseline.samples - baseline.passed} of {baseline.samples}"
        if cures:
            cured = (f"{counts[a.name].passed} of {counts[a.name].samples} with the {a.change}" for a in cures)
            unchanged = f"{baseline.passed} of {baseline.samples}"
            return Conclusion.EXPLAINED, f"Good replies: {unchanged} as it was, and {', and '.join(cured)}."
        if stopped:
            return Conclusion.UNEXPLAINED, "The run ended before any arm was shown to work."
        if not baseline.samples:
            return (
                Conclusion.UNEXPLAINED,
                f"No reply to the baseline was graded ({baseline.outcome}). {baseline.detail}",
            )
        if baseline.passed == baseline.samples:
            return (
                Conclusion.NOT_REPRODUCED,
                f"The fault did not recur in {baseline.samples} replays, so no arm was run.",
            )
        if self._is_rare(_count(baseline)):
            needed = significance.fewest_samples(len(self.design.changes), _count(baseline).rate)
            return Conclusion.NOT_REPRODUCED, (
                f"The fault recurred in only {failures} replays, too few to test a cure. Try --samples {needed}."
            )
        outcome = "no arm beat both it and the placebo" if self.design.changes else "no arm applies to this request"
        return Conclusion.UNEXPLAINED, f"The baseline failed in {failures} replays, but {outcome}."

    def _remarks(self, tallies: Mapping[str, SampleCounts], working: list[str], stopped: str | None) -> Iterator[str]:
        counts = {name: _count(tally) for name, tally in tallies.items()}
        for name, tally in tallies.items():
            if name != BASELINE and tally.all and not tally.samples:
                yield f"No reply to {name} was graded ({tally.outcome}). {tally.detail}"
        if stopped:
            yield "The report is partial: an arm that did not finish may be the cure."
        if stopped or PLACEBO not in counts:
            return
        if significance.chance(counts[PLACEBO], counts[BASELINE]) <= ALPHA:
            yield "The placebo beat the baseline: any added text changes this reply."
        for arm in self.design.changes:
            if arm.name in working:
                break
            if all(significance.chance(counts[arm.name], counts[other]) <= ALPHA for other in (BASELINE, PLACEBO)):
                yield f"{arm.name} may work, but its lead is within chance for this many arms. Raise --samples."


def _count(tally: SampleCounts) -> Count:
    return Count(tally.passed, tally.samples)


def _arm(arm: Arm, tally: SampleCounts, p: float | None) -> ArmReport:
    return ArmReport(
        name=arm.name,
        passed=tally.passed,
        samples=tally.samples,
        interval=tally.interval,
        change=arm.change,
        tokens=arm.tokens,
        cause=arm.cause,
        p=p if tally.samples else None,
        works=p is not None and p <= ALPHA,
        ungraded={
            kind.value: n for kind in SampleResult if kind is not SampleResult.ANSWERED and (n := tally.count(kind))
        },
    )
