"""`rotgauge probe`: turns the flags into a probe, runs it, and prints or saves the result."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rotgauge.cli import exits, experiment, options
from rotgauge.cli.options import flag
from rotgauge.cli.render.output import write_html, write_json

if TYPE_CHECKING:
    from rotgauge.experiments.probe import ProbeReport
    from rotgauge.settings import Settings


class Format(StrEnum):
    """The values of `--format`."""

    TEXT = "text"
    JSON = "json"
    HTML = "html"


def probe(
    model: experiment.Model = None,
    upstream: experiment.Upstream = None,
    chosen_api: experiment.ApiFlag = None,
    system: Annotated[
        str | None, flag("TEXT|@FILE", 'The prompt with your rule. Default: a rule to begin with "ACK:".')
    ] = None,
    question: Annotated[
        str | None, flag("TEXT|@FILE", "Asked after the filler. Default: one on a late parcel.")
    ] = None,
    expect: experiment.Expect = None,
    filler: Annotated[
        str | None, flag("FILE|ID", "Text, a recording, or a captured conversation. Default: generated tool results.")
    ] = None,
    paste: Annotated[
        bool, typer.Option("--paste", help="Put the filler in the user's message, not in tool results.")
    ] = False,
    tokens: Annotated[str | None, flag("N,N…", "Request sizes, as 0,1000,4k. Default: search for the fall.")] = None,
    up_to: Annotated[str | None, flag("N", "The search's largest size. Default: 128k, or 90% of the window.")] = None,
    samples: experiment.Samples = 10,
    positions: Annotated[
        bool, typer.Option("--positions", help="Also move a fact from the start through the middle to the end.")
    ] = False,
    fact: Annotated[str | None, flag("TEXT", "Your own fact for --positions.")] = None,
    fact_question: Annotated[str | None, flag("TEXT", "The question that needs that fact.")] = None,
    fact_expect: Annotated[str | None, flag("REGEX", "What a reply that found it matches.")] = None,
    reminder: Annotated[str | None, flag("TEXT", "What the reminder says. Default: the prompt's own rules.")] = None,
    remind_role: Annotated[str | None, flag("ROLE", "Where it goes: auto, system, developer or merge.")] = None,
    temperature: Annotated[
        float | None, typer.Option(metavar="T", min=0, max=2, help="Default: the model's own.", show_default=False)
    ] = None,
    reply_tokens: Annotated[
        int | None, typer.Option(metavar="N", min=2, help="A limit on each reply.", show_default=False)
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Of the generated filler and fact.")] = 0,
    save: Annotated[bool, typer.Option("--save", help="Make the result this model's budget in the proxy.")] = False,
    output: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="For a terminal, scripts, or a browser.")
    ] = Format.TEXT,
    html: Annotated[Path | None, flag("FILE", "Also write the HTML report to this file.")] = None,
    parallel: experiment.Parallel = 1,
    yes: experiment.Yes = False,
    judge_url: options.JudgeUrl = None,
    judge_model: options.JudgeModel = None,
    judge_calls: options.JudgeCalls = None,
    judge_command: options.JudgeCommand = None,
    judge_reads: options.JudgeReads = None,
    judge_replies: options.JudgeReplies = None,
    config: options.Config = None,
    data_dir: options.DataDir = None,
    store: options.Store = None,
) -> None:
    """Measure the context size at which a rule stops holding."""
    if not (model := (model or "").strip()):
        exits.fail("flag --model: name the model to probe.")
    if tokens is not None and up_to is not None:
        exits.fail("flag --up-to: it bounds the search, and --tokens replaces the search. Give one of them.")
    if expect is not None and system is None:
        exits.complain('There is no --system, so --expect tests replies to the rule: Begin every reply with "ACK:".')
    if html and (html.is_dir() or not os.access(html if html.exists() else html.parent, os.W_OK)):
        exits.fail(f"flag --html: cannot write to {html}.")
    settings = options.settings_from(
        config,
        upstream=upstream,
        data_dir=data_dir,
        store=store,
        reminder=reminder,
        remind_role=remind_role,
        judge_url=judge_url,
        judge_model=judge_model,
        judge_calls=judge_calls,
        judge_command=judge_command,
        judge_reads=judge_reads,
        judge_replies=judge_replies,
    )

    from msgspec.structs import replace

    from rotgauge import experiments
    from rotgauge.cli import probe_inputs as inputs
    from rotgauge.experiments import probe as probing
    from rotgauge.judge.client import waiting_judge

    with experiment.errors():
        api = experiment.api_of(chosen_api, model, settings)
        sizes = None if tokens is None else inputs.sizes_of(tokens)
        ceiling = None if up_to is None else max(1, inputs.size_of("--up-to", up_to))
        prompt = probing.SYSTEM if system is None else inputs.text_of("--system", system)
        asked = probing.QUESTION if question is None else inputs.text_of("--question", question)
        own = None if filler is None else inputs.filler_of(filler, settings)
        moves_fact = positions or any((fact, fact_question, fact_expect))
        host = experiments.Endpoint.of(settings, api, os.environ).target.host
        layout = probing.RequestTemplate(
            api=api,
            model=model,
            pasted=paste,
            temperature=temperature,
            reply_tokens=reply_tokens,
            is_openai=host.endswith((".openai.com", ".azure.com")),
        )
        results = probing.repeated(own) if own else probing.generated(seed)
        requests = probing.Requests(layout, prompt, asked, results, settings, host)
        plan = probing.Probe(
            requests,
            samples=samples,
            sizes=sizes,
            ceiling=ceiling,
            expect=expect,
            judge=waiting_judge(settings, exits.complain),
            fact=inputs.fact_of(fact, fact_question, fact_expect, seed) if moves_fact else None,
            filler=filler or f"generated order records, seed {seed}",
        )
        notes = []
        if own and (held := sum(map(requests.count, own))) < plan.sizes[-1] - requests.smallest:
            notes.append(f"The filler holds {held:,} tokens, and is repeated to fill larger sizes.")
            exits.complain(notes[0])
        # Read first, so that a store that cannot be read is known before anything is spent.
        seen = experiments.traffic(settings, model)
    if plan.searches:
        top = f"{plan.sizes[-1]:,} tokens (--up-to)"
        print(f"The search doubles the size up to {top}. It spends less if the rule fails sooner.", file=sys.stderr)

    spend = plan.spend()
    with experiment.running(settings, api, model, spend, yes=yes, at_most=plan.searches, parallel=parallel) as runner:
        result = plan.run(runner)
    result = replace(
        result, notes=[*result.notes, *notes], traffic=probing.summarise_traffic(seen, result.usable_tokens)
    )
    unsaved = None
    if save:
        result, unsaved = _saved(result, settings)
    _report(result, output, html)
    experiment.finish(runner)
    if unsaved or result.verdict is None:
        exits.fail(unsaved or "no reply to the short context could be graded, so there is no verdict.")


def _saved(result: "ProbeReport", settings: "Settings") -> "tuple[ProbeReport, str | None]":
    """Saves the budget, and returns the result with a note and any error. An error must not lose the report."""
    from msgspec.structs import replace

    from rotgauge.catalogue import Catalogue
    from rotgauge.model.size import Basis
    from rotgauge.settings import SettingsError, save_budget

    usable = result.usable_tokens
    if result.partial or not usable:
        cause = "the probe did not finish" if result.partial else "the rule held at no size with filler"
        return replace(result, notes=[*result.notes, f"No budget was saved, since {cause}."]), None
    try:
        path = save_budget(settings.data_dir, result.model, usable)
    except (SettingsError, OSError) as error:
        return result, f"the budget was not saved: {error}"
    notes = [f"Saved {usable:,} tokens as the budget of {result.model}, in {path}."]
    if result.fails_at is None and result.limited_by is None:
        notes.append("No knee was found, so that budget may be too low. Probe larger sizes to raise it.")
    if Catalogue(settings.models).budget(result.model, settings).basis is Basis.CONFIGURED:
        notes.append("Your own usable_budget setting comes first. Remove it for the saved budget to apply.")
    return replace(result, saved=True, notes=[*result.notes, *notes]), None


def _report(result: "ProbeReport", output: Format, html: Path | None) -> None:
    import msgspec

    from rotgauge.cli.render.terminal import Terminal
    from rotgauge.experiments.probe import lines, page
    from rotgauge.privacy import printable

    if output is Format.JSON:
        write_json(msgspec.json.encode(result))
    elif output is Format.HTML:
        write_html(page(result))
    else:
        terminal = Terminal()
        for text, style in lines(result):
            terminal.line(printable(text), style)
    if html:
        sys.stdout.flush()
        html.write_text(page(result), "utf-8")
