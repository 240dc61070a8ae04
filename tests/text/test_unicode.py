import pytest

from rotgauge.model.hashing import digest
from rotgauge.text import unicode

HIGH, LOW = "\ud83d", "\ude00"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\ufeffżółć 😀", "\ufeffżółć 😀"),
        (f"a{HIGH}b", "a\ufffdb"),
        (f"a{HIGH}", "a\ufffd"),
        (HIGH + LOW, "😀"),
        (LOW + HIGH + HIGH + LOW, "\ufffd\ufffd😀"),
    ],
    ids=ascii,
)
def test_half_a_pair_is_joined_or_replaced(text, expected):
    assert unicode.well_formed(text) == expected
    assert unicode.encode(text) == expected.encode()
    assert unicode.encode_json({"k": [text]}) == f'{{"k":["{expected}"]}}'.encode()


def test_a_bad_byte_is_replaced_and_no_other_encoding_is_tried():
    assert unicode.decode("café".encode("latin-1")) == "caf\ufffd"


def test_bytes_that_are_passed_on_stay_as_they_were():
    data = bytes(range(256)) + "ż".encode() + b"\xed\xa0\xbd"
    assert unicode.unescape_exact(unicode.escape_exact(data)) == data


def test_the_stored_hash_of_malformed_text_is_that_of_its_exact_bytes():
    assert digest(f"a{HIGH}") == digest(b"a\xed\xa0\xbd") != digest("a\ufffd")
