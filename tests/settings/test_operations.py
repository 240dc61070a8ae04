"""The settings of a proxy that is left running."""

import pytest

from rotgauge.settings import SettingsError, load


@pytest.fixture(autouse=True)
def no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [
        ("workers", "1", 1),
        ("workers", "64", 64),
        ("retention_age", "2w", 14 * 86_400),
        ("retention_age", "1.5d", 36 * 3600),
        ("retention_age", "Off", None),
        ("retention_size", "1MB", 1024**2),
        ("retention_size", "off", None),
        ("allow_origins", "HTTPS://A.example:443/, http://[::1]:3000", ("https://a.example", "http://[::1]:3000")),
        ("allow_origins", '["http://a.example"]', ("http://a.example",)),
    ],
)
def test_a_value_as_typed(key, typed, meant):
    assert getattr(load({key: typed}), key) == meant


@pytest.mark.parametrize(
    ("key", "typed", "flag"),
    [
        ("workers", "0", "--workers"),
        ("workers", "65", "--workers"),
        ("retention_age", "30", "--retention-age"),
        ("retention_age", "0d", "--retention-age"),
        ("retention_size", "1023KB", "--retention-size"),
        *(("allow_origins", [text], "--allow-origin") for text in ("*", "null", "a.example", "https://a.example/app")),
    ],
)
def test_a_bad_value_names_its_flag(key, typed, flag):
    with pytest.raises(SettingsError, match=f"^flag {flag}: bad value"):
        load({key: typed})
