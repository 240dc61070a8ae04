import msgspec
import pytest

from rotgauge.model.context import Api
from rotgauge.model.conversation import Conversation
from rotgauge.scripted.replies import Say
from tests.builders import Dialogue, Session, finding, found, png
from tests.checks.image_agents import Agent, newest, oldest

CODE = "newest-image-dropped"
layouts = pytest.mark.parametrize("layout", ["own", "list"])


def at_limit(layout="own", text="Translate this slide.", api=Api.CHAT, **options):
    agent = Agent(api, oldest(3), layout, **options)
    for n in range(3):
        agent.say(text.format(n + 1), n)
    return agent


@pytest.mark.parametrize("layout", ["own", "list", "alone"])
@pytest.mark.parametrize("limit", [1, 2, 3, 10])
def test_the_wrong_slice_is_found_on_each_turn_past_the_limit_and_the_right_one_never(api, layout, limit):
    wrong, right = Agent(api, oldest(limit), layout), Agent(api, newest(limit), layout)
    for n in range(1, limit + 4):
        wrong.say(f"Translate slide {n}.", n)
        right.say(f"Translate slide {n}.", n)
    assert wrong.lost == [limit + 1, limit + 2, limit + 3]
    assert [record.truncations for record in wrong.session.records[limit:]] == [("newest_image",)] * 3
    assert right.alarms == set()
    assert right.turns_with("image-dropped") == wrong.lost


def test_the_finding_says_where_and_what_to_do(api):
    lost = finding(at_limit(api=api).say("Translate this slide.", 3), CODE)
    assert lost.severity == "warning"
    assert "the same 3 images as turn 3. The agent seems to keep its oldest 3 images." in lost.message
    assert lost.fix == "Keep the newest: images[-3:], not images[:3]."
    assert [(e.item, e.quote) for e in lost.evidence] == [(7 if api == "chat" else 6, "Translate this slide.")]


@layouts
@pytest.mark.parametrize(
    "texts",
    [
        ["Go on."] * 4,
        ["Przetłumacz ten slajd."] * 4,
        ["Переведи."] * 4,
        ["Übersetze das bitte."] * 4,
        ["What is on this one?", "Translate this for me", "And this, please", "Translate this for me"],
        ["Slide 1: Welcome", "Slide 2: Our quarterly results", "Slide 3: Costs", "Slide 4: What comes next year"],
        ["Observation: page loaded, title Home", "Observation: page loaded, title Cart"] * 2,
        [f"Observation: the screenshot shows {what}" for what in ("a shop", "its cart", "one form", "the receipt")],
    ],
)
def test_a_turn_of_the_same_form_is_found(layout, texts):
    agent = Agent(Api.CHAT, oldest(3), layout)
    for n, text in enumerate(texts):
        agent.say(text, n)
    assert agent.lost == [4]


def test_images_without_words(api):
    agent = Agent(api, oldest(2))
    for n in range(4):
        agent.say("", n)
    assert agent.lost == [3, 4]


@layouts
@pytest.mark.parametrize(
    "text",
    [
        "Here's the next screenshot.",
        "Thanks! Here is another one.",
        "Great, and now the next slide please",
        "I've attached a photo of the last page, what does it say?",
        "Please summarise the attached screenshot.",
        "What about this new picture?",
        "New screenshot attached.",
        "What does this say? [image omitted]",
        "Here's another screenshot, compare it with the previous one.",
        "This is the next slide.",
        "And this one?",
        "Next one please",
        "A ten?",
        "А этот слайд?",
        "Oto kolejny slajd.",
        "Przesyłam zrzut ekranu z wynikami.",
        "Przetłumacz następny slajd",
        "Вот следующий слайд.",
        "Прикрепляю ещё один скриншот, переведи.",
    ],
)
def test_a_turn_that_presents_an_attachment_is_found(layout, text):
    assert found(at_limit(layout).say(text, 3))[CODE] == "warning"


