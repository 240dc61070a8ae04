"""The stages that record an agent's steps, languages and failed requests, for the checks that compare turns."""

from msgspec import structs

from rotgauge.checks.detectors import languages, loops
from rotgauge.checks.detectors.refusals import failure_code
from rotgauge.engine.state import ReplyState, RequestState
from rotgauge.model.findings import Code
from rotgauge.model.turn import Step


def add_request(state: RequestState) -> None:
    """Goes on from the previous turn's activity, so a request that is sent again adds nothing twice."""
    turn, settings = state.turn, state.settings
    # After a rewind, or a turn that was not recorded, the request's own history is the record.
    known = turn.previous.activity if turn.previous and turn.change.step is not Step.BRANCHED else None
    activity = loops.with_request(known, turn, settings.checks.repeated_failure_attempts)
    if Code.LANGUAGE_CHANGED not in settings.disable:
        activity = languages.with_user_language(activity, turn, turn.change.first_new if known else 0)
    state.update_turn(activity=activity)


def add_reply(state: ReplyState) -> None:
    """Adds the reply's calls and language."""
    turn = state.turn
    if turn.reply and not turn.reply.failed:
        activity = loops.with_reply(turn.activity, turn.reply.messages)
        state.update_turn(activity=languages.with_reply_language(activity, turn))


def save(state: ReplyState) -> None:
    """Saves the activity for the next turn, and counts a failed request."""
    turn, last = state.turn, state.conversation.last
    failed = state.conversation.failed_requests
    if turn.reply:
        failed = failed + (failure_code(turn) is not None) if turn.reply.failed else 0
    # After a skimmed turn, or if a later request came first, the next turn reads the activity from its own history.
    if last.turn_id == turn.id and not state.call.skim:
        last = structs.replace(last, activity=turn.activity)
    state.update_conversation(last=last, failed_requests=failed)
