"""`rotgauge check`."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from rotgauge.cli import exits, options


class Format(StrEnum):
    """The values of `--format`."""

    TEXT = "text"
    JSONL = "jsonl"
    HTML = "html"


class FailOn(StrEnum):
    """The values of `--fail-on`: the lowest severity that makes the exit status 1."""

    INFO = "info"
    WARNING = "warning"
    ERROR = "error"
    NEVER = "never"


def check(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE",
            help="Requests, a coding agent's log, a trace, a HAR file, or a folder of them; - is standard input.",
        ),
    ],
    unroll: Annotated[
        bool, typer.Option("--unroll", help="Read a request as a whole conversation: a turn for each reply in it.")
    ] = False,
    output: Annotated[
        Format,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="New findings as text, a record for each turn, or the pages as one file.",
        ),
    ] = Format.TEXT,
    fail_on: Annotated[
        FailOn, typer.Option(case_sensitive=False, help="Exit with 1 on a finding of this severity or higher.")
    ] = FailOn.WARNING,
    rule_files: options.RuleFiles = None,
    usable_budget: options.UsableBudget = None,
    disable: options.Disable = None,
    max_images: options.MaxImages = None,
    capture: options.Capture = None,
    judge_url: options.JudgeUrl = None,
    judge_model: options.JudgeModel = None,
    judge_calls: options.JudgeCalls = None,
    judge_command: options.JudgeCommand = None,
    judge_reads: options.JudgeReads = None,
    judge_replies: options.JudgeReplies = None,
    data_dir: options.AnswersDir = None,
    config: options.Config = None,
) -> None:
    """Inspect recorded traffic, as the proxy would have."""
    settings = options.settings_from(
        config,
        rule_files=rule_files,
        usable_budget=usable_budget,
        disable=disable,
        max_images=max_images,
        capture=capture,
        judge_url=judge_url,
        judge_model=judge_model,
        judge_calls=judge_calls,
        judge_command=judge_command,
        judge_reads=judge_reads,
        judge_replies=judge_replies,
        data_dir=data_dir,
    )

    from rotgauge.cli.render import progress
    from rotgauge.cli.render.reports import HtmlFile, JsonLines, TextReport
    from rotgauge.cli.replay import Replay
    from rotgauge.model.findings import Severity

    text = TextReport(suggests_judge=not settings.judge_compiles)
    report = text if output is Format.TEXT else JsonLines() if output is Format.JSONL else HtmlFile(unroll)
    worst = -1
    # Records that stream to the terminal would tear the bar.
    with progress.reading(files, wanted=output is not Format.JSONL or not sys.stdout.isatty()) as on_bytes:
        replay = Replay(settings, on_bytes, stores_answers=data_dir is not None, for_pages=output is Format.HTML)
        for turn in replay.reports(files, unroll):
            if isinstance(report, HtmlFile):
                report.add(turn)
            else:
                report.add(turn.record)
            worst = max([worst, *(finding.severity.rank for finding in turn.record.findings if not finding.muted)])
    report.close(replay.faults)
    if replay.faults:
        raise typer.Exit(exits.BAD_INPUT)
    if fail_on is not FailOn.NEVER and worst >= Severity(fail_on).rank:
        raise typer.Exit(exits.FINDING)
