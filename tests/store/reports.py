"""Reports made by hand, for what comes after the engine."""

from rotgauge.model.call import new_id
from rotgauge.model.context import Api
from rotgauge.model.conversation import Conversation, PromptIdentity, Trace
from rotgauge.model.findings import Code, Evidence, Severity
from rotgauge.model.record import FindingRecord, Report, RuleRecord, TurnRecord
from rotgauge.model.rules import Layer, Verdict
from rotgauge.model.size import Basis, Budget, Tokens


def finding(code=Code.OVER_BUDGET, severity=Severity.WARNING, **fields):
    defaults = {"new": True, "since": 1, "message": "Too long.", "fix": "Cut it.", "evidence": (Evidence(7, "hush"),)}
    return FindingRecord(code=code, severity=severity, **defaults | fields)


def rules(count, tested=(), distance=7, text="Rule ż"):
    """Those at the indexes `tested` were kept, and the others have no verdict."""
    return tuple(
        RuleRecord(
            kind="action",
            text=f"{text} {at}.",
            layer=Layer.SYSTEM,
            item=0,
            verdict=Verdict.KEPT if at in tested else Verdict.UNCHECKED,
            distance=distance if at in tested else None,
        )
        for at in range(count)
    )


def report(conversation="c1", turn=1, *, marks=(), extra=None, **fields):
    """`fields` go to the record, and `extra` to the report."""
    defaults = {
        "id": new_id("t"),
        "time": 1000.0 + turn,
        "agent": "default",
        "protocol": Api.CHAT,
        "model": "gpt-4o",
        "status": 200,
        "tokens": Tokens(estimated=1000, instructions=100, user=300, tool_output=600),
        "budget": Budget(4000, 128_000, Basis.CONFIGURED),
    }
    record = TurnRecord(conversation=conversation, turn=turn, **defaults | fields)
    last = Trace(
        number=turn, turn_id=record.id, request=1, keys=bytes(range(240, 256)), reported=record.tokens.reported
    )
    state = Conversation(
        id=conversation,
        agent=record.agent,
        credential=0,
        persona=PromptIdentity(),
        last=last,
        marks=marks,
        occurrences={5: 1},
    )
    return Report(record=record, conversation=state, **extra or {})
