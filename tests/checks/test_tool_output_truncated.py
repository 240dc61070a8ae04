from tests.builders import Dialogue, Session, finding, found

CODE = "tool-output-truncated"
CUT = "line 1\n... [4,200 characters omitted] ...\nline 900"


def test_each_cut_result_counts_once(api):
    session, dialogue = Session(), Dialogue(api).user("Read the logs.")
    first = session.send(dialogue.tool("shell", CUT), "The first log is long.")
    again = session.send(dialogue.user("And then?"), "Let me look.")
    second = session.send(dialogue.tool("shell", CUT))
    assert [record.truncations for record in (first, again, second)] == [("tool_output",), (), ("tool_output",)]
    cut = finding(first, CODE)
    assert cut.severity == "info"
    assert [(e.item, e.quote) for e in cut.evidence] == [(2, "... [4,200 characters omitted] ...")]
    assert not finding(second, CODE).new


def test_equal_pasted_results_are_two_events(api):
    session, dialogue = Session(), Dialogue(api).user("Read the logs.").assistant("Action: cat a.log")
    records = [session.send(dialogue.user(f"Observation: {CUT}"), f"Action: cat {n}.log") for n in range(2)]
    assert [record.truncations for record in records] == [("tool_output",)] * 2


def test_source_code_and_a_users_words_are_left_alone(api):
    dialogue = (
        Dialogue(api).user(f"Why do I see this?\n{CUT}").tool("read", 'def cut(s):\n    return s + "... [truncated]"')
    )
    assert found(Session().send(dialogue)) == {}
