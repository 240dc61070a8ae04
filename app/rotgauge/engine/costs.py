"""The stage that prices a turn, and the findings that waste tokens."""

from msgspec import structs

from rotgauge.catalogue import Catalogue
from rotgauge.catalogue.prices import Price
from rotgauge.engine.state import ReplyState
from rotgauge.model.cost import Cost, dollars
from rotgauge.model.findings import Code, Finding
from rotgauge.model.reply import Usage

_LOOPS = (Code.REPEATED_ACTION, Code.REPEATED_FAILURE, Code.STALE_REPLY)
_DIGITS = 9


class Costs:
    """Prices the reported usage. A turn with no usage, or with an unknown price, has no cost."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue

    def add(self, state: ReplyState) -> None:
        turn = state.turn
        if turn.reply is None or not (sent := turn.reply.usage.input):
            return
        usage = turn.reply.usage
        if usage.cached > sent:  # some gateways report the cached tokens beside the prompt's, not among them
            usage = structs.replace(usage, input=(sent := sent + usage.cached))
        price = self._catalogue.price(turn.context.model, turn.upstream_host, state.call.at, sent)
        if price is None:
            return
        cost = Cost(
            round(price.of_input(usage) + price.of_output(usage), _DIGITS), sent, usage.cached, usage.output or 0
        )
        state.update_turn(cost=cost)
        state.findings = tuple([_priced(finding, cost, usage, price) for finding in state.findings])


def _priced(finding: Finding, cost: Cost, usage: Usage, price: Price) -> Finding:
    """Adds what the finding cost on this turn, as a number and as a sentence."""
    if finding.code in _LOOPS:
        usd, sentence = cost.usd, "This turn alone cost {}."
    elif not finding.tokens:
        return finding
    elif finding.code is Code.CACHE_PREFIX_BROKEN:
        missed = cost.input - cost.cached
        extra = price.of_input(usage) - price.of_cached(cost.input)
        usd, sentence = extra * min(finding.tokens / max(missed, 1), 1), "That cost {} more on this turn."
    elif finding.code is Code.UNUSED_TOOLS:
        # Definitions open the prompt, so they are the first to be read from the cache.
        cached = min(finding.tokens, cost.cached)
        rest = price.of_input(usage) - price.of_cached(cost.cached)
        usd = price.of_cached(cached) + rest * min((finding.tokens - cached) / max(cost.input - cost.cached, 1), 1)
        sentence = "They cost {} on this turn."
    else:
        usd, sentence = price.of_input(usage) * min(finding.tokens / cost.input, 1), "It cost {} on this turn."
    if usd <= 0:
        return finding
    message = f"{finding.message} {sentence.format(dollars(usd))}"
    return structs.replace(finding, usd=round(usd, _DIGITS), message=message)
