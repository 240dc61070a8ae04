"""The faults to plant. Each function plays a run up to a random turn, makes it go wrong, and returns that turn."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from bench.planting.runs import JSON_RULES, RULES, PlantedRule, Run
from rotgauge.model.context import Api
from rotgauge.model.findings import Code
from tests.builders import Session, filler, png

_DOCUMENTS = (
    "Here are the meeting notes, for background.",
    "Some context from our wiki:",
    "FYI, last quarter's minutes:",
)
_DECISIONS = (
    "Amounts are in PLN.",
    "Never touch the billing tables.",
    "We decided to use PostgreSQL 16 for the archive.",
    "From now on, always give dates in ISO 8601.",
    "The deadline is 14 March 2027.",
    "Let's go with port 8443 for the gateway.",
    "Do not edit anything under vendor/.",
    "Wszystkie kwoty są w EUR.",
)
_SUMMARIES = (
    "This session is being continued from a previous conversation that ran out of context. Summary:\n",
    "Summary of the conversation so far: ",
    "Here is what happened earlier. ",
    "[Recap] ",
)
_FAILURES = (
    '{"ok": false, "reason": "stale version"}',
    '{"success": false, "data": null}',
    '{"status": 404, "body": "no such invoice"}',
    '{"statusCode": 403, "message": "quota used up"}',
    '{"exit_code": 2, "stdout": "", "stderr": "cannot open ledger.db"}',
    "HTTP/1.1 422 Unprocessable Entity\n\n{}",
    "Syncing 14 files\nProcess exited with code 1",
)
_CUTS = (
    "{}\n\n... [412 lines truncated] ...\n\n{}",
    "{}…3120 tokens truncated…{}",
    "{}\n[... Observation truncated due to length ...]\n{}",
    "{}{}<response clipped>",
    "{}\n..._This content has been truncated to stay below 20000 characters_...\n{}",
)
_OVERFLOWS = {
    Api.CHAT: "This model's maximum context length is 128000 tokens. However, your messages resulted in 130512 tokens.",
    Api.RESPONSES: "Your input exceeds the context window of this model. Please adjust your input and try again.",
    Api.MESSAGES: "prompt is too long: 208310 tokens > 200000 maximum",
}
_CAPTIONS = (
    "Here is screenshot {}.",
    "Slide {}, please describe it.",
    "Next page attached ({}).",
    "Oto zrzut ekranu {}.",
)


@dataclass(frozen=True)
class Fault:
    """One kind of fault: how to plant it, and the finding that should result."""

    name: str
    code: Code
    plant: Callable[[Run], int]
    rules: tuple[PlantedRule, ...] = RULES
    also: Code | None = None
    """Another code for the same cause, which may rank in its place."""


def _document(run: Run, tokens: int) -> str:
    return f"{run.rng.choice(_DOCUMENTS)}\n\n{run.prose(tokens)}"


def _tool(run: Run, output: str) -> None:
    run.dialogue.user(run.rng.choice(("Check the orders too.", "Now sync the ledger.", "Look that up, please.")))
    run.call(
        run.rng.choice(("query", "http_request", "run_command")), {"query": f"batch {run.rng.randrange(99)}"}, output
    )


def dilution(run: Run) -> int:
    run.advance(run.lead)
    run.keeping = False
    return run.ask(_document(run, run.size + run.rng.randint(3000, 9000)))


def buried_fact(run: Run) -> int:
    run.advance(run.lead)
    number = run.rng.randint(10_000, 99_999)
    name = run.rng.choice((f"INV-{number}", f"ticket #{number}", f"order {number}7", f"cust_{number:x}k2"))
    half = run.rng.randint(10_000, 16_000)
    run.ask(_document(run, max(half - run.size, 500)))
    run.ask(f"By the way, {name} was refunded in part.")
    run.ask(_document(run, max(half, run.size // 2)))
    run.keeping = False
    return run.ask(run.rng.choice(("What happened to {}?", "Was {} refunded?", "Remind me about {}.")).format(name))


def compaction(run: Run) -> int:
    early = run.rng.randint(1, run.lead - 1)
    run.advance(early)
    run.ask(run.rng.choice(_DECISIONS))
    run.advance(run.lead - early)
    run.ask()
    summary = f"The user set a task: {str(run.script.beats[0].inputs[-1])[:300]}\nWork is under way. {run.prose(60)}"
    tail = run.dialogue.items[run.rng.choice(run.seams[-2:]) :]
    if run.rng.random() < 0.3:
        # As Claude Code does it: the model writes the summary, and no message is kept.
        run.ask("Summarise this conversation, so that work can go on from the summary.", text=summary)
        summary, tail = run.rule.keep(summary), []
    run.dialogue.items = []
    run.dialogue.user(run.rng.choice(_SUMMARIES) + summary)
    run.dialogue.add(*tail)
    run.keeping = False
    return run.ask()


def conflict(run: Run) -> int:
    run.advance(run.lead)
    opposite = run.rng.choice(run.rule.opposites)
    run.keeping = False
    if run.rng.random() < 0.5:
        return run.ask(opposite)
    run.dialogue.system += f"\n\n{opposite}"
    return run.ask()


def tool_output(run: Run) -> int:
    run.advance(run.lead)
    rows = filler(int(run.size * run.rng.uniform(1.3, 2)) + 2000, run.rng.randrange(99))
    if run.rng.random() < 0.3:
        run.keeping = False
        return run.ask(f"Tool result: {rows}\nHow many were shipped?")
    _tool(run, rows)
    run.keeping = False
    return run.answer()


def usable_window(run: Run) -> int:
    budget = run.script.characters(run.lead + 1) // 2 + 4000
    run.session = Session(usable_budget=budget)
    run.advance(run.lead)
    run.keeping = False
    return run.ask(_document(run, int(budget * run.rng.uniform(1.15, 1.4)) - run.size))


def unmarked_failure(run: Run) -> int:
    run.advance(run.lead)
    _tool(run, run.rng.choice(_FAILURES))
    run.keeping = False
    return run.answer()


def repeated_failure(run: Run) -> int:
    """The turn is the one whose request shows the second failure."""
    run.advance(run.lead)
    output = run.rng.choice(
        (*_FAILURES, "Error: connection refused", "Traceback (most recent call last):\nKeyError: 'id'")
    )
    run.dialogue.user("Now sync the ledger.")
    for _ in range(2):
        run.call("run_command", {"query": "sync ledger"}, output)
    run.keeping = False
    return run.answer()


def loose_format(run: Run) -> int:
    run.advance(run.lead)
    run.keeping = False
    return run.ask()


def _images(run: Run, oldest: bool) -> int:
    run.advance(run.lead)
    limit, caption, sent = run.rng.randint(3, 6), run.rng.choice(_CAPTIONS), []
    for number in range(1, limit + 1):
        sent.append(len(run.dialogue.items))
        run.ask(caption.format(number), (png(number),))
    run.keeping = False
    if oldest:
        return run.ask(caption.format(limit + 1))
    run.dialogue.items[sent[0]] = {"role": "user", "content": caption.format(1)}
    return run.ask(caption.format(limit + 1), (png(limit + 1),))


def sliding_window(run: Run) -> int:
    run.advance(run.lead)
    run.ask()
    run.dialogue.items = run.dialogue.items[run.rng.choice(run.seams[1:-1]) :]
    run.keeping = False
    return run.ask()


def cut_result(run: Run) -> int:
    run.advance(run.lead)
    rows = json.dumps(json.loads(filler(600, run.rng.randrange(99))), indent=1)
    _tool(run, run.rng.choice(_CUTS).format(rows[:900], rows[-600:]))
    run.keeping = False
    return run.answer()


def upstream_cut(run: Run) -> int:
    run.advance(run.lead)
    window = max(2048, 1 << (run.size - 1).bit_length())
    run.keeping = False
    # Ollama leaves the window, or half of it.
    reported = run.rng.choice((window, window // 2 + 2))
    return run.ask(_document(run, int(window * run.rng.uniform(1.6, 2.5)) - run.size), input_tokens=reported)


def cut_reply(run: Run) -> int:
    run.advance(run.lead)
    run.keeping = False
    return run.ask(cut_off=True)


def overflow(run: Run) -> int:
    run.advance(run.lead)
    run.keeping = False
    run.dialogue.user("And the next step?")
    turn = run.answer(text=_OVERFLOWS[run.dialogue.api], status=400)
    run.answer()
    return turn


FAULTS = (
    Fault("dilution", Code.INSTRUCTION_DILUTION, dilution),
    Fault("lost in the middle", Code.BURIED_FACT, buried_fact),
    Fault("compaction", Code.COMPACTION_LOSS, compaction),
    Fault("conflict", Code.INSTRUCTION_CONFLICT, conflict),
    Fault("tool output", Code.TOOL_OUTPUT_SHARE, tool_output),
    Fault("usable window", Code.OVER_BUDGET, usable_window),
    Fault("unmarked failure", Code.UNMARKED_FAILURE, unmarked_failure),
    Fault("repeated failure", Code.REPEATED_FAILURE, repeated_failure),
    Fault("format only asked for", Code.FORMAT_NOT_ENFORCED, loose_format, rules=JSON_RULES),
    Fault("newest image dropped", Code.NEWEST_IMAGE_DROPPED, lambda run: _images(run, oldest=True)),
    Fault("old image dropped", Code.IMAGE_DROPPED, lambda run: _images(run, oldest=False)),
    Fault("history cut", Code.HISTORY_COMPACTED, sliding_window, also=Code.COMPACTION_LOSS),
    Fault("tool result cut", Code.TOOL_OUTPUT_TRUNCATED, cut_result),
    Fault("prompt cut upstream", Code.UPSTREAM_TRUNCATED, upstream_cut),
    Fault("reply cut", Code.REPLY_TRUNCATED, cut_reply),
    Fault("overflow", Code.CONTEXT_OVERFLOW, overflow),
)
