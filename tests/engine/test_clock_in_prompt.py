"""A prompt with a clock in it is a new message on every turn. Only the part around the clock may be read again."""

from collections import Counter

import pytest

from rotgauge.conversations import documents, prompt_identity
from rotgauge.model.context import Api
from rotgauge.rules import restatement
from rotgauge.text import markdown, scanning
from rotgauge.tokens import vocabulary
from tests.builders import Dialogue, Session

PARAGRAPH = "The depot lies in the north of the town, and has twelve gates for the morning vans. "
READERS = (
    (markdown, "_section"),
    (vocabulary, "_count"),
    (prompt_identity, "_sketch_of"),
    (documents, "_labels"),
    (restatement, "_sentences"),
    (scanning, "_holds"),
)


@pytest.mark.parametrize("api", [Api.CHAT, Api.MESSAGES])
@pytest.mark.parametrize("at", [0, 40, 80])
def test_the_second_turn_reads_a_small_part_of_what_the_first_did(api, at, monkeypatch):
    characters = Counter()

    def counting(name, function):
        return lambda text, *given: characters.update({name: len(text)}) or function(text, *given)

    for module, name in READERS:
        monkeypatch.setattr(module, name, counting(name, getattr(module, name)))
    markdown.PARSED.clear()
    markdown.sections.cache_clear()
    parts = [f"## Desk {n}\n\n{PARAGRAPH * 4}\n\n- Never run `rm desk_{n}`." for n in range(80)]
    session, turns = Session(), []
    for clock in ("9:59", "10:00"):
        prompt = "\n\n".join([*parts[:at], f"The time is {clock}.", *parts[at:]])
        session.send(Dialogue(api, prompt).user("Hello."))
        turns.append(characters.copy())
        characters.clear()
    assert len(prompt) > 25_000
    assert turns[0].keys() == {name for _, name in READERS}
    shares = {name: turns[1][name] / whole for name, whole in turns[0].items()}
    assert shares.pop("_sentences") < 0.55  # it reads only the two ends
    assert max(shares.values()) < 0.2, shares
