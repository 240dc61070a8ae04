"""Prepares the turn that `explain` replays."""

from msgspec import Struct, structs

from rotgauge import wire
from rotgauge.catalogue import Catalogue
from rotgauge.engine import Inspection
from rotgauge.experiments.endpoint import require_supported
from rotgauge.experiments.replaying import has_hosted_tools
from rotgauge.experiments.samples import ExperimentError
from rotgauge.model.call import Call
from rotgauge.model.context import Api, Kind
from rotgauge.model.record import TurnRecord
from rotgauge.model.rules import Origin, Rulebook, Verdict
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings


class BadTurn(Struct, frozen=True, kw_only=True):
    """The turn to explain, with its body ready to be sent again."""

    turn: Turn
    body: bytes
    settings: Settings
    """The agent's, with every remedy off."""
    tested: Rulebook
    """The rules that decide whether a reply shows the fault."""
    unsigned: bool = False
    """Signed reasoning is left out of every arm."""
    notes: tuple[str, ...] = ()
    """How the replays differ from the request that was recorded."""
    headers: dict[str, str] = {}
    """Those without which the API would refuse the body."""

    def sendable(self, body: bytes) -> bytes:
        return wire.without_signed_reasoning(self.turn.context.api, body) if self.unsigned else body

    @property
    def unbound(self) -> "BadTurn":
        """A copy that any remedy may edit.

        No later request builds on a replay, so its cache, signatures and stored history do not matter.
        """
        profile = structs.replace(self.turn.profile, signs_prefix=False, caches_at_last_message=False)
        context = structs.replace(self.turn.context, previous_response=None)
        turn = structs.replace(self.turn, profile=profile, context=context)
        return structs.replace(self, turn=turn, body=wire.without_last_cache_marker(context.api, self.body))


def bad_turn_of(inspection: Inspection, record: TurnRecord, settings: Settings, model: str | None = None) -> BadTurn:
    turn, call = inspection.turn, inspection.call
    require_supported(call.api)
    if turn.context.stored_conversation is not None:
        raise ExperimentError(
            "This request continues a conversation that the provider stores, and every replay would be added to it. "
            "Give a request that holds its whole history."
        )
    if turn.context.is_cache_warmup:
        raise ExperimentError("This request only warms the prompt cache: it asks for no reply.")
    if not (model or turn.context.model):
        raise ExperimentError("This request names no model. Give --model.")
    off = frozenset[str]()
    settings = settings.for_agent(call.agent).model_copy(update={"remedy": off, "shadow": off, "agents": {}})
    unsigned = turn.profile.signs_prefix
    catalogue = Catalogue(settings.models)
    if model and model != turn.context.model:
        profile = catalogue.profile(model)
        unsigned = unsigned or profile.signs_prefix or profile.maker != turn.profile.maker
        context = structs.replace(turn.context, model=model)
        turn = structs.replace(turn, context=context, profile=profile)
    turn = structs.replace(turn, budget=catalogue.budget(turn.context.model, settings))

    notes = []
    if unsigned and any(block.kind is Kind.REASONING for m in turn.context.messages for block in m.blocks):
        notes.append("Signed reasoning is left out of every arm, since it is valid only in the request as it was.")
    if has_hosted_tools(call.body):
        notes.append("Tools that the provider runs are left out of every arm.")
    if turn.context.is_continuation:
        notes.append("The provider holds the earlier history, which no arm can change.")
    return BadTurn(
        turn=turn,
        body=wire.for_sampling(turn.context.api, call.body, model),
        settings=settings,
        tested=_tested(turn, record),
        unsigned=unsigned,
        notes=tuple(notes),
        headers=_headers(call),
    )


def _headers(call: Call) -> dict[str, str]:
    """The beta features that the client turned on. The store and logs keep no headers, so there the body tells."""
    betas = call.headers.get("anthropic-beta") or (wire.betas_for(call.body) if call.api is Api.MESSAGES else "")
    return {"anthropic-beta": betas} if betas else {}


def _tested(turn: Turn, record: TurnRecord) -> Rulebook:
    """The rules to grade by: those that the recorded reply broke, or else all. Others would only add noise."""
    rules = tuple(rule for rule in turn.rulebook.rules if rule.is_tested and rule.origin is not Origin.CLIENT)
    broken = {int(rule.id, 16) for rule in record.users_rules if rule.verdict is Verdict.BROKEN and rule.id}
    return Rulebook(tuple(rule for rule in rules if rule.id in broken) or rules)
