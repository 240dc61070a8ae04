import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rotgauge.catalogue import Catalogue
from rotgauge.model.context import Image
from rotgauge.tokens.images import image_tokens

profile = Catalogue().profile


def cost(model, width, height, detail=None):
    return image_tokens(Image(1, width, height, detail=detail), profile(model).counting.image_tokens)


@pytest.mark.parametrize(
    ("model", "width", "height", "detail", "tokens"),
    [
        ("gpt-4o", 511, 511, None, 255),
        ("gpt-4o", 512, 512, None, 255),
        ("gpt-4o", 513, 512, None, 425),
        ("gpt-4o", 1024, 1024, "high", 765),
        ("gpt-4o", 2048, 4096, "high", 1105),
        ("gpt-4o", 4096, 8192, "low", 85),
        ("gpt-4o-mini", 512, 512, None, 8500),
        ("gpt-5", 1024, 1024, None, 630),
        ("o3", 1024, 1024, None, 675),
        ("gpt-4.1-mini", 1024, 1024, None, 1659),
        ("gpt-5-mini", 1800, 2400, None, 1743),
        ("gpt-6-astra", 1024, 1024, "high", 1229),
        ("gpt-6-astra", 2048, 2048, "high", 3000),
        ("gpt-6-astra", 4096, 512, "high", 2458),
        ("gpt-6-astra", 2048, 2048, "auto", 4916),
        ("gpt-6-astra", 2048, 2048, "low", 308),
        ("gpt-5.4", 2048, 2048, None, 3000),
        ("gpt-5.4", 2048, 2048, "original", 4916),
        ("gemini-2.5-pro", 384, 384, None, 258),
        ("gemini-2.5-pro", 960, 540, None, 1548),
        ("gemini-2.5-pro", 960, 540, "low", 64),
        ("gemini-3-pro-preview", 960, 540, "medium", 560),
        ("gemini-3-pro-preview", 960, 540, "high", 1120),
        ("gemini-3-pro-preview", 320, 240, None, 1120),
        ("gemini-3-pro-preview", 3840, 2160, None, 1120),
    ],
)
def test_published_prices(model, width, height, detail, tokens):
    assert cost(model, width, height, detail) == tokens


@pytest.mark.parametrize(
    ("size", "standard", "high"),
    [
        ((200, 200), 64, 64),
        ((1000, 1000), 1296, 1296),
        ((1092, 1092), 1521, 1521),
        ((1920, 1080), 1560, 2691),
        ((2000, 1500), 1564, 3888),
        ((3840, 2160), 1560, 4784),
    ],
)
def test_claudes_published_prices(size, standard, high):
    assert cost("claude-sonnet-4-6", *size) == standard
    assert cost("claude-opus-4-7", *size) == high


def test_an_image_of_unknown_size_is_priced_as_a_screenshot():
    assert cost("gpt-4o", None, None) == cost("gpt-4o", 0, 0) == 765
    assert cost("gpt-4o", None, None, "low") == 85


@settings(derandomize=True, max_examples=200)
@given(
    st.sampled_from(["gpt-4o", "gpt-5-mini", "gpt-6", "claude-opus-5", "gemini-3-pro"]),
    st.integers(-1, 2**32),
    st.integers(-1, 2**32),
)
def test_any_header_gives_a_possible_price(model, width, height):
    assert 0 < cost(model, width, height) <= 36_000
