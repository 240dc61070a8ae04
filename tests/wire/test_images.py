import base64
import struct

import pytest

from rotgauge.model.context import Api
from rotgauge.wire.images import from_base64, from_url
from tests.builders import Dialogue, png
from tests.wire.reading import blocks, read

URL = png(1, 300, 200)
DATA = URL.split(",")[1]
SOURCE = {"type": "image", "source": {"type": "base64", "data": DATA}}


def test_images_in_messages_and_results(api):
    context = read(api, Dialogue(api).user("See", [URL]).tool("shot", "Done", images=[png(2)]).body())
    own, returned = [b for m in context.messages for b in m.blocks if b.image]
    assert (own.image.width, own.image.height, own.image.size) == (300, 200, len(base64.b64decode(DATA)))
    assert own.image.id == from_url(URL).id != returned.image.id
    assert (own.call_id, bool(returned.call_id)) == (None, True)


@pytest.mark.parametrize(
    ("api", "item"),
    [
        (Api.CHAT, {"role": "user", "content": [{"type": "image_url", "image_url": URL}]}),
        (Api.RESPONSES, {"type": "computer_call_output", "output": {"type": "computer_screenshot", "image_url": URL}}),
        (Api.RESPONSES, {"type": "code_interpreter_call", "outputs": [{"type": "image", "url": URL}]}),
        (Api.RESPONSES, {"type": "image_generation_call", "result": DATA}),
        (Api.RESPONSES, {"type": "video_read_call_output", "output": {"frames": [{"image_url": URL}]}}),
        (Api.MESSAGES, {"role": "user", "content": [{"type": "document", "source": {"content": [SOURCE]}}]}),
    ],
)
def test_every_other_site(api, item):
    found = blocks(api, item)
    assert [block.image for block in found if block.image] == [from_url(URL)]
    assert not any(DATA[:40] in block.text for block in found)


def test_a_jpegs_size_may_come_late():
    profile = b"\xff\xe2" + struct.pack(">H", 60_002) + bytes(60_000)
    frame = b"\xff\xc0" + struct.pack(">HBHHB", 17, 8, 480, 640, 3) + bytes(9)
    image = from_base64(base64.encodebytes(b"\xff\xd8" + profile * 3 + frame).decode())
    assert (image.width, image.height) == (640, 480)


@pytest.mark.parametrize("data", ["", "A", "żż", "bm90IGFuIGltYWdl"])
def test_bad_data_has_no_size(data):
    assert from_base64(data).width is None


@pytest.mark.parametrize(
    ("template", "same"),
    [
        ("/a.png?X-Amz-Signature={0}&X-Amz-Date={0}", True),
        ("/a?sv=1&se={0}&sig={0}", True),
        ("/a.png?Expires={0}&Signature={0}&Key-Pair-Id=k", True),
        ("/a.png?ex={0}&is={0}&hm={0}", True),
        ("/a.png?token={0}", True),
        ("/render?slide=3&token={0}", True),
        ("/download?token={0}", False),
        ("/render?slide={0}&sig=x", False),
        ("/a.png?versionId={0}&X-Amz-Signature=x", False),
        ("/frame?st={0}", False),
    ],
)
def test_a_urls_identity(template, same):
    first, second = (from_url("https://example.com" + template.format(n)).id for n in (1, 2))
    assert (first == second) is same
