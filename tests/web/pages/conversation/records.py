"""Turn records with just the fields that a test is about."""

from rotgauge.model.context import Api
from rotgauge.model.findings import Code, Evidence, Severity
from rotgauge.model.record import FindingRecord, RuleRecord, TurnRecord
from rotgauge.model.rules import Layer, Verdict
from rotgauge.model.size import Basis, Budget, Tokens


def record(turn, size=1000, usable=64_000, nominal=128_000, **fields):
    usual = {
        "id": f"t{turn}",
        "conversation": "c",
        "time": 0.0,
        "agent": "agent",
        "protocol": Api.CHAT,
        "model": "model",
        "tokens": Tokens(estimated=size, user=size),
        "budget": Budget(usable, nominal, Basis.GUESS),
        "images": len(fields.get("image_ids", ())),
    }
    return TurnRecord(turn=turn, **usual | fields)


def rule(name, verdict, text="Be brief."):
    return RuleRecord(kind="length", text=text, layer=Layer.SYSTEM, item=0, verdict=Verdict(verdict), id=name)


def finding(code, severity="warning", new=True, message="It is wrong.", quote=None):
    return FindingRecord(
        code=Code(code),
        severity=Severity(severity),
        new=new,
        since=1,
        message=message,
        evidence=(Evidence(0, quote),),
        fix="Mend it.",
    )
