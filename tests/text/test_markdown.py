import random
import re

import pytest

from rotgauge.text import markdown
from rotgauge.text.markdown import blocks

FILE = """\
# Shop
## Before you commit
Run these:
- `make test`
  - with coverage
- `make lint`
Then push.

Build with:

```bash
make all
```

| Task | Command |
| --- | --- |
| test | `pytest` |

> Be kind.
Go on.
"""


def test_each_block_has_its_kind_and_what_introduces_it():
    assert [(block.kind, block.text, block.leads) for block in blocks(FILE)] == [
        ("heading", "Shop", ()),
        ("heading", "Before you commit", ()),
        ("paragraph", "Run these:", ()),
        ("item", "`make test`", ("Run these:",)),
        ("item", "with coverage", ("Run these:", "`make test`")),
        ("item", "`make lint`", ("Run these:",)),
        ("paragraph", "Then push.", ("Run these:",)),
        ("paragraph", "Build with:", ()),
        ("code", "make all", ("Build with:",)),
        ("row", "Task | Command", ()),
        ("row", "test | `pytest`", ()),
        ("quote", "Be kind.", ()),
        ("paragraph", "Go on.", ()),
    ]


def test_code_has_its_info_string_and_headings():
    (code,) = [block for block in blocks(FILE) if block.kind == "code"]
    assert (code.info, code.lead, code.headings) == ("bash", "Build with:", ("Shop", "Before you commit"))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_offset_is_the_start_of_the_line(newline):
    text = FILE.replace("\n", newline)
    offsets = {block.text: block.offset for block in blocks(text)}
    assert offsets["`make lint`"] == text.index("- `make lint`")
    assert offsets["Go on."] == text.index("Go on.")


def test_only_a_wrapped_line_is_joined():
    wrapped = "- Always run the whole suite of tests, with the slow ones among them, by\n  `make test`.\n  Then stop."
    assert [block.text[-15:] for block in blocks(wrapped)] == ["by `make test`.", "Then stop."]


def test_tags_and_bold_lines_are_headings():
    text = "# A\n<house_rules>\n**Tone**\n- Be calm.\n</house_rules>\nSmile.\n<note>Nod.</note>\n<name>"
    assert {block.text: block.headings for block in blocks(text)} == {
        "A": ("A",),
        "Tone": ("A", "house rules", "Tone"),
        "Be calm.": ("A", "house rules", "Tone"),
        "Smile.": ("A",),
        "Nod.": ("A", "note"),
        "<name>": ("A",),
    }


@pytest.mark.parametrize("marker", ["- ", "* ", "• ", "1. ", "2) ", "a) ", "        - "])
def test_any_list_marker_makes_an_item(marker):
    item = blocks(f"Never:\n{marker}push")[-1]
    assert (item.kind, item.text, item.lead) == ("item", "push", "Never:")


def test_a_byte_order_mark_does_not_hide_the_first_heading():
    assert blocks("\ufeff# Shop")[0].kind == "heading"


def test_any_text_gives_blocks_in_order():
    pieces = [*"\n\n\r\t\x00\x0c\xa0>|#:", "- ", "1. ", "```", "<a>", "</a>", "---", "|-|", "**", "go", "  "]
    chance = random.Random(0)
    for _ in range(500):
        text = "".join(chance.choices(pieces, k=14))
        offsets = [block.offset for block in blocks(text)]
        assert offsets == sorted(offsets)
        assert all(offset < len(text) for offset in offsets)


def test_a_plain_paragraph_or_item_is_read_as_the_parser_reads_it(monkeypatch):
    marks = [*"\r\t\x00\x0c\xa0\ufeff>|#:=_~*`-+([•٣", "- ", "1. ", "**", "```", "---", "|-|", "a) ", "    "]
    pieces, chance = [*marks, *["go", "Stop.", "\n", " ", "\nit", "so " * 15] * 5], random.Random(0)
    texts = [chance.choice(("", "- ", "2. ")) + "".join(chance.choices(pieces, k=7)) for _ in range(2000)]
    assert sum(bool(markdown._PLAIN.fullmatch(text)) for text in texts) > 400

    def lines():
        return [list(markdown._parsed_lines(text, 0, len(text))) for text in texts]

    quick = lines()
    monkeypatch.setattr(markdown, "_PLAIN", re.compile("(?!)"))
    assert lines() == quick


@pytest.mark.parametrize("line", ["Hi there.  ", "a) One", "Use <b>tags</b>", "a | b", "Żółw:", "No **bold** # here"])
def test_a_single_line_is_read_as_it_is_in_a_longer_text(line):
    assert blocks(line) == blocks(f"{line}\n")