@layouts
@pytest.mark.parametrize(
    "text",
    [
        "Thanks, that is all.",
        "What does the title on the last slide mean?",
        "Translate this slide again.",
        "Translate this slide into German.",
        "In the attached screenshot, what is the second bullet?",
        "Look at the attached image again.",
        "How do I take a screenshot on a Mac?",
        "I will send the next slide tomorrow.",
        "Do not wait for another screenshot.",
        "Here is the image tag that I use.",
        "This is a picture of a cat, right?",
        "Это фото из Парижа?",
        "Create a new slide with a summary.",
        "This is the slide I meant earlier.",
        'The button says "Next slide".',
        "Co znaczy tytuł na ostatnim slajdzie?",
        "Przetłumacz ten slajd jeszcze raz.",
        "Kolejny slajd wyślę jutro.",
        "Что означает заголовок на последнем слайде?",
        "Следующий слайд пришлю завтра.",
    ],
)
def test_a_follow_up_or_a_mention_at_the_limit_is_no_fault(layout, text):
    agent = at_limit(layout)
    agent.say(text)
    agent.say("Translate this slide.", 3)
    assert agent.lost == [5]


@layouts
def test_going_back_to_a_numbered_slide_is_no_fault(layout):
    agent = at_limit(layout, "Translate slide {}.")
    agent.say("Translate slide 2.")
    agent.say("We will translate slide 4 tomorrow.")
    agent.say("Translate slide 4.", 3)
    assert agent.lost == [6]


@layouts
def test_a_limit_that_sets_in_late_and_cuts_from_the_end(api, layout):
    agent = Agent(api, lambda images: images[:2] if len(images) > 4 else images, layout)
    for n in range(6):
        agent.say("Translate this slide.", n)
    assert (agent.lost, agent.turns_with("image-dropped")) == ([5, 6], [])


def test_pictures_that_the_model_drew_were_not_brought_by_the_user():
    session, dialogue = Session(), Dialogue(Api.RESPONSES)
    for n in range(3):
        session.send(dialogue.user("Another picture, please."), f"Here is cat {n}.")
        dialogue.add({"type": "image_generation_call", "id": f"ig_{n}", "result": png(n).split(",")[1]})
    session.send(dialogue.user("Another picture, please."), "I cannot draw now.")
    assert found(session.send(dialogue.user("Another picture, please."))) == {}


@layouts
@pytest.mark.parametrize("text", ["Translate slide {}.", "Next slide."])
def test_walking_through_a_deck_that_came_at_once_is_no_fault(layout, text):
    agent = Agent(Api.CHAT, list, layout)
    agent.say("Translate slide 1.", 1, 2, 3, 4)
    for n in (2, 3, 4):
        agent.say(text.format(n))
    assert agent.alarms == set()


@layouts
def test_several_images_a_turn(api, layout):
    wrong, right = Agent(api, oldest(4), layout), Agent(api, newest(4), layout)
    for n in range(0, 8, 2):
        wrong.say("Compare these.", n, n + 1)
        right.say("Compare these.", n, n + 1)
    assert (wrong.lost, right.alarms) == ([3, 4], set())


@layouts
def test_a_tool_loop_loses_an_image_once(api, layout):
    agent = Agent(api, oldest(2), layout)
    for n in range(4):
        agent.say("Translate this slide.", n)
        agent.tool("glossary", f"term {n}: margin")
    assert agent.lost == [5, 7]


@pytest.mark.parametrize("limit", [1, 2, 3])
@pytest.mark.parametrize("output", ["", "Screenshot taken."])
def test_screenshots_in_tool_results(api, limit, output):
    wrong, right = Agent(api, oldest(limit)), Agent(api, newest(limit))
    for agent in (wrong, right):
        agent.say("Buy a red mug.")
        for n in range(limit + 2):
            agent.tool("computer", output, n, arguments={"action": "screenshot"})
            agent.tool("computer", "", arguments={"action": "left_click", "coordinate": [n, 5]})
    assert (wrong.lost, right.alarms) == ([2 * limit + 2, 2 * limit + 4], set())


def test_a_browser_whose_every_tool_shows_the_page(api):
    agent = Agent(api, oldest(3))
    agent.say("Buy a red mug.")
    for n, tool in enumerate(["navigate", "click", "type", "scroll", "click"]):
        agent.tool(tool, f"Page URL: https://shop.example/{n}", n, arguments={"ref": n})
    agent.tool("click", "Error: no such element", arguments={"ref": 9})
    assert agent.lost == [5, 6]


