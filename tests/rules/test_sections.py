"""A prompt is read and cached by section."""

import random

import pytest

from rotgauge.rules import book as books
from rotgauge.rules import stances
from rotgauge.rules.actions import reading
from rotgauge.rules.extract.statements import read
from rotgauge.rules.grammar import sentences, tags_in
from rotgauge.rules.grammar.tokens import possible_tags
from rotgauge.text import markdown
from tests.rules.support import say, whole_book
from tests.rules.test_released_rules import RELEASED

PIECES = (
    *("# Rules", "## Refunds", "**Output**", "Billing", "<rules>", "</rules>", "<example>", "</example>", "---"),
    *("Never:", "Before you commit:", "Answer with one of:", "For example:", "```\n- Reply in XML.\n\n# No\n```"),
    *("- Use emoji", "- `make lint`", "  - Reply in JSON.", "2. Never run `pip`.", "> Be brief.", "| a | b |\n|-|-|"),
    *("Always answer in Polish.", "Always answer in French.", "If it fails, say so.", "Keep it under 50 words."),
    "The depot lies in the north of the town, and has twelve gates for the vans that come in the morning.",
)


def prompt(clock, shop="corner"):
    parts = [
        f"## Desk {n}\n\nThe {shop} desk opens early.\n\n- Never run `rm desk_{n}`.\n- Never share the key of room_{n}."
        for n in range(40)
    ]
    return "\n\n".join(["Always answer in Polish.", *parts[:20], f"## Now\n\nThe time is {clock}.", *parts[20:]])


def counted(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(given[0]) or function(*given))
    return calls


def test_a_new_timestamp_has_only_its_own_section_read_and_no_conflicts_sought(monkeypatch):
    markdown.PARSED.clear()
    first, actions = whole_book(prompt("9:59")), list(reading.read_text(prompt("9:59")))
    parsed, resolved = counted(monkeypatch, stances, "read"), counted(monkeypatch, books, "resolve")
    framed = counted(monkeypatch, reading, "_wordings")
    second = whole_book(prompt("10:00 on a Wednesday"))
    assert len(list(reading.read_text(prompt("10:00 on a Wednesday")))) == len(actions) == 40
    assert [own.text for own in parsed] == ["Now", "The time is 10:00 on a Wednesday."]
    assert [own.text for own in framed] == ["The time is 10:00 on a Wednesday."]
    assert not resolved
    assert [rule.id for rule in second.rules] == [rule.id for rule in first.rules]
    assert [rule.position for rule in second.rules] != [rule.position for rule in first.rules]


def test_messages_that_hold_the_same_sections_share_their_statements():
    markdown.PARSED.clear()
    one, other = (read(say("system", prompt(clock))) for clock in ("9:59", "10:00"))
    assert len(one.groups) > 40
    assert all(ours is theirs for ours, theirs in zip(one.groups, other.groups, strict=True))


@pytest.mark.parametrize("seed", range(20))
def test_sections_from_the_cache_give_what_one_reading_of_the_whole_gives(seed, monkeypatch):
    chance = random.Random(seed)
    pieces = [chance.choice(PIECES) + chance.choice(("\n", "\n\n")) for _ in range(90)]
    read(say("system", "".join(pieces)))
    pieces[chance.randrange(90)] = chance.choice(PIECES) + "\n"
    text = "".join(pieces)

    def found():
        stated = read(say("system", text))
        placed = [(own.id, own.text, own.doubt, own.subject) for own in stated.all]
        return list(sentences(text)), placed, stated.shares, list(reading.read_text(text))

    assert len(markdown.sections(text)) > 1
    cached = found()
    monkeypatch.setattr(markdown, "_section_starts", lambda _: ())
    markdown.sections.cache_clear()
    assert len(markdown.sections(text)) == 1
    assert found() == cached


def test_a_list_of_choices_may_span_several_sections():
    names = [f"The department for parcels number {n}" for n in range(50)]
    text = "Answer with only one of the following:\n" + "".join(f"- {name}\n" for name in names)
    assert len(markdown.sections(text)) > 2
    assert next(sentences(text)).items == tuple(names)


def test_the_quick_search_for_tags_misses_none():
    shapes = {"mark", "comma", "colon", "pause", "stop", "symbol", "placeholder"}
    missed = {
        tag for sentence in RELEASED for line in sentence.split("\n") for tag in tags_in(line) - possible_tags(line)
    }
    assert {tag for tag in missed if not tag.startswith("bound")} <= shapes
