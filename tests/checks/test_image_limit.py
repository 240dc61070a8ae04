import base64

import pytest

from rotgauge.model.context import Api
from rotgauge.scripted.replies import Say
from tests.builders import Dialogue, Session, finding, found, png
from tests.checks.image_agents import Agent, newest

CODE = "image-limit"


def level(api, images, **facts):
    session = Session(models={"vision": {"like": "gpt-4o", **facts}})
    return found(session.send(Dialogue(api, model="vision").user("Look.", images))).get(CODE)


@pytest.mark.parametrize(("count", "expected"), [(7, None), (8, "info"), (10, "info"), (11, "warning")])
def test_the_configured_and_the_providers_count(api, count, expected):
    images = [png(n) for n in range(count)]
    assert found(Session(max_images=10).send(Dialogue(api).user("Look.", images))).get(CODE) == expected
    assert level(api, images, max_images=10) == expected


def test_the_size_of_an_image(api):
    size = len(base64.b64decode(png(1).split(",")[1]))
    levels = [level(api, [png(1)], max_image_bytes=limit) for limit in (2 * size, size, size - 1)]
    assert levels == [None, "info", "warning"]


def test_the_size_of_a_request_that_is_mostly_images(api):
    image = "data:image/png;base64," + base64.b64encode(base64.b64decode(png(1).split(",")[1]) + bytes(7000)).decode()
    assert [level(api, [image], max_request_bytes=limit) for limit in (20_000, 10_000, 9000)] == [
        None,
        "info",
        "warning",
    ]


@pytest.mark.parametrize(
    ("count", "side", "expected"),
    [
        (1, 8000, None),
        (1, 8001, "warning"),
        (15, 2001, None),
        (20, 2001, "info"),
        (21, 2001, "warning"),
        (21, 2000, None),
    ],
)
def test_claude_allows_a_shorter_side_with_many_images(count, side, expected):
    dialogue = Dialogue(Api.MESSAGES).user("Look.", [png(0, side, 8), *(png(n) for n in range(1, count))])
    assert found(Session().send(dialogue)).get(CODE) == expected


def test_only_chat_refuses_an_image_in_a_tool_result(api):
    record = Session().send(Dialogue(api).user("Look.").tool("screenshot", "Done.", images=[png(1)]))
    assert found(record).get(CODE) == ("warning" if api == "chat" else None)


def test_a_model_that_takes_only_text(api):
    assert level(api, [png(1)], sees_images=False) == "warning"
    assert level(api, [], sees_images=False) is None


def test_a_limit_that_earlier_drops_showed_gives_notice_in_the_next_conversation(api):
    agent = Agent(api, newest(5))
    for n in range(7):
        agent.say("Translate this slide.", n)
    assert agent.turns_with(CODE) == []
    dialogue = Dialogue(api, "You describe photos.")
    records = [agent.session.send(dialogue.user("And this?", [png(100 + n)]), f"Photo {n}.") for n in range(6)]
    assert [found(record).get(CODE) for record in records] == [None, None, None, "info", "info", None]
    assert "earlier drops showed is 5" in finding(records[3], CODE).message


@pytest.mark.parametrize(
    ("status", "reason"),
    [
        (400, "too many images and documents: 3 + 0 > 2"),
        (400, "At most 2 image(s) may be provided in one prompt."),
        (400, "Exceeded maximum number of images (2) allowed in the request."),
        (400, "request contains 3 images, exceeding the maximum of 2 allowed per request"),
        (400, "Too much media: 0 document pages + 3 images > 2"),
        (500, "Image count 3 exceeds limit 2 per request."),
    ],
)
@pytest.mark.parametrize("settings", [{}, {"max_images": 2}])
def test_a_refusal_for_too_many_images_is_one_finding(api, status, reason, settings):
    dialogue = Dialogue(api).user("Compare these.", [png(1), png(2), png(3)])
    record = Session(**settings).send(dialogue, Say(reason, status=status))
    assert [(one.code, one.severity) for one in record.findings] == [("image-limit", "warning")]
