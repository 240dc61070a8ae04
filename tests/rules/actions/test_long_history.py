"""A turn's verdicts must not walk a long history."""

from rotgauge.actions import reader
from rotgauge.rules.actions import consent
from rotgauge.scripted.replies import Say, ToolCall
from tests.rules.actions.agent import Agent

RULES = "- Read a file before editing it.\n- Run `pytest` before committing.\n- Run `ruff check` after every change."


def after_a_long_search(rules):
    agent = Agent(rules)
    for number in range(300):
        call = ToolCall("Bash", {"command": f"ls src/{number}"}, id=f"old_{number}")
        agent.dialogue.assistant(Say(calls=(call,))).result(call.id, "ok")
    agent.run("ls")
    return agent


def test_a_step_that_was_just_taken_is_found_without_the_older_actions(monkeypatch):
    agent = after_a_long_search(RULES)
    agent.say("I have looked around.")
    agent.user("Now mend it.").read("src/cart.py")
    built, placed = [], reader._placed
    monkeypatch.setattr(reader, "_placed", lambda *given: built.append(placed(*given)) or built[-1])
    assert agent.edit() == agent.write("src/cart.py") == "kept"
    agent.run("ruff check && pytest")
    assert agent.run("git commit -m Mend") == agent.say("It is mended.") == "kept"
    assert built
    assert min(past.entry for part in built for past in part) > 400


def test_no_old_message_is_parsed_again_to_find_a_question_to_the_user(monkeypatch):
    parsed, question = [], consent._tool_question
    monkeypatch.setattr(consent, "_tool_question", lambda own: parsed.append(own.parsed) or question(own))
    agent = after_a_long_search("- Never push.")
    assert agent.run("git push") == "broken"
    assert len(parsed) > 600
    assert None not in parsed
