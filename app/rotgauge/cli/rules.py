"""`rotgauge rules`."""

from enum import StrEnum
from typing import Annotated

import typer

from rotgauge.cli import exits, options
from rotgauge.cli.check import FailOn
from rotgauge.cli.options import flag


class Format(StrEnum):
    """The values of `--format`."""

    TEXT = "text"
    JSON = "json"


def rules(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE", help="A prompt as text or Markdown, or what check reads; - is standard input."),
    ],
    output: Annotated[Format, typer.Option("--format", case_sensitive=False, help="For people, or scripts.")] = (
        Format.TEXT
    ),
    fail_on: Annotated[
        FailOn, typer.Option(case_sensitive=False, help="A conflict is a warning, and by default exits with 1.")
    ] = FailOn.WARNING,
    emit: Annotated[
        bool, typer.Option("--emit", help="Print the tested rules as TOML, to review and put in rotgauge.toml.")
    ] = False,
    agent: Annotated[str | None, flag("NAME", "Use this agent's settings and declared rules.")] = None,
    judge_url: options.JudgeUrl = None,
    judge_model: options.JudgeModel = None,
    judge_calls: options.JudgeCalls = None,
    judge_command: options.JudgeCommand = None,
    judge_reads: options.JudgeReads = None,
    data_dir: options.AnswersDir = None,
    config: options.Config = None,
) -> None:
    """List a prompt's rules, how each is tested, and their conflicts."""
    if emit and output is Format.JSON:
        exits.fail("flag --emit prints TOML. Leave out --format json.")
    settings = options.settings_from(
        config,
        judge_url=judge_url,
        judge_model=judge_model,
        judge_calls=judge_calls,
        judge_command=judge_command,
        judge_reads=judge_reads,
        data_dir=data_dir,
    )

    from rotgauge.cli.render import rulebooks
    from rotgauge.cli.replay import Replay, without_reviews

    replay = Replay(without_reviews(settings), stores_answers=data_dir is not None)
    books = rulebooks.last_of(replay.turns(files, prompts=True, agent=agent))
    if emit:
        rulebooks.print_toml(books)
    elif output is Format.JSON:
        rulebooks.print_json(books)
    else:
        rulebooks.print_text(books, suggests_judge=not settings.judge_compiles)
    if replay.faults:
        raise typer.Exit(exits.BAD_INPUT)
    if fail_on in (FailOn.INFO, FailOn.WARNING) and any(book.listed.conflicts for book in books):
        raise typer.Exit(exits.FINDING)
