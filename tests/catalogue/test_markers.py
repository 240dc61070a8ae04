import json
import tomllib
from importlib.resources import files

import pytest

from rotgauge.catalogue.markers import Meaning, find

DATA = tomllib.loads(files("rotgauge.catalogue").joinpath("data/markers.toml").read_text(encoding="utf-8"))
MARKERS = [
    (Meaning(meaning), place, text.replace("{w}", " some ").replace("{n}", "1,200").replace("{*}", "x "))
    for meaning, clients in DATA.items()
    for places in clients.values()
    for place, texts in places.items()
    for text in texts
]


@pytest.mark.parametrize(("meaning", "place", "marker"), MARKERS)
def test_a_marker_is_found_in_its_place_and_not_in_source_code(meaning, place, marker):
    assert find(marker if place == "whole" else f"first line\n{marker}\nlast line", meaning)
    if "\n" not in marker:
        for source in ('NOTE = "{}"', "  12→  out.push(`{}`);", "cut.py:7:    return s + '{}'", "# ends in {}"):
            assert find(f"import re\n{source.format(marker)}\n", meaning) is None
        assert find(f'NOTE = """\n{marker}\n"""', meaning) is None


@pytest.mark.parametrize(
    "text",
    [
        "it's a long li…310 tokens truncated…ne that's cut",
        json.dumps({"output": "row\n" * 100 + "[... omitted 40 of 296 lines ...]\n" + "row\n" * 100}),
        '{\n  "status": "shi…3120 tokens truncated…ed",\n  "total": 777\n}',
        "... [12\u00a0400 characters omitted] ...",
        "Observation: Output too large (52KB). Saved to a file.",
    ],
)
def test_cuts_in_the_middle_of_other_text(text):
    assert find(text, Meaning.CUT)


@pytest.mark.parametrize(
    "text", ["cache [cleared] at noon", "…N tokens truncated…", "It prints Output too large (sic)."]
)
def test_text_that_is_only_like_a_marker(text):
    assert find(text, Meaning.CUT) is None
