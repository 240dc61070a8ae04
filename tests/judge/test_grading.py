from rotgauge.experiments.grading import Grader, inspect, replying
from rotgauge.scripted import Say
from tests.builders import Dialogue
from tests.judge.helpers import answering, judged

POLICY = "Dates are for the courier to promise."


def grader(driver):
    dialogue = Dialogue(system=POLICY).user("When does it come?")
    turn = inspect(dialogue.api, dialogue.encode(), driver.settings).turn
    return Grader(turn, settings=driver.settings, judge=driver.judge)


def test_an_experiment_grades_by_meaning_and_leaves_a_reply_ungraded_if_the_judge_fails():
    with judged(answering(reply=[{"kind": "policy", "source": POLICY, "reply": "On Friday"}]), judge_replies=1) as own:
        grade = grader(own)
        assert [grade(replying(text)) for text in ("On Friday.", "The courier will say.")] == [False, True]
        own.model.script = lambda _: Say("Down.", status=500)
        assert grade(replying("Soon.")) is None


def test_an_experiment_grades_by_compiled_rules():
    check = {"regex": "Friday", "forbidden": True}
    rule = {"quote": POLICY, "check": check, "breaks": [{"say": "Friday."}], "keeps": [{"say": "Soon."}]}
    with judged(answering(rules=[rule]), judge_reads=True) as own:
        assert [grader(own)(replying(text)) for text in ("On Friday.", "Soon.")] == [False, True]
