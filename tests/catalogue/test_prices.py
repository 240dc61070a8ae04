import subprocess
import sys
from datetime import UTC, datetime

import genai_prices
import pytest
from pydantic import ValidationError

from rotgauge.catalogue import Catalogue
from rotgauge.model.cost import dollars
from rotgauge.model.reply import Usage
from rotgauge.settings import Settings

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)


def price(model, host=None, tokens=1000, at=None, **tables):
    return Catalogue(Settings(models=tables).models).price(model, host, at or NOW.timestamp(), tokens)


@pytest.mark.parametrize(
    "model", ["claude-sonnet-4-5-20250929", "gpt-4o", "gpt-5.4", "gemini-2.5-pro", "deepseek-chat"]
)
@pytest.mark.parametrize("size", [10_000, 200_000, 200_001, 900_000])
def test_a_bill_is_the_librarys_own(model, size):
    usage = Usage(size, cached=4000, output=500, cache_written=3000, cache_written_1h=1000)
    theirs = genai_prices.Usage(
        input_tokens=size,
        cache_read_tokens=4000,
        output_tokens=500,
        cache_write_tokens=3000,
        cache_write_1h_tokens=1000,
    )
    ours = price(model, tokens=size)
    expected = genai_prices.calc_price(theirs, model, genai_request_timestamp=NOW).total_price
    assert ours.of_input(usage) + ours.of_output(usage) == pytest.approx(float(expected))


def test_a_long_request_is_billed_at_its_tier():
    assert price("claude-sonnet-4-5", tokens=200_001).input > price("claude-sonnet-4-5", tokens=200_000).input


def test_the_price_is_that_of_the_turns_date():
    assert price("o3", at=datetime(2025, 5, 1, tzinfo=UTC).timestamp()).input > price("o3").input
    assert None not in (price("o3", at=1e300), price("o3", at=-1e300))


@pytest.mark.parametrize("name", ["anthropic/claude-sonnet-4.5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"])
def test_a_gateways_name_has_the_makers_price(name):
    assert price(name, "127.0.0.1") == price("claude-sonnet-4-5") is not None


def test_an_open_model_has_a_price_only_at_a_known_host():
    assert price("llama-3.3-70b-versatile", "api.groq.com").input > 0
    assert price("llama-3.3-70b-versatile", "127.0.0.1") is None


@pytest.mark.parametrize("name", ["", "prod-chat", "deepseek-r1:8b", "ft:gpt-4o:acme::1", "gpt-99", "x" * 10_000])
def test_an_unknown_price_is_none(name):
    assert price(name) is None


def test_the_users_prices_come_first():
    own = price("gpt-4o", **{"gpt-*": {"input_price": 1, "output_price": 2, "cached_price": 0}})
    assert (own.input, own.output, own.cached, own.cache_write) == (1, 2, 0, 1)
    assert price("prod", prod={"like": "gpt-4o"}) == price("gpt-4o")


@pytest.mark.parametrize("table", [{"input_price": 1}, {"cached_price": 1}, {"input_price": -1, "output_price": 1}])
def test_half_a_price_or_a_negative_one_is_refused(table):
    with pytest.raises(ValidationError, match="input_price"):
        Settings(models={"m": table})


def test_the_library_is_not_loaded_at_the_start():
    code = "import sys; from rotgauge.engine import Engine; from rotgauge.settings import Settings; Engine(Settings());"
    assert subprocess.run([sys.executable, "-c", code + "sys.exit('genai_prices' in sys.modules)"]).returncode == 0


def test_small_amounts_keep_two_digits():
    assert list(map(dollars, (0, 0.00031, 0.0421, 0.1, 1234.5))) == [
        "$0.00",
        "$0.00031",
        "$0.042",
        "$0.10",
        "$1,234.50",
    ]
