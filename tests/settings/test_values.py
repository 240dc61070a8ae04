import pytest
from pydantic import ValidationError

from rotgauge.settings import Settings


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        *[("usable_budget", typed, 60_000) for typed in (60_000, 6e4, "60000", "60k", " 60 K", "60,000", "60_000")],
        ("usable_budget", "1.5M", 1_500_000),
        ("usable_budget", "1", 1),
        *[("usable_budget", typed, 0.4) for typed in (0.4, "0.4", "40%", "40 %")],
        ("usable_budget", "100%", 1.0),
        *[("max_body_bytes", typed, 128 * 2**20) for typed in ("128MB", "128 MiB", "128m", "134217728")],
        ("cache_bytes", "1.5kb", 1536),
        ("remind_distance", "4k", 4000),
        ("port", "0", 0),
        ("port", "65535", 65535),
        ("read_timeout", "10m", 600.0),
        ("read_timeout", "none", None),
        ("connect_timeout", "2.5s", 2.5),
        ("remind_when", "Always", "always"),
    ],
)
def test_a_value_is_read_as_typed(key, typed, value):
    read = getattr(Settings(**{key: typed}), key)
    assert (read, type(read)) == (value, type(value))


@pytest.mark.parametrize(
    ("key", "typed"),
    [
        *[("usable_budget", t) for t in (0, -1, "0%", "101%", "200000%", 1.5, 60.0, "60.000", "1,5k", "0,400", True)],
        *[("port", typed) for typed in (-1, 65536, "http", True)],
        *[("upstream", t) for t in ("localhost:11434", "ftp://host", "http://", "http://host:port", "http://a b")],
        ("max_images", 0),
        ("max_body_bytes", "0MB"),
        ("max_body_bytes", "lots"),
        ("read_timeout", 0),
        ("connect_timeout", float("nan")),
        ("disable", 3),
    ],
)
def test_a_wrong_or_ambiguous_value_is_refused(key, typed):
    with pytest.raises(ValidationError, match=key):
        Settings(**{key: typed})


@pytest.mark.parametrize(
    "typed",
    [
        "over-budget,image-order",
        "over-budget, image-order,",
        "OVER_BUDGET image-order",
        '["over-budget", "image-order"]',
        "[over-budget;image-order]",
        ["over-budget,image-order"],
    ],
)
def test_a_list_is_read_as_typed(typed):
    assert Settings(disable=typed).disable == {"over-budget", "image-order"}
