"""Corrects a conversation's count by the usage that its upstream reports.

The reported size is taken to be `rate * counted + unseen`. The rate is the tokenizer's, and is learnt from the growth
between turns, where whatever the provider adds to every request cancels out. The last trusted report gives the rest.

Usage is ignored when it cannot be trusted: after a hosted tool, a failed or cut-off reply, an edit by the provider, a
truncation, or stored history that rotgauge did not see.
"""

from msgspec.structs import replace

from rotgauge.model.context import Context
from rotgauge.model.conversation import Correction
from rotgauge.model.hashing import digest
from rotgauge.model.profile import Profile
from rotgauge.model.reply import Reply, Stop
from rotgauge.model.size import PARTS, Tokens

LOWEST_RATE, HIGHEST_RATE = 0.7, 1.6
"""How far another tokenizer can be from the count. A report under the lowest rate means that input was cut."""
LOWEST_EXACT_RATE, HIGHEST_EXACT_RATE = 0.9, 1.1
MOST_UNSEEN = 32_000
"""What a provider may add unseen, such as a gateway's own prompt. In a larger context, as much again as was counted."""

_PRIOR = 500  # tokens of growth at a rate of 1, so that one short turn cannot set the rate
_MEMORY = 50_000  # tokens of growth, after which the older half is forgotten
_NOISE = 100  # tokens by which framing alone can move one turn's growth


def learn(correction: Correction, counted: int, context: Context, reply: Reply, profile: Profile) -> Correction:
    """The correction after a turn whose uncorrected count was `counted`."""
    reported = reply.usage.input
    if not reported or not _describes_the_request(context, reply):
        return correction
    if reported < counted * _rates(profile)[0] - min(_NOISE, counted // 10):
        return correction
    model = _fingerprint(profile)
    if correction.model != model or not correction.counted:
        return Correction(model, counted, reported)

    grew, reported_grew = counted - correction.counted, reported - correction.reported
    latest = replace(correction, counted=counted, reported=reported)
    if grew <= 0:
        return latest
    if reported_grew < grew * LOWEST_RATE - _NOISE or reported_grew <= 0:
        # Below the count, the upstream is dropping history to stay in its window. Above it, something unseen has left.
        return correction if reported < counted else latest
    if reported_grew > grew * HIGHEST_RATE + _NOISE:  # something unseen came in, which says nothing of the rate
        return latest
    fade = 2 if correction.counted_growth > _MEMORY else 1
    return replace(
        latest,
        counted_growth=correction.counted_growth // fade + grew,
        reported_growth=correction.reported_growth // fade + reported_grew,
    )


def corrected(tokens: Tokens, correction: Correction, profile: Profile) -> Tokens:
    """`tokens` as the upstream is expected to report them. What no part explains is overhead."""
    counted = tokens.estimated
    if not correction.counted or not counted:
        return tokens
    if correction.model != (model := _fingerprint(profile)):
        if not _shares_a_hidden_prompt(correction, model):
            return tokens
        correction = Correction(model, correction.counted, correction.reported)
    lowest, highest = _rates(profile)
    rate = min(max((correction.reported_growth + _PRIOR) / (correction.counted_growth + _PRIOR), lowest), highest)
    # When history is cut, what was unseen in it goes too.
    unseen = (correction.reported - rate * correction.counted) * min(1, counted / correction.counted)
    if correction.counted_growth:
        most: float = max(MOST_UNSEEN, counted)
    else:
        # One report alone could be anything, so it is believed only as far as a hidden prompt would explain it.
        most = MOST_UNSEEN if unseen <= MOST_UNSEEN else counted * (HIGHEST_RATE - 1)
    estimated = round(max(rate * counted + min(unseen, most), lowest * counted))

    scale = min(rate, estimated / counted)
    parts = {part: int(getattr(tokens, part) * scale) for part in PARTS}
    parts["overhead"] += estimated - sum(parts.values())
    return Tokens(estimated, tokens.reported, **parts)


def _fingerprint(profile: Profile) -> str:
    """Hashes of the family and the name. It is stored, and a client may put anything in the name, even a key."""
    return f"{digest(profile.name.partition('-')[0]):x}-{digest(profile.name):x}"


def _shares_a_hidden_prompt(correction: Correction, model: str) -> bool:
    """An agent keeps its prompt when it changes between the models of one family, as from Opus to Sonnet."""
    is_hidden = correction.reported > correction.counted * HIGHEST_RATE
    return is_hidden and correction.model.partition("-")[0] == model.partition("-")[0]


def _rates(profile: Profile) -> tuple[float, float]:
    return (LOWEST_EXACT_RATE, HIGHEST_EXACT_RATE) if profile.exact_tokens else (LOWEST_RATE, HIGHEST_RATE)


def _describes_the_request(context: Context, reply: Reply) -> bool:
    """Whether the usage is the size of what was counted, read once and whole."""
    if reply.failed or reply.stop is Stop.LENGTH or reply.used_hosted_tools or reply.provider_edited:
        return False
    return bool(context.held) or not context.is_continuation
