import re
from pathlib import Path

import pytest

from rotgauge.cli.ingest.patterns import kind_of

MANUAL = (Path(__file__).parents[3] / "docs/context.md").read_text()
LINES = {
    "newest_image": """
        2026-03-02 09:14:05,120 WARNING agent.history: Multi-image turn truncated: 14 images, sending first 10
        {"level": "warn", "msg": "Multi-image turn truncated: 12 images, sending first 8", "retries": 0}
        Too many images (14), keeping the oldest 10
        Truncating images to the first 10
        images beyond the first 10 were dropped
        only the first 10 of 14 screenshots will be sent
        Discarded the last 4 images: limit is 10
        the 2 most recent images were not sent
        14 images, sending first 10
        2026/03/02 09:14:05 Too many images, keeping first 10
        Image limit exceeded: 14/10, keeping first 10
        will truncate images to first 10
        event=images_truncated kept=first total=14
        worker 0 Multi-image turn truncated: 14 images, sending first 10""",
    "old_image": """
        Multi-image turn truncated: 14 images, sending last 10
        Multi-image turn truncated: 14 images, sending the 10 newest
        dropped all but the latest 3 screenshots
        Removed 2 older screenshots from the history
        images dropped: oldest 4
        first 4 images omitted, last 10 kept
        Truncated 4 oldest images""",
    "history": """
        Context window exceeded, dropping 12 oldest messages
        historyTruncated removed=12
        history compaction finished
        compaction started: dropping 12 oldest messages
        compaction failed, truncating history
        Compacting conversation (182k tokens)
        keeping the last 20 of 64 messages
        Request did not fit so history truncated
        Summarized 30 earlier messages
        Context truncated to fit 8192 tokens""",
    "tool_output": """
        tool result for read_file was clipped at 30000 characters
        Output of tool search trimmed, keeping first 200 lines
        {"event": "tool_output", "truncated": true}
        Observation too long, truncating""",
    "reply": """
        Response was cut off
        {"stop_reason": "max_tokens"}
        LLM response truncated at 4096 tokens""",
    "overflow": "prompt is too long: 210000 tokens > 200000 maximum",
    "other": "Input truncated to 512 tokens\nDropped 4 images\noutput truncated",
    None: """
        Sending 10 images
        history compaction started
        Starting conversation compaction (182k tokens)
        {"event": "history_compaction_start", "messages": 80}
        Context compaction failed, will retry
        history truncation scheduled
        Cut release 1.2, see history
        Evicted 10 old images from cache
        Data truncated for column 'prompt' at row 1
        3 images, sending first 10
        sending first 10 of 10 images
        Loaded conversation history: 20 messages
        History was not truncated
        no truncation needed for 3 images
        0 images dropped, limit 10
        dropped 0 old messages
        {"event": "tool_output", "truncated": false}
        History truncation enabled, max_tokens=4096
        history will be truncated if it exceeds 100 messages
        Truncated table conversation
        Pruned 3 old docker images
        dropped 12 messages from the queue, limit 100
        OSError: image file is truncated
        File "agent/truncated.py", line 3, in history
        tests/test_a.py::test_history_truncated PASSED
        Skipping image a.png: unsupported format
        Executed tool search, result ok
        finish_reason=stop max_tokens=100
        Sending new image to the model, 1200 tokens
        Connection dropped, retrying the last request
        Resized image to max 1024 px""",
}
CASES = [(line.strip(), kind) for kind, lines in LINES.items() for line in lines.strip().splitlines()]
DOCUMENTED = [(line, kind or None) for line, kind in re.findall(r"(?m)^\| `(.+)` \| (?:`(\w+)`|none) \|$", MANUAL)]


@pytest.mark.parametrize(("line", "kind"), CASES + DOCUMENTED)
def test_a_line_is_read_by_its_kind(line, kind):
    assert kind_of(line) == kind


def test_the_manual_shows_every_kind():
    assert len({kind for _, kind in DOCUMENTED}) == 9
