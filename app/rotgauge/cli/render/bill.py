"""The line about cost in the summary of `check` and `run`."""

from collections import defaultdict

from rotgauge.cli.render.terminal import Terminal, counted
from rotgauge.model.cost import dollars
from rotgauge.model.findings import Code
from rotgauge.model.record import TurnRecord
from rotgauge.privacy import printable

_MODELS_SHOWN = 3


class Bill:
    """Adds up the turns' costs. Traffic that reports no usage prints nothing."""

    def __init__(self) -> None:
        self._usd = 0.0
        self._turns = self._priced = self._input = self._cached = self._output = 0
        self._by_code: defaultdict[Code, float] = defaultdict(float)
        self._unknown: dict[str, None] = {}

    def add(self, record: TurnRecord) -> None:
        self._turns += 1
        if cost := record.cost:
            self._priced += 1
            self._usd += cost.usd
            self._input += cost.input
            self._cached += cost.cached
            self._output += cost.output
            for code, usd in record.finding_costs.items():
                self._by_code[code] += usd
        elif record.usage and len(self._unknown) < _MODELS_SHOWN:
            self._unknown[record.model] = None

    def show(self, terminal: Terminal) -> None:
        if self._priced:
            scope = f" on {self._priced:,} of the {counted(self._turns, 'turn')}" if self._priced < self._turns else ""
            terminal.line(
                f"Cost: {dollars(self._usd)}{scope}, for {counted(self._input, 'input token')} "
                f"({self._cached / self._input:.0%} cached) and {self._output:,} of output."
            )
        if ranked := sorted(self._by_code.items(), key=lambda item: -item[1]):
            terminal.line(f"  Of that: {', '.join(f'{code} {dollars(usd)}' for code, usd in ranked)}.")
        if self._unknown:
            names = ", ".join(name or "an unnamed model" for name in self._unknown)
            hint = 'Set input_price and output_price in a [models."NAME"] table.'
            terminal.line(printable(f"No price is known for {names}. {hint}"), "dim")
