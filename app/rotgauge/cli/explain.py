"""`rotgauge explain`: loads a turn from a file or the store, and runs the experiment on it."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from rotgauge.cli import experiment, options
from rotgauge.cli.exits import BAD_INPUT, complain, fail
from rotgauge.cli.render.output import write_json

if TYPE_CHECKING:
    from rotgauge.engine import Inspection
    from rotgauge.model.record import TurnRecord
    from rotgauge.settings import Settings

DEFAULT_SAMPLES = 12


def explain(
    target: Annotated[
        str,
        typer.Argument(
            metavar="TURN_ID|FILE", help="A captured turn, or anything that `check` reads; - is standard input."
        ),
    ],
    upstream: experiment.Upstream = None,
    model: experiment.Model = None,
    expect: experiment.Expect = None,
    samples: experiment.Samples = DEFAULT_SAMPLES,
    yes: experiment.Yes = False,
    output: experiment.Output = experiment.Format.TEXT,
    parallel: experiment.Parallel = 1,
    turn: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Explain the file's Nth turn. Default: its last.")
    ] = None,
    unroll: Annotated[
        bool, typer.Option("--unroll", help="Read a transcript as a turn for each of the model's replies.")
    ] = False,
    usable_budget: options.UsableBudget = None,
    data_dir: options.DataDir = None,
    store: options.Store = None,
    judge_url: options.JudgeUrl = None,
    judge_model: options.JudgeModel = None,
    judge_calls: options.JudgeCalls = None,
    judge_command: options.JudgeCommand = None,
    judge_reads: options.JudgeReads = None,
    judge_replies: options.JudgeReplies = None,
    config: options.Config = None,
) -> None:
    """Replay a bad turn with one change at a time, to find its cause."""
    settings = options.settings_from(
        config,
        upstream=upstream,
        usable_budget=usable_budget,
        data_dir=data_dir,
        store=store,
        judge_url=judge_url,
        judge_model=judge_model,
        judge_calls=judge_calls,
        judge_command=judge_command,
        judge_reads=judge_reads,
        judge_replies=judge_replies,
    )

    from rotgauge.experiments.explain import Experiment, as_json, as_text, bad_turn_of
    from rotgauge.judge.client import waiting_judge

    with experiment.errors():
        if target == "-" or os.path.exists(target):
            inspection, record = _from_file(target, settings, turn, unroll)
        elif turn or unroll:
            fail(f"There is no file {target[:200]!r}, and --turn and --unroll are for files.")
        else:
            inspection, record = _from_store(target, settings)
        settings = _with_flags(settings, record.agent, upstream=upstream, usable_budget=usable_budget)
        bad_turn = bad_turn_of(inspection, record, settings, model)
        planned = Experiment(bad_turn, settings, samples, expect, waiting_judge(settings, complain))
        spend = planned.spend()
    if planned.design.changes and samples < planned.fewest_samples:
        complain(f"--samples {samples} may be too few to name a cause. Give {planned.fewest_samples} or more.")
    context = bad_turn.turn.context
    with experiment.running(
        settings,
        context.api,
        context.model,
        spend,
        yes=yes,
        at_most=True,
        parallel=parallel,
        agent=record.agent,
        headers=bad_turn.headers,
    ) as runner:
        report = planned.run(runner)
    if output is experiment.Format.JSON:
        write_json(as_json(report).encode())
    else:
        print(as_text(report))
    experiment.finish(runner)
    if not report.arms[0].samples and "failed" in report.arms[0].ungraded:
        raise typer.Exit(BAD_INPUT)


def _with_flags(settings: "Settings", agent: str, **flags: str | None) -> "Settings":
    """Lets command-line flags override the agent's own table."""
    if agent not in settings.agents:
        return settings
    given = {name: getattr(settings, name) for name, value in flags.items() if value is not None}
    return settings.model_copy(update={"agents": {agent: settings.agents[agent].model_copy(update=given)}})


def _from_file(name: str, settings: "Settings", wanted: int | None, unroll: bool) -> "tuple[Inspection, TurnRecord]":
    from rotgauge.cli.replay import Replay, without_reviews
    from rotgauge.privacy import printable

    replay, found, count = Replay(without_reviews(settings)), None, 0
    for count, found in enumerate(replay.turns([name], unroll), 1):  # noqa: B007
        if count == wanted:
            break
    # After a record that could not be read, the turn in hand may not be the one that was meant.
    if replay.faults or found is None:
        raise typer.Exit(BAD_INPUT)
    if wanted and count < wanted:
        fail(f"flag --turn: the input ends at turn {count:,}.")
    inspection, record = found
    if count > 1:
        complain(printable(f"Explaining turn {count:,} of the input, at {record.source}. --turn N chooses another."))
    if [message.role for message in inspection.turn.context.messages[-1:]] == ["assistant"]:
        complain("The request ends in the model's own words. If those are the bad reply, give --unroll.")
    return found


def _from_store(turn_id: str, settings: "Settings") -> "tuple[Inspection, TurnRecord]":
    from rotgauge.cli.replay import without_reviews
    from rotgauge.experiments.explain import captured
    from rotgauge.inspector import without_remedies
    from rotgauge.judge.client import waiting_judge
    from rotgauge.store import Store, locate
    from rotgauge.text.unicode import well_formed

    path, found = locate(settings), None
    if path.exists():
        with Store(settings) as store:
            judge = waiting_judge(settings, complain, store.judge_answers)
            found = captured(store, well_formed(turn_id.strip()), without_reviews(without_remedies(settings)), judge)
    if found is None:
        where = f"no turn in the store at {path} has that id" if path.exists() else f"no store at {path}"
        fail(f"There is no file {turn_id[:200]!r}, and {where}.\nFor a turn, give the proxy's --data-dir or --store.")
    return found
