"""`rotgauge doctor`: prints one line for each check of the setup."""

from typing import Annotated

import typer

from rotgauge.cli import exits, options


def doctor(
    upstream: options.Upstream = None,
    data_dir: options.DataDir = None,
    store: options.Store = None,
    judge_url: options.JudgeUrl = None,
    judge_model: options.JudgeModel = None,
    judge_command: options.JudgeCommand = None,
    test_notify: Annotated[bool, typer.Option("--test-notify", help="Post a test message to the webhook.")] = False,
    config: options.Config = None,
) -> None:
    """Check the settings, store, upstream, judge and exports. Only the judge gets a question."""
    from rotgauge.cli.doctor_checks import CONFIGURATION, State, examine
    from rotgauge.privacy import printable

    status = 0
    judge = {"judge_url": judge_url, "judge_model": judge_model, "judge_command": judge_command}
    for result in examine(config, {"upstream": upstream, "data_dir": data_dir, "store": store, **judge}, test_notify):
        fix = f" Fix: {result.fix}" if result.fix else ""
        print(f"{result.state:<8} {result.part:<14} {printable(result.text + fix)}", flush=True)
        if result.state is State.FAILED:
            status = max(status, exits.BAD_INPUT if result.part == CONFIGURATION else exits.FINDING)
    raise typer.Exit(status)
