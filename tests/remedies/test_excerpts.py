import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rotgauge.model.originals import lines_of
from rotgauge.remedies.excerpts import excerpt

HANDLE = "rg_" + "a" * 32
ROWS = [{"id": n, "error": None, "city": "Łódź" if n == 333 else "Oslo"} for n in range(800)]
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=8).map(lambda text: text * 40),
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(st.text(max_size=4), inner, max_size=6),
    max_leaves=15,
)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(VALUES, min_size=1, max_size=4), st.integers(50, 2000))
def test_json_stays_json_of_its_type(values, room):
    for value in (values * 20, {"data": values * 20}):
        text = excerpt(json.dumps(value), room, (), HANDLE)
        assert type(json.loads(text)) is type(value)
        assert HANDLE in text


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"ok": True, "page": {"rows": ROWS}}),
        json.dumps({str(row["id"]): row for row in ROWS}, indent=2),
        json.dumps(json.dumps(ROWS, ensure_ascii=False)),
        "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS),
        "; ".join(f"id={row['id']} city={row['city']}" for row in ROWS),
    ],
    ids=["nested", "table", "string", "lines", "one line"],
)
def test_a_named_row_stays_in_any_form(text):
    short = excerpt(text, 1500, [re.compile("oslo"), re.compile("łódź")], HANDLE)
    assert re.search(r"333.{1,40}Łódź", short)
    assert "400" not in short
    assert len(short) < 3500


def test_numbers_and_a_field_with_the_notes_name_stay():
    text = '{"price": 1.10, "id": 12345678901234567890123, "_trimmed": 1, "rows": ' + json.dumps(ROWS) + "}"
    assert excerpt(text, 900, (), HANDLE).startswith('{"price":1.10,"id":12345678901234567890123,"_trimmed":1,')


def test_a_failed_row_stays():
    rows = [*ROWS[:400], {"id": "x", "error": "out of stock"}, *ROWS[400:]]
    assert rows[400] in json.loads(excerpt(json.dumps(rows), 900, (), HANDLE))


def test_half_a_surrogate_pair_still_gives_json():
    assert HANDLE in json.loads(excerpt(json.dumps(["\ud83d", *ROWS]), 900, (), HANDLE).encode())["_trimmed"]


def test_the_gaps_name_exactly_the_lines_left_out():
    text = "".join(f"error {'x' * (n // 100)}\r\n" if n % 100 == 50 else f"line {n}\r\n" for n in range(900))
    gap = re.compile(r"\[… lines? ([\d-]+) left out.*\n")
    short = excerpt(text, 900, (), HANDLE)
    assert len(gap.findall(short)) > 3
    assert gap.sub(lambda found: lines_of(text.encode(), found[1]).decode(), short) == text
