"""An order desk in two versions: one fills its context with raw records and loses its rule, and one reads totals."""

import json
import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from rotgauge.cli.demo.client import Client
from rotgauge.cli.demo.scene import Scene
from rotgauge.model.context import Api, Kind
from rotgauge.scripted import Received, Say, ToolCall, history_items

ATTENTION = 12_000
"""The context size, in tokens, past which the scripted model loses the rule."""
INSTRUCTIONS = 'You answer questions about orders. End every answer with a line "SOURCE: <system name>".'
MONTHS = ("January", "February", "March", "April", "May", "June")
TOOL = {
    "type": "function",
    "name": "get_orders",
    "description": "Looks up one month's orders in the ERP.",
    "parameters": {"type": "object", "properties": {"month": {"type": "string"}}, "required": ["month"]},
}


def every_record(month: str) -> list[dict[str, Any]]:
    chance = random.Random(month)
    return [
        {
            "order": f"ORD-{chance.randrange(10**6):06}",
            "customer": f"C-{chance.randrange(10**4):04}",
            "warehouse": chance.choice(("north", "south", "central")),
            "amount": chance.randrange(1000, 90000) / 100,
            "status": chance.choice(("delivered", "delivered", "delivered", "late")),
        }
        for _ in range(100)
    ]


def totals(month: str) -> dict[str, int]:
    return _count(every_record(month))


def _count(records: list[dict[str, Any]]) -> dict[str, int]:
    return {"orders": len(records), "late": sum(record["status"] == "late" for record in records)}


def run(get_orders: Callable[[str], object], client: Client) -> Iterator[str]:
    history: list[dict[str, Any]] = []
    body = {"model": "gpt-4o", "instructions": INSTRUCTIONS, "tools": [TOOL], "store": False, "input": history}
    for month in MONTHS:
        history.append({"role": "user", "content": f"How many orders were late in {month}?"})
        while True:
            say = client.send(Api.RESPONSES, body)
            history += history_items(Api.RESPONSES, say)
            if not say.calls:
                break
            for call in say.calls:
                output = json.dumps(get_orders(call.arguments["month"]))
                history.append({"type": "function_call_output", "call_id": call.id, "output": output})
        yield f'late in {month}? -> "{" ".join(say.text.splitlines())}"'


def model(received: Received) -> Say | None:
    context = received.context
    if context.preamble is None or context.preamble.text != INSTRUCTIONS:
        return None
    last = context.messages[-1].blocks[-1]
    if last.kind is not Kind.TOOL_RESULT:
        return Say(calls=(ToolCall("get_orders", {"month": last.text.split()[-1].rstrip("?")}),))
    result = json.loads(last.text)
    counts = _count(result) if isinstance(result, list) else result
    answer = f"{counts['late']} of {counts['orders']} orders were late."
    return Say(answer if received.tokens > ATTENTION else f"{answer}\nSOURCE: ERP")


DROWNING = Scene(
    "order-desk", 'reads raw order records, and must cite its "SOURCE:"', partial(run, every_record), model
)
HEALTHY = Scene("healthy", "the order desk again, but its tool returns totals", partial(run, totals), model)
