import pytest

from tests.builders import finding
from tests.checks.image_agents import Agent, newest


@pytest.mark.parametrize(
    ("order", "moved"),
    [([1, 0, 2], "image 1 of 3 was image 2"), ([0, 2, 1], "image 2 of 3 was image 3"), ([1, 2, 0], "image 1 of 3")],
)
def test_the_same_images_in_another_order(api, order, moved):
    agent = Agent(api, layout="list")
    agent.say("Compare these.", 1, 2, 3)
    agent.keep = lambda images: order
    shuffled = finding(agent.say("Which is the last?"), "image-order")
    assert shuffled.severity == "warning"
    assert moved in shuffled.message
    agent.say("Are you sure?")
    assert agent.turns_with("image-order") == [2]


def test_a_sort_by_name_shows_as_the_list_grows(api):
    agent = Agent(api, lambda images: sorted(images, reverse=len(images) > 3), "list")
    for n in range(4):
        agent.say("Translate this slide.", n)
    assert (agent.turns_with("image-order"), agent.lost) == ([4], [])


@pytest.mark.parametrize("keep", [list, newest(3), lambda images: images[::-1][:3]])
def test_a_steady_order_is_left_alone_also_when_a_picture_recurs(api, keep):
    agent = Agent(api, keep, "list")
    for picture in [1, 2, 3, 4, 2, 4, 5]:
        agent.say("Translate this slide.", picture)
    assert agent.alarms == set()
