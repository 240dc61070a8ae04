import gzip
import hashlib
import subprocess
import sys
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rotgauge.tokens import vocabulary
from rotgauge.tokens.vocabulary import SLICE, count

FOLDER = files("rotgauge.tokens") / "vocab"
NAMES = ["o200k_base", "cl100k_base"]


@pytest.mark.parametrize("name", NAMES)
def test_the_vocabulary_and_its_pattern_are_tiktokens_own(name, monkeypatch):
    from tiktoken_ext import openai_public

    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda url, expected_hash: expected_hash)
    theirs = getattr(openai_public, name)()
    data = gzip.decompress((FOLDER / f"{name}.tiktoken.gz").read_bytes())
    checksum = hashlib.sha256(data).hexdigest()
    assert checksum == theirs["mergeable_ranks"]
    assert f"{checksum}  {name}.tiktoken" in (FOLDER / "SHA256SUMS").read_text().splitlines()
    assert vocabulary._PATTERNS[name] == theirs["pat_str"]
    ranks = data.split()[1::2]
    assert list(map(int, ranks)) == list(range(len(ranks)))


def test_known_counts():
    assert [count("tiktoken is great!", name) for name in NAMES] == [6, 6]
    assert [count("お誕生日おめでとう", name) for name in NAMES] == [8, 9]
    assert count("", "o200k_base") == 0


def test_a_special_token_is_plain_text():
    assert count("<|endoftext|>", "o200k_base") == 7


def test_half_a_surrogate_pair_counts_as_a_replacement_character():
    assert count("a \ud83c b", "o200k_base") == count("a \ufffd b", "o200k_base")


def test_a_million_spaces():
    assert count(" " * 1_000_000, "o200k_base") == pytest.approx(1_000_000 / 128, rel=0.01)


@pytest.mark.parametrize("unit", [" ", "\n", "a", "A", "7", "-", "字", "\u0301", "🙂", " \t", "\ud83c"], ids=ascii)
def test_the_tokenizer_never_sees_more_than_a_slice(unit, monkeypatch):
    seen = []
    monkeypatch.setattr(vocabulary, "cached", lambda function, *given: function(*given))  # the slices are all alike
    monkeypatch.setitem(vocabulary._encoders, "o200k_base", lambda text: seen.append(text) or [])
    count(unit * 30_000, "o200k_base")
    assert "".join(seen) == unit * 30_000
    assert max(map(len, seen)) <= SLICE


@pytest.mark.parametrize("name", NAMES)
@settings(derandomize=True, max_examples=20, deadline=None)
@given(
    words=st.lists(st.sampled_from(["it's", "Żółć", "世界", "1234", "x", *" \n\t,.\"/)<='_。"]), max_size=30),
    length=st.sampled_from([SLICE - 1, SLICE, SLICE + 1, 3 * SLICE]),
)
def test_slicing_leaves_the_count_exact(name, words, length):
    text = (("".join(words) + "end,") * length)[:length]
    assert count(text, name) == len(vocabulary._encoders[name](text))


def test_it_loads_on_first_use_with_no_network_and_no_cache_folder(tmp_path):
    script = """
import socket, sys
socket.socket.connect = socket.getaddrinfo = None
from rotgauge.tokens.vocabulary import count
print("tiktoken" in sys.modules, count("tiktoken is great!", "cl100k_base"))
"""
    folders = dict.fromkeys(["HOME", "TMPDIR", "TIKTOKEN_CACHE_DIR"], str(tmp_path))
    result = subprocess.run([sys.executable, "-c", script], env=folders, capture_output=True, text=True, check=True)
    assert result.stdout == "False 6\n"
    assert list(tmp_path.iterdir()) == []
