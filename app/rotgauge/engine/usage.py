"""The stages that use the token usage which the provider reports with its reply."""

from msgspec import structs

from rotgauge import tokens
from rotgauge.engine.state import ReplyState
from rotgauge.model.context import Kind
from rotgauge.model.findings import Code
from rotgauge.model.record import RemedyOutcome


def read_usage(state: ReplyState) -> None:
    """Adds the reported size of the request to the turn, and the tokens that remedies added to it."""
    turn = state.turn
    reported = turn.reply.usage.input if turn.reply else None
    # A stored conversation may have been empty when it was first seen, which only its usage can show.
    began_here = turn.number == 1 and turn.context.previous_response is None and not state.link.after_gap
    nothing_hidden = began_here and reported is not None and reported <= 1.1 * state.counted + 10
    applied = sum(record.tokens for record in state.remedies if record.outcome is RemedyOutcome.APPLIED)
    state.update_turn(
        partial=turn.partial and not nothing_hidden,
        tokens=structs.replace(turn.tokens, reported=reported),
        added_tokens=applied + _restored_tokens(state),
    )


def _restored_tokens(state: ReplyState) -> int:
    """What the edits of earlier turns added to a signed history, less the thinking that was left out."""
    if not (signed := state.call.signed):
        return 0
    unsigned = (entry for entry in state.turn.entries if entry.item in signed.unsigned) if signed.unsigned else ()
    blocks = (pair for entry in unsigned for pair in zip(entry.message.blocks, entry.block_tokens, strict=True))
    return sum(edit.tokens for edit in signed.edits) - sum(size for b, size in blocks if b.kind is Kind.REASONING)


def learn_correction(state: ReplyState) -> None:
    """Updates the ratio of reported to counted tokens, unless the upstream read less than was sent."""
    turn = state.turn
    codes = [*state.link.conversation.last.codes, *(finding.code for finding in state.findings)]
    if turn.reply and not turn.partial and Code.UPSTREAM_TRUNCATED not in codes:
        counted = state.counted + turn.added_tokens
        learned = tokens.learn(state.conversation.correction, counted, turn.context, turn.reply, turn.profile)
        state.update_conversation(correction=learned)
