from rotgauge.judge.sections import LONGEST, sections_of
from rotgauge.model.rules import Origin


def chapters(edited=None):
    body = "Some words about the project.\n" * 20 + "```sh\n# not a heading\nmake\n```\n"
    return "".join(f"## Part {n}\n{'A new line. ' * 9 if n == edited else ''}\n{body}" for n in range(60))


def texts(text):
    return [section.text for section in sections_of(text, Origin.PROJECT)]


def test_a_long_file_is_cut_at_headings_and_nothing_is_lost():
    parts = texts(chapters())
    assert all(part.startswith("## Part") and len(part) <= LONGEST for part in parts)
    assert "\n".join(parts) == chapters().strip()


def test_an_edit_changes_only_its_own_section():
    before = set(texts(chapters()))
    assert [len(set(texts(chapters(edited))) - before) for edited in (0, 17, 59)] == [1, 1, 1]


def test_a_text_with_no_line_breaks_is_cut_too():
    assert [len(part) for part in texts("x" * 4 * LONGEST)] == [LONGEST] * 4