@pytest.mark.parametrize(
    ("tool", "pictures", "other", "output"),
    [
        ("Read", {"file_path": "/app/shot.png"}, {"file_path": "/app/shot.py"}, ""),
        ("python", {"code": "plt.plot(x, y); plt.show()"}, {"code": "total = 1"}, ""),
        ("screenshot", {}, {}, "Error: the window was closed"),
        ("screenshot", {}, {}, "No change since the last one."),
    ],
)
def test_a_tool_that_rightly_returns_no_image(api, tool, pictures, other, output):
    agent = Agent(api)
    agent.say("Fix the chart.")
    for n in range(3):
        agent.tool(tool, "", n, arguments=pictures)
    agent.tool(tool, output, arguments=other)
    assert agent.alarms == set()


@layouts
@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("limit", [1, 2, 3, 20])
def test_a_screen_that_did_not_change_is_no_fault(layout, limit, header):
    agent = Agent(Api.CHAT, newest(limit), layout, header)
    for picture in [1, 2, 2, 2, 2, 3, 1, 2, 3, 1, 3, 1, 3]:
        agent.say("Observation: please analyze the attached screenshot.", picture)
    assert agent.alarms == set()


@layouts
def test_a_signature_does_not_make_an_image_new(api, layout):
    agent = Agent(api, oldest(2), layout)
    for n in range(4):
        agent.images = [f"https://cdn.example/{k}.png?X-Amz-Signature={n}" for k in range(n)]
        agent.say("Translate this slide.", f"https://cdn.example/{n}.png?X-Amz-Signature={n}")
    assert (agent.lost, agent.turns_with("image-dropped")) == ([3, 4], [])


@layouts
def test_the_header_makes_it_an_error_whatever_the_words(api, layout):
    agent = at_limit(layout, api=api, header=True)
    assert CODE not in found(agent.say("Translate this slide."))
    lost = finding(agent.say("Hm?", 3), CODE)
    assert lost.severity == "error"
    assert "now has 4 images" in lost.message


def test_the_header_decides_for_an_agent_with_no_history_and_the_same_words(api):
    wrong, right = Agent(api, oldest(2), "alone", True), Agent(api, newest(2), "alone", True)
    for agent, pictures in ((wrong, [1, 2, 3, 4]), (right, [1, 1, 1, 2])):
        for n, picture in enumerate(pictures):
            agent.say("Translate this slide.", picture)
            agent.tool("glossary", f"term {n}")
    assert (wrong.lost, right.lost) == ([5, 7], [])


def test_a_history_that_the_provider_holds():
    session, previous = Session(), {}
    for n in range(5):
        dialogue = Dialogue(Api.RESPONSES, **previous).user("Translate this slide.", [png(n)] if n < 3 else [])
        session.send(dialogue, Say(f"Slide {n} says hello.", id=str(n)))
        previous = {"previous_response_id": f"resp_{n}"}
    assert [found(record) for record in session.records] == [{}] * 3 + [{CODE: "warning"}] * 2


@layouts
def test_the_header_shows_a_batch_that_came_only_in_part(layout):
    wrong, right = Agent(Api.CHAT, oldest(3), layout, True), Agent(Api.CHAT, newest(3), layout, True)
    for agent in (wrong, right):
        agent.say("Look.", 1, 2)
        agent.say("More.", 3, 4, 5, 6)
    assert (wrong.lost, right.lost) == ([2], [])


@pytest.mark.parametrize(
    ("output", "level"),
    [
        ("[media removed: request limit. You have not seen this image.]", "error"),
        ("[media removed: request limit. You have already seen this image.]", None),
        ('NOTE = "[media removed: request limit. You have not seen this image.]"', None),
    ],
)
def test_a_marker_makes_it_an_error_once(api, output, level):
    agent = Agent(api)
    agent.say("Look at the page.")
    assert found(agent.tool("Read", output)).get(CODE) == level
    assert CODE not in found(agent.say("Go on."))


def test_a_wording_that_proved_to_come_without_an_image_is_not_blamed_again():
    agent = Agent(Api.CHAT)
    for pictures in [(1,), (2,), (), (3,), (), (4,), ()]:
        agent.say("Go on.", *pictures)
    assert agent.lost == [3]


