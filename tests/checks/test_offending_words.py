import pytest

from tests.builders import Dialogue, Session, finding


@pytest.mark.parametrize(
    ("rule", "reply", "quote"),
    [
        ("Never use emojis.", "It is sent. Have a nice day 🙂. It comes on Monday.", "Have a nice day 🙂."),
        ('Never use the word "cheap".', "We have two. The red one is cheap.", "The red one is cheap."),
        ('End every reply with "Done".', "We have two. Both are red.", "Both are red."),
        ("Keep replies under 5 words.", "We have two. Both are red.", "We have two. Both are red."),
        ("Always answer in JSON.", "We have two. Both are red.", "We have two. Both are red."),
    ],
)
def test_a_broken_rule_quotes_the_offending_words(rule, reply, quote):
    record = Session().send(Dialogue(system=rule).user("What do you have?"), reply)
    assert [one.quote for one in finding(record, "rule-broken").evidence] == [rule, quote]


def test_the_quote_obeys_the_capture_level_and_is_masked():
    dialogue, reply = Dialogue(system="Never use emojis.").user("Well?"), "Hello. Use sk-" + "a1B2c3D4" * 6 + " 🙂"
    records = [Session(capture=level).send(dialogue, reply, keep=False) for level in ("metrics", "evidence")]
    assert [finding(record, "rule-broken").evidence[1].quote for record in records] == [None, "Use [masked] 🙂"]
