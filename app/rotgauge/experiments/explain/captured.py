"""Loads a turn from the store for `explain`."""

import msgspec
from msgspec import structs

from rotgauge.engine import Engine, Inspection
from rotgauge.experiments.samples import ExperimentError
from rotgauge.judge.client import Judge
from rotgauge.model.call import Call, RawResponse
from rotgauge.model.ledger import Ledger
from rotgauge.model.record import TurnRecord
from rotgauge.settings import Settings
from rotgauge.store import Store


def captured(
    store: Store, turn_id: str, settings: Settings, judge: Judge | None = None
) -> tuple[Inspection, TurnRecord] | None:
    """Replays the stored conversation through a new engine, up to this turn. None if there is no such turn."""
    raw = store.turn(turn_id)
    if raw is None:
        if found := store.conversation(turn_id):
            raise ExperimentError(f"That is a conversation's id. {_suggestion(store.history(found[0]))}")
        return None
    wanted = msgspec.json.decode(raw, type=TurnRecord)
    if store.bodies(turn_id)[0] is None:
        raise ExperimentError(
            "This turn's request was not kept. Serve with --capture full, which stores whole bodies, "
            "or give the request as a file."
        )
    found = store.conversation(wanted.conversation)
    earlier = [record for record in (store.history(found[0]) if found else ()) if record.turn < wanted.turn]
    engine = Engine(settings, judge=judge)
    seen = [_inspected(engine, store, record) is not None for record in earlier]
    inspection = _inspected(engine, store, wanted)
    if inspection is None:
        raise ExperimentError("This turn's request cannot be read from the store.")
    if not all(seen) and (conversation := store.load(wanted.conversation)):
        # Some earlier turns have no stored body, so take the lost decisions from the stored ledger.
        lost = tuple(note for note in conversation.ledger.missing if (note.lost_at or 0) <= wanted.turn)
        turn = structs.replace(inspection.turn, ledger=Ledger(lost)) if lost else inspection.turn
        inspection = structs.replace(inspection, turn=turn)
    return inspection, wanted


def _inspected(engine: Engine, store: Store, record: TurnRecord) -> Inspection | None:
    request, response = store.bodies(record.id)
    if request is None:
        return None
    headers = {"x-rotgauge-conversation": record.conversation}
    reading = engine.read(Call(api=record.protocol, body=request, id=record.id, agent=record.agent, headers=headers))
    inspection = engine.begin(reading) if reading else None
    if inspection:
        engine.finish(
            inspection, RawResponse(status=record.status, body=response) if record.status and response else None
        )
    return inspection


def _suggestion(records: list[TurnRecord]) -> str:
    broken = [record for record in records if any(rule.verdict == "broken" for rule in record.users_rules)]
    if broken:
        return f"Its first turn that broke a rule is {broken[0].id}."
    return f"Its last turn is {records[-1].id}." if records else "It has no turn."
