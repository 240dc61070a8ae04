"""Measures `newest-image-dropped` on the browsing runs, replayed by agents that keep three screenshots each way."""

from collections.abc import Iterator

from bench.corpus import Corpus, Figure, answer_of, request_of
from rotgauge.engine import Engine
from rotgauge.model.findings import Code
from rotgauge.settings import Settings

KEPT = 3
OLDEST, NEWEST = slice(KEPT), slice(-KEPT, None)


def measure(corpus: Corpus) -> Iterator[Figure]:
    runs = [run for run in corpus.runs if run.get("dropped_images")]
    for name, kept, placeholder in (
        ("oldest three: runs that raise newest-image-dropped from turn 4 on", OLDEST, False),
        ("newest three: runs that never raise it", NEWEST, False),
        ("newest three, with the agent's placeholder: runs that never raise it", NEWEST, True),
    ):
        right = 0
        for run in runs:
            raised = list(_replay(run, kept, placeholder))
            right += raised == [kept is OLDEST and turn >= KEPT for turn in range(len(raised))]
        yield Figure(name, f"{right} of {len(runs)}", "all 4", right == len(runs) == 4)


def _observations(run: dict) -> dict[int, tuple[str, dict, str]]:
    """By message index: the text as it was first sent, the screenshot, and the text that the agent leaves later."""
    messages = run["messages"]
    live = {i: message["content"] for i, message in enumerate(messages) if isinstance(message["content"], list)}
    wording = live[min(live)][0]["text"].partition("\n")[0]
    placeholder = "Observation:" + messages[run["dropped_images"][0]["index"]]["content"].rpartition("Observation:")[2]
    observations = {index: (text["text"], image, placeholder) for index, (text, image) in live.items()}
    for dropped in run["dropped_images"]:
        left = messages[dropped["index"]]["content"]
        image = {"type": "image_url", "image_url": {"url": dropped["url"]}}
        observations[dropped["index"]] = (left.replace(placeholder, wording), image, left)
    return observations


def _replay(run: dict, kept: slice, placeholder: bool) -> Iterator[bool]:
    """Whether each turn raised the finding."""
    engine, observations = Engine(Settings()), _observations(run)
    for end, reply in enumerate(run["messages"]):
        if reply["role"] != "assistant":
            continue
        messages = run["messages"][:end]
        indexes = sorted(index for index in observations if index < end)
        for index in indexes:
            text, image, left = observations[index]
            whole = [{"type": "text", "text": text}, image]
            content = whole if index in indexes[kept] else left if placeholder else text
            messages[index] = {"role": "user", "content": content}
        report = engine.inspect(request_of(run, messages), answer_of(run, reply))
        yield any(finding.code is Code.NEWEST_IMAGE_DROPPED for finding in report.record.findings)
