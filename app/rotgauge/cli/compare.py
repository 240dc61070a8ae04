"""`rotgauge compare`."""

import os
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from rotgauge.cli import exits, options

if TYPE_CHECKING:
    from rotgauge.diagnosis.compare import SideBySide
    from rotgauge.settings import Settings

_SIDE = (
    "A log or a folder of logs; or stored conversations: a prompt version, or pairs such as model=gpt-4o,since=7d. "
    "The keys are version, model, agent, since and until."
)


class Format(StrEnum):
    """The values of `--format`."""

    TEXT = "text"
    JSON = "json"


class FailOn(StrEnum):
    """The values of `--fail-on`."""

    REGRESSION = "regression"
    NEVER = "never"


def compare(
    before: Annotated[str | None, typer.Argument(metavar="BEFORE", help=_SIDE)] = None,
    after: Annotated[
        str | None, typer.Argument(metavar="AFTER", help="The same. With neither: the latest change of prompt.")
    ] = None,
    agent: Annotated[str | None, options.flag("NAME", "Compare this agent's conversations alone.")] = None,
    unroll: Annotated[
        bool, typer.Option("--unroll", help="Read each request in a log as a whole conversation.")
    ] = False,
    output: Annotated[Format, typer.Option("--format", case_sensitive=False, help="Tables, or JSON.")] = Format.TEXT,
    fail_on: Annotated[
        FailOn,
        typer.Option(
            case_sensitive=False, help="Exit with 1 on a regression, and with 2 if no rule could be compared."
        ),
    ] = FailOn.REGRESSION,
    rule_files: options.RuleFiles = None,
    usable_budget: options.UsableBudget = None,
    disable: options.Disable = None,
    capture: options.Capture = None,
    data_dir: options.DataDir = None,
    store: options.Store = None,
    config: options.Config = None,
) -> None:
    """Set two prompt versions, models, periods or logs side by side."""
    for_logs = {"rule_files": rule_files, "usable_budget": usable_budget, "disable": disable, "capture": capture}
    settings = options.settings_from(config, None, relays=False, data_dir=data_dir, store=store, **for_logs)

    import msgspec

    from rotgauge.cli.render.compare import show
    from rotgauge.cli.render.output import write_json
    from rotgauge.diagnosis.compare import Outcome

    faults = 0
    if any(side and _is_log(side) for side in (before, after)):
        if not (before and after and _is_log(before) and _is_log(after)):
            exits.fail("Give two logs, or two selections of stored conversations.")
        report, faults = _of_logs(settings, before, after, agent, unroll)
    elif unroll or any(for_logs.values()):
        exits.fail("--rules, --unroll, --usable-budget, --disable and --capture are for logs, not stored turns.")
    else:
        report = _of_store(settings, before, after, agent)
    if output is Format.JSON:
        write_json(msgspec.json.encode(report))
    else:
        show(report)
    if faults:
        raise typer.Exit(exits.BAD_INPUT)
    if fail_on is FailOn.REGRESSION and report.outcome in (Outcome.REGRESSION, Outcome.UNTESTED):
        raise typer.Exit(exits.FINDING if report.outcome is Outcome.REGRESSION else exits.BAD_INPUT)


def _is_log(side: str) -> bool:
    """A path that exists is one, and so is a word that could be nothing else."""
    return side == "-" or os.path.exists(side) or not ("=" in side or (len(side) == 8 and side.isalnum()))


def _of_logs(
    settings: "Settings", before: str, after: str, agent: str | None, unroll: bool
) -> tuple["SideBySide", int]:
    from rotgauge.cli.render import progress
    from rotgauge.cli.replay import Replay
    from rotgauge.diagnosis.compare import Segments, compare
    from rotgauge.privacy import printable

    sides, faults = (Segments(), Segments()), 0
    with progress.reading([before, after], wanted=True) as on_bytes:
        for name, side in zip((before, after), sides, strict=True):
            # Each side has its own engine, or two runs of one task would be linked as one conversation.
            replay = Replay(settings, on_bytes)
            for report in replay.reports([name], unroll):
                if agent in (None, report.record.agent):
                    side.add(report.record, report.instructions)
            faults += replay.faults
            if replay.faults and not any(side):
                raise typer.Exit(exits.BAD_INPUT)
    return compare(*sides, (printable(before), printable(after)), may_overlap=False), faults


def _of_store(settings: "Settings", before: str | None, after: str | None, agent: str | None) -> "SideBySide":
    from rotgauge.diagnosis.compare import SelectionError
    from rotgauge.privacy import printable
    from rotgauge.store import Store, StoreError, locate
    from rotgauge.web.compare import compare_stored

    try:
        if not (path := locate(settings)).exists():
            exits.fail(f"There is no store at {path}. Give two logs, or the --data-dir or --store that the proxy uses.")
        with Store(settings) as store:
            before, after, agent = (text and printable(text) for text in (before, after, agent))
            return compare_stored(store, before, after, agent)
    except (StoreError, SelectionError) as error:
        exits.fail(str(error))