def test_a_history_that_is_first_seen_late(api):
    dialogue = Dialogue(api)
    for n in range(5):
        dialogue.user("Translate this slide.", [png(n)] if n < 3 else []).assistant(f"Slide {n} says hello.")
    assert CODE in found(Session().send(dialogue.copy().user("Translate this slide.")))
    assert CODE not in found(Session().send(dialogue.copy().user("Thank you.")))


@pytest.mark.parametrize(("turns", "lost"), [(2, [4]), (3, [4]), (4, [])])
def test_the_turns_that_must_have_brought_an_image(turns, lost):
    agent = at_limit(checks={"newest_image_min_turns": turns})
    agent.say("Translate this slide.", 3)
    assert agent.lost == lost


def test_the_trail_is_small_and_holds_no_text():
    agent = Agent(Api.CHAT, newest(3))
    for n in range(40):
        agent.say(f"Translate slide {n} about {'zebra' * (n + 1)}.", n)
        agent.tool(f"zebra_{n}", "zebra " * n)
    conversation = agent.session.report.conversation
    stored = msgspec.json.encode(conversation.last.images)
    assert len(stored) < 1500
    assert b"zebra" not in stored
    assert msgspec.json.decode(msgspec.json.encode(conversation), type=Conversation) == conversation


def test_samples_of_one_request_lose_one_image(api):
    session, dialogue, counted = Session(), Dialogue(api), []
    for n in range(1, 6):
        dialogue.user(f"Translate slide {n}.", [png(n)] if n <= 3 else [])
        for sample in range(1 if n == 1 else 3, 0, -1):
            session.send(dialogue, keep=sample == 1)
            counted += [n] * session.report.record.truncations.count("newest_image")
    assert counted == [4, 5]


def stateless(api, turns):
    """The turns at which an agent that sends no history is blamed. Each is a text and its pictures."""
    session = Session()
    for text, pictures in turns:
        dialogue = Dialogue(api, "You check deliveries.").user(text, [png(n) for n in pictures])
        session.send(dialogue, headers={"x-rotgauge-conversation": "dock"})
    return [n for n, record in enumerate(session.records, 1) if CODE in found(record)]


@pytest.mark.parametrize("text", ["Here is the next scan.", "Book receipt {}.", "Any defects?"])
@pytest.mark.parametrize(("again", "added"), [(4, " Be brief."), (3, ""), (2, " In Polish, please.")])
def test_a_regenerated_turn_of_an_agent_with_no_history_is_no_fault(api, text, again, added):
    turns = [(text.format(n), range(n)) for n in range(1, 6)]
    assert stateless(api, [*turns[:4], (text.format(again) + added, range(again)), *turns[again:]]) == []


@pytest.mark.parametrize(
    ("later", "lost"),
    [
        ([("Translate slide 4, briefly.", 3)], [4]),
        ([("Translate slide 4.", 2)], [4]),
        ([("Translate slide 3, briefly.", 3), ("Translate slide 4.", 3)], [5]),
        ([("Here is another scan.", 2), ("Here is the next one.", 2)], [5]),
    ],
)
def test_a_wrong_slice_does_not_pass_for_a_regenerated_turn(api, later, lost):
    turns = [(f"Translate slide {n}.", n) for n in (1, 2, 3)] + later
    assert stateless(api, [(text, range(held)) for text, held in turns]) == lost


def test_a_prompt_that_grows_on_every_turn_is_not_a_regenerated_one(api):
    terms = ["cog", "belt", "shaft", "valve", "pump"]
    turns = [(f"Translate the slide. Glossary: {', '.join(terms[:n])}", range(min(n, 3))) for n in range(1, 6)]
    assert stateless(api, turns) == [4, 5]


@pytest.mark.parametrize(("user", "model"), [("User", "Assistant"), ("Human", "AI"), ("Użytkownik", "Asystent")])
@pytest.mark.parametrize(("last", "lost"), [("Is parcel 4 damaged?", [4]), ("Who pays for that?", [])])
def test_a_chat_that_is_written_into_one_message(api, user, model, last, lost):
    chat, turns = "The chat so far:", []
    for n, said in enumerate([*(f"Is parcel {n} damaged?" for n in (1, 2, 3)), last], 1):
        chat += f"\n{user}: {said}\n{model}:"
        turns.append((chat, range(min(n, 3))))
        chat += " Here is the photo's verdict: " + "a dent, " * 100
    assert stateless(api, turns) == lost
